/* Calls whose arguments are passed in each of the ways that a calling convention has. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kept.h"

#define USE(...)                                                              \
    for (double all[] = {__VA_ARGS__}, *each = all; each < (&all)[1]; each++) \
    work_done += *each > 0

enum colour {
    RED,
    GREEN = 7
};

struct mixed {
    int whole;
    float part;
    double more;
};

struct large {
    long words[5];
};

struct point {
    float x, y, z;
};

KEPT int64_t integers(int8_t small, uint16_t medium, int plain, uint64_t big, bool flag,
                      enum colour colour)
{
    USE(small, medium, plain, big, flag, colour);
    return -5000000000;
}

KEPT float reals(float single, int between, double twice)
{
    USE(between, twice);
    return single * 2;
}

KEPT int spilled(long a, long b, long c, long d, long e, long f, long g, long h, short i, int j)
{
    USE(a, b, c, d, e, f, g, h);
    return i + j;
}

KEPT struct large structures(struct mixed mixed, int first, struct large large, double second,
                             struct point point, long double wide, __int128 huge, int third)
{
    USE(mixed.more, first, second, point.z, wide, huge, third);
    return large;
}

KEPT const char *text(const char *string, void *addr)
{
    USE((uintptr_t)addr);
    return string;
}

KEPT double answer(void)
{
    WORK();
    return 42.5;
}

/* With hooks it is patched all the same, and must still see its true caller. */
KEPT bool is_called_by(void *caller)
{
    return (size_t)((char *)__builtin_return_address(0) - (char *)caller) < 8192;
}

KEPT int factorial(int n)
{
    const int result = n > 1 ? n * factorial(n - 1) : 1;

    WORK();
    return result;
}

/* The optimiser sees each call of this one, and drops the argument that it has no use for. */
static __attribute__((noinline)) void reduced(int unused, int kept)
{
    (void)unused;
    work_done += kept;
}

int main(int argc, char **argv)
{
    (void)argv;

    const long page = sysconf(_SC_PAGESIZE);
    char *edge = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (int turn = 0; argc > 1 && turn < 50; turn++) {
        integers(-8, 65535, -32, UINT64_MAX, true, GREEN);
        factorial(2);
        usleep(turn < 10 ? 1000 : 0); /* the clock is trusted only after a few milliseconds */
    }
    integers(-8, 65535, -32, UINT64_MAX, true, GREEN);
    reals(1.5f, 2, -2.25);
    spilled(1, 2, 3, 4, 5, 6, 7, 8, -9, 10);
    structures((struct mixed){1, 2, 3}, 11, (struct large){{4}}, 12.5, (struct point){5, 6, 7}, 8,
               9, 13);
    answer();
    factorial(3);
    reduced(argc + 100, argc + 20);
    reduced(argc + 101, argc + 21);

    mprotect(edge + page, page, PROT_NONE);
    memset(edge, 'x', page);
    errno = EDOM;
    text("a \"b\"\n", (void *)0x10);
    text(NULL, NULL);
    text((char *)0xbad, NULL);
    text(edge, NULL);
    text(edge + page - 3, NULL);
    edge[page - 1] = 0;
    text(edge + page - 3, NULL);
    return errno != EDOM || !is_called_by(main) || access("/no/such/file", R_OK) != -1;
}
