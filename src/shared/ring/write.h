/* How a traced program writes. All of it is safe in signal handlers and leaves errno alone. */
#pragma once

#include "shared/ring/append.h"
#include "shared/ring/clock.h"

struct ring_writer {
    struct ring_map map;
    bool use_counter;
    bool has_state_lane;  /* just past the lanes that its map counts */
    uint64_t patience_ns; /* how long to wait for room; may be WAIT_FOREVER */
    uint32_t *life;       /* the process's life token, which reads 0 until made and after fork */
};

/* The calling thread's area. It names no CPU if the thread has no restartable sequences. */
struct rseq_area *rseq_area_of_thread(void);
extern struct rseq_area no_rseq_area;

/*
 * Writes the record or counts it as lost. False if no block could hold it. Time spent waiting for
 * room is added to the record's `waited_ns`, which is zeroed once the trace has it.
 */
bool ring_write(const struct ring_writer *writer, struct rseq_area *area,
                struct ring_record *record);
void ring_count_lost(const struct ring_writer *writer, const struct rseq_area *area);

#ifndef ARCH_WRITES_WORDS
#define ARCH_WRITES_WORDS 0

/* The common case, for a writer that uses the counter. If it fails, call ring_write(). */
ALWAYS_INLINE bool ring_write_words(const struct word_route *route, struct rseq_area *area,
                                    const void *contexts, const void *values)
{
    const uint64_t cycles = read_cycles();
    const uint32_t cpu = LOAD(&area->cpu_id, RELAXED);

    if (__builtin_expect(cpu >= route->cpu_count, 0))
        return false;

    struct ring *const ring = &route->rings[cpu];
    const uint64_t head = LOAD(&ring->head, ACQUIRE);
    uint64_t time;

    /* The second test also fails if this CPU has written a later record since `cycles`. */
    if (__builtin_expect(!anchor_time(&ring->anchors[head_anchor(head)], cycles, &time), 0) ||
        __builtin_expect((time - LOAD(&ring->last_time[head_parity(head)], RELAXED)) >> 32 != 0,
                         0) ||
        __builtin_expect((head & route->block_mask) > route->last_offset, 0))
        return false;

    const struct commit commit = {area, cpu,  ring,
                                  head, time, &ring->last_time[!head_parity(head)]};
    const uintptr_t out =
        (uintptr_t)ring * route->data_factor + route->data_bias + (head & route->ring_mask);
    return commit_words(&commit, (char *)out, &route->shape,
                        (const char *)contexts + route->context_offset, values);
}
#endif
