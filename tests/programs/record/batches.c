/*
 * batches [allocate]: for each number on its input, emits that many numbered events, and then as
 * many allocations if asked. Prints how many nanoseconds that took.
 */
#include "numbered.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char **argv __attribute__((unused)))
{
    printf("%d\n", 0);
    fflush(stdout);
    for (long count, number = 0; scanf("%ld", &count) == 1;) {
        const long long start = now();

        for (long left = count; left--;)
            emit_either(0, number++);
        for (long left = argc > 1 ? count : 0; left--;) {
            void *volatile block = malloc(1);

            free(block);
        }
        printf("%lld\n", now() - start);
        fflush(stdout);
    }
    return 0;
}
