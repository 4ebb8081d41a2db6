/* shares ROUNDS: spends 20 ms a round in three functions, and prints the nanoseconds of each. */
#include "work.h"

#include <stdio.h>
#include <stdlib.h>

static int64_t large_time, medium_time, small_time;

APART static void large(void)
{
    large_time += work_for(10000);
}

APART static void medium(void)
{
    medium_time += work_for(6000);
}

APART static void small(void)
{
    small_time += work_for(4000);
}

APART static void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        medium();
    STAY();
}

/* Its frame is larger than the 8 KiB that other profilers copy. */
APART static void both(void)
{
    char padding[12000];

    __asm__ volatile("" ::"r"(padding) : "memory");
    recurse(40);
    small();
    STAY();
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds--;) {
        large();
        both();
    }
    printf("{\"large\": %ld, \"medium\": %ld, \"small\": %ld}\n", (long)large_time,
           (long)medium_time, (long)small_time);
}
