#include "shared/ring/clock.h"

enum {
    ANCHOR_LIFE_NS = 1000000,
    RATE_TOLERANCE = 1024,
};

static uint64_t scale_between(uint64_t nanoseconds, uint64_t cycles)
{
    while (nanoseconds >> 32) {
        nanoseconds >>= 1;
        cycles >>= 1;
    }
    return cycles ? (nanoseconds << 32) / cycles : 0;
}

bool anchor_renew(const struct anchor *anchor, int64_t shift, struct anchor *next, uint64_t *time)
{
    const struct anchor old = *anchor;
    uint64_t before, reading;

    /* A reading with cold caches is slow, and half of its length can be the anchor's error. */
    for (int tries = 1;; tries++) {
        before = read_cycles();
        *time = monotonic_now() + shift;
        reading = read_cycles() - before;
        /* A rate measured over less than half a life would be too coarse. */
        if (*time - old.time < ANCHOR_LIFE_NS / 2)
            return false;
        if (reading <= longest_reading_cycles() / 3 || tries == 3)
            break;
    }
    /* An interrupted reading does not say which cycle the time belongs to. */
    if (reading > longest_reading_cycles())
        return false;

    next->cycles = before + reading / 2;
    next->time = *time;
    next->scale = scale_between(next->time - old.time, next->cycles - old.cycles);

    const uint64_t change =
        next->scale > old.scale ? next->scale - old.scale : old.scale - next->scale;
    const bool steady = next->scale && change <= old.scale / RATE_TOLERANCE;
    next->span = steady ? ((uint64_t)ANCHOR_LIFE_NS << 32) / next->scale : 0;
    return true;
}
