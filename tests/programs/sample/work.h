/* Work whose time on the CPU a program can measure by itself, in functions that keep their frames.
 */
#pragma once

#include <stdint.h>
#include <time.h>

#define APART __attribute__((noinline, noclone, no_icf))
/* After a call, it keeps the call from becoming a jump. */
#define STAY() __asm__ volatile("")

static inline int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/*
 * Gives the time on the CPU that it really took. A hypervisor can stop the CPU, and its timer with
 * it, on the thread's account, so no lap counts for more than ten times the quickest.
 */
static inline __attribute__((always_inline)) int64_t work_for(int64_t microseconds)
{
    int64_t spent = 0, longest = INT64_MAX, last = nanoseconds(CLOCK_THREAD_CPUTIME_ID);

    for (uint64_t state = 1; spent < microseconds * 1000;) {
        for (int step = 0; step < 100000; step++) {
            state = state * 6364136223846793005 + 1;
            __asm__ volatile("" : "+r"(state));
        }

        const int64_t lap = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - last;
        last += lap;
        longest = lap && 10 * lap < longest ? 10 * lap : longest;
        spent += lap < longest ? lap : longest;
    }
    return spent;
}
