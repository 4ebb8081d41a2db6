/* Lanes are rings that a writer locks for one record, when it has no restartable sequence. */
#pragma once

#include "shared/ring/write.h"

#include <sched.h>

/* Where records are overwritten, the last lane is for state alone, which then outlasts them. */
static inline void lane_set_aside_for_state(struct ring_writer *writer)
{
    writer->has_state_lane = writer->map.overwrite && writer->map.geometry.lane_count > 2;
    writer->map.geometry.lane_count -= writer->has_state_lane;
}

/* False, with nothing written or counted, if there is no such lane or it can't be had. */
bool lane_write_state(const struct ring_writer *writer, struct ring_record *record);

enum append_result lane_search_and_append(const struct ring_writer *writer,
                                          struct ring_record *record, uint32_t *index);

/*
 * One attempt, on the ring that it names in `*index`. Gives APPEND_INTERRUPTED, and the CPU's own
 * ring, if living writers hold every lane that the caller may take. It may change errno.
 */
ALWAYS_INLINE enum append_result lane_append(const struct ring_writer *writer,
                                             struct ring_record *record, uint32_t *index)
{
    const struct ring_map *map = &writer->map;
    const uint32_t cpu = sched_getcpu(), life = LOAD(writer->life, RELAXED);

    if (cpu >= map->geometry.cpu_count || !life)
        return lane_search_and_append(writer, record, index);

    /* Nearly always, the CPU's first lane is free and was last used here. */
    struct ring *const ring = &map->set->rings[ *index = map->geometry.cpu_count + cpu];
    if (LOAD(&ring->lane_cpu_tag, RELAXED) != cpu + 1 ||
        !CAS(&ring->holder, &(uint32_t){0}, life, SEQ_CST, RELAXED))
        return lane_search_and_append(writer, record, index);
    if (LOAD(&ring->lane_cpu_tag, RELAXED) != cpu + 1) {
        STORE(&ring->holder, 0, RELEASE);
        return lane_search_and_append(writer, record, index);
    }

    const enum append_result result = ring_append(map, *index, NULL, record, TIME_FROM_CLOCK);
    STORE(&ring->holder, 0, RELEASE);
    return result;
}
