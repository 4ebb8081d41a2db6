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

/* From a reading whose time the anchor gave. False if it is not trusted, or the counter is slow. */
static inline bool anchor_window(const struct anchor *anchor, uint64_t cycles, uint64_t time,
                                 struct clock_window *window)
{
    const unsigned dropped_bits = 32 - CLOCK_WINDOW_SHIFT;
    const uint64_t span = LOAD(&anchor->span, RELAXED);
    const uint64_t end = LOAD(&anchor->cycles, RELAXED) + span - (cycles >> 32 << 32);

    window->end = end < UINT32_MAX ? end : UINT32_MAX;
    window->upper = cycles >> 32;
    window->scale = (LOAD(&anchor->scale, RELAXED) + (1 << (dropped_bits - 1))) >> dropped_bits;
    window->offset = time - ((uint32_t)cycles * window->scale >> CLOCK_WINDOW_SHIFT);
    return span && window->scale <= UINT32_MAX;
}
