/* naps ROUNDS: sleeps briefly and often in two functions, and prints the nanoseconds of each. */
#include "work.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t doze_time, nap_time;

#define SLEEP(total, microseconds)               \
    do {                                         \
        (total) -= nanoseconds(CLOCK_MONOTONIC); \
        usleep(microseconds);                    \
        (total) += nanoseconds(CLOCK_MONOTONIC); \
    } while (0)

APART static void doze(void)
{
    for (int times = 0; times < 4; times++)
        SLEEP(doze_time, 200);
}

APART static void nap(void)
{
    SLEEP(nap_time, 2000);
}

int main(int argc, char **argv)
{
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds--;) {
        doze();
        nap();
    }
    printf("{\"doze\": %ld, \"nap\": %ld}\n", (long)doze_time, (long)nap_time);
}
