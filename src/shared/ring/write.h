/* How a traced program writes. All of it is safe in signal handlers and leaves errno alone. */
#pragma once

#include "shared/ring/append.h"
#include "shared/ring/clock.h"

enum {
    RING_LOSSES_BETWEEN_WAKES = 1024,
    /* With no more bytes than this left, a ring is taken to be full for any record. */
    RING_NEARLY_FULL = 128,
};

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

static inline void ring_add_lost(const struct ring_map *map, uint32_t index)
{
    /* The writer that filled the ring may have died before it woke the drain. */
    if (!(__atomic_fetch_add(&map->set->rings[index].lost, 1, __ATOMIC_RELAXED) %
          RING_LOSSES_BETWEEN_WAKES))
        ring_wake_drain(map);
}

/* Writers have given up on the drain, and it has not moved since: see wait_for_room(). */
static inline bool ring_is_given_up(const struct ring_set *set)
{
    return LOAD(&set->stalled_progress, RELAXED) == ~LOAD(&set->drain_progress, RELAXED);
}

/*
 * Counts a record as lost, before any work is spent on it, if this CPU's ring is full and the
 * writer would not wait. Overload is when an event's cost matters most.
 */
ALWAYS_INLINE bool ring_discard_if_full(const struct ring_writer *writer,
                                        const struct rseq_area *area)
{
    const struct ring_map *map = &writer->map;
    const uint32_t cpu = LOAD(&area->cpu_id, RELAXED), block_size = map->geometry.block_size;

    if (cpu >= map->geometry.cpu_count)
        return false;

    const uint64_t head = LOAD(&map->set->rings[cpu].head, ACQUIRE);
    /* The head is read again, as a stale one may lie behind the tail and so look full. */
    if ((head & (block_size - 1)) + map->geometry.block_margin + RING_NEARLY_FULL < block_size ||
        ring_can_open_block(map, cpu, head) || LOAD(&map->set->rings[cpu].head, RELAXED) != head ||
        (writer->patience_ns && !ring_is_given_up(map->set)))
        return false;
    ring_add_lost(map, cpu);
    return true;
}
