/* One attempt to add a record of any shape to one ring. */
#pragma once

#include "shared/ring/commit.h"

/* For a block's position, the rest of its note, an anchor, and three steps of a window. */
#define RECORD_SPARE_PIECES 6

/* It is cleared for every event, and a larger one would be with a slow string instruction. */
struct ring_record {
    uint32_t id;
    uint32_t cpu_tag; /* the writer's CPU plus 1, in a lane that has another tag; else 0 */
    /* The contexts and fields start with these bytes, which have room for any header in front. */
    char *staged;
    uint32_t staged_size;
    /* pieces[0] is filled in from `staged`, and RECORD_SPARE_PIECES more lie before it. */
    uint32_t piece_count;
    struct record_piece *pieces;
    uint64_t size;      /* of everything after the header */
    uint64_t waited_ns; /* for room, by its thread; if not 0, the header says so */
};

enum append_result {
    APPENDED,
    APPENDED_IN_NEW_BLOCK,
    APPEND_INTERRUPTED,
    APPEND_FULL,
    APPEND_TOO_LARGE,
};

/* Values of `time` that ask for a reading, in place of a time that the caller knows. */
#define TIME_FROM_CLOCK UINT64_MAX
#define TIME_FROM_COUNTER (UINT64_MAX - 1)

/* With an area, `index` is the CPU that it showed. With none, the caller is the only writer. */
enum append_result ring_append(const struct ring_map *map, uint32_t index, struct rseq_area *area,
                               const struct ring_record *record, uint64_t time);

static inline bool ring_can_open_block(const struct ring_map *map, uint32_t index, uint64_t head)
{
    /* Acquire: the drain has finished reading whatever lies before the tail. */
    const uint64_t oldest = ring_block_start(map, LOAD(&map->set->rings[index].tail, ACQUIRE));

    return map->overwrite ||
           ring_distance(oldest, ring_next_block(map, head_position(head, oldest))) <
               map->ring_size;
}

/* Wakes the drain if it sleeps until a block is complete. */
void ring_wake_drain(const struct ring_map *map);
/* For an urgent channel, whose reader numbers its sleeps in `drain_asleep`. */
void ring_wake_listener(const struct ring_map *map);
