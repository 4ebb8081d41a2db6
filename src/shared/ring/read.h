/* The drain's side of a ring. Whatever writers left there, these stay in bounds and return. */
#pragma once

#include "shared/ring/layout.h"

/* A point between two records. A zeroed mark is the ring's beginning. */
struct ring_mark {
    uint64_t position;
    uint64_t count; /* of records before it */
    uint64_t lost;  /* the loss count there */
    uint64_t time;  /* no record before it is later, and none after it is earlier */
};

/* Records that lie in one block. */
struct ring_run {
    const char *bytes;
    size_t size;
    struct ring_mark end;
    uint32_t cpu; /* on which they were written */
};

/* For a packet whose records name no CPU. A common lane has only its own number to give. */
static inline uint32_t ring_usual_cpu(const struct ring_map *map, uint32_t index)
{
    return map->geometry.cpu_count ? index % map->geometry.cpu_count : index;
}

/* False if the head makes no sense, which only a writer that breaks the protocol can cause. */
bool ring_read_head(const struct ring_map *map, uint32_t index, struct ring_mark *head);

/*
 * The records from a mark to its block's end, or to the head if that is nearer. False if they
 * have been overwritten. In a ring that overwrites, copy them and then ask ring_is_intact().
 */
bool ring_read_run(const struct ring_map *map, uint32_t index, const struct ring_mark *from,
                   const struct ring_mark *head, struct ring_run *run);
bool ring_is_intact(const struct ring_map *map, uint32_t index, uint64_t position);

/*
 * The start of the oldest intact block after `from`'s, among the `most_blocks` that end with the
 * head's. If there is none, the head.
 */
struct ring_mark ring_oldest(const struct ring_map *map, uint32_t index,
                             const struct ring_mark *from, const struct ring_mark *head,
                             uint32_t most_blocks);

/* Lets writers reuse what lies before a position. */
void ring_release(const struct ring_map *map, uint32_t index, uint64_t position);
/* Writers with a limit on stalls wait for room only while this time keeps changing. */
void ring_note_progress(const struct ring_map *map, uint64_t time);

/* After this, look at the heads once more. A block that is opened later rings the set's bell. */
void ring_prepare_sleep(const struct ring_map *map);
/* From now on, writers that find no room do not wait for it. */
void ring_set_close(const struct ring_map *map);
