/* Makes as many calls as it is told to, main() included, of a few functions that do little. */
#include <stdlib.h>

static volatile unsigned sink;

__attribute__((noinline)) static void hash(long value)
{
    sink = sink * 31 + value;
}

__attribute__((noinline)) static void compare(long value)
{
    sink += sink > value;
}

__attribute__((noinline)) static void look_up(long value)
{
    hash(value);
    compare(value);
}

__attribute__((noinline)) static void serve(long value)
{
    look_up(value);
}

int main(int argc, char **argv)
{
    long calls = argc > 1 ? atol(argv[1]) - 1 : 0;

    for (; calls >= 4; calls -= 4)
        serve(calls);
    for (; calls > 0; calls--)
        hash(calls);
    return 0;
}
