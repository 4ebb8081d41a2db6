/* Serves until it is killed, for a tracer to attach to. It says when it has begun. */
#include <stdio.h>
#include <unistd.h>

#include "kept.h"

KEPT int tiny(int number)
{
    return WORK(), number;
}

KEPT int slow(int microseconds)
{
    usleep(microseconds);
    return tiny(microseconds) + 1;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;)
        slow(tiny(2000));
}
