/*
 * For each line `tick N`, emits N events, each from the path that the bits of its number spell, and
 * answers with how many it has emitted. Its argument is the number of bits. With `threads`, it
 * has several threads emit at once instead.
 */
#include "frame.h"

#include <pthread.h>
#include <sillage.h>
#include <sillage/realtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FRAME void in_0(long number, int bit);
static FRAME void in_1(long number, int bit);

#define BRANCH(name)                                              \
    static void name(long number, int bit)                        \
    {                                                             \
        if (bit--)                                                \
            (number >> bit & 1 ? in_1 : in_0)(number, bit);       \
        else                                                      \
            sillage_event(test, tick, sillage_int(tick, number)); \
        __asm__ volatile("" : : "r"(#name) : "memory");           \
    }

BRANCH(in_0)
BRANCH(in_1)

static FRAME void *in_thread(void *bits)
{
    for (long number = 0; number < 10000; number++)
        in_1(number, *(const int *)bits);
    return NULL;
}

static int race(int bits)
{
    pthread_t threads[6];

    for (size_t at = 0; at < sizeof threads / sizeof *threads; at++)
        pthread_create(&threads[at], NULL, in_thread, &bits);
    for (size_t at = 0; at < sizeof threads / sizeof *threads; at++)
        pthread_join(threads[at], NULL);
    return 0;
}

int main(int argc, char **argv)
{
    const int bits = argc > 1 ? atoi(argv[1]) : 0;
    long number = 0;

    if (argc > 2 && strcmp(argv[2], "threads") == 0)
        return race(bits);
    if (argc > 2)
        sillage_enter_real_time();
    for (char line[100]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        for (long count = atol(line + strlen("tick ")); count--;)
            in_1(number++, bits);
        printf("%ld\n", number);
    }
    return 0;
}
