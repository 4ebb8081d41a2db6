/* CLOCK_MONOTONIC, and its estimate from the cycle counter. docs/ring.md gives the error. */
#pragma once

#include "shared/ring/arch.h"

#include <time.h>

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now = {0};

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t monotonic_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The clock of deadlines on sockets. */
static inline uint64_t monotonic_ms(void)
{
    return monotonic_now() / 1000000;
}

/* False if the anchor has expired. */
ALWAYS_INLINE bool anchor_time(const struct anchor *anchor, uint64_t cycles, uint64_t *time)
{
    const uint64_t elapsed = cycles - LOAD(&anchor->cycles, RELAXED);

    *time = LOAD(&anchor->time, RELAXED) + (elapsed * LOAD(&anchor->scale, RELAXED) >> 32);
    return elapsed < LOAD(&anchor->span, RELAXED);
}

/*
 * Reads the real clock, plus `shift`, into `*time`. True if `*next` should replace the anchor,
 * which may have been torn by another writer: then the caller's commit fails.
 */
bool anchor_renew(const struct anchor *anchor, int64_t shift, struct anchor *next, uint64_t *time);
