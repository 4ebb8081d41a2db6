/* Which rows a timeline has and where events were lost, and what goes into each row. */
#pragma once

#include "analysis/heap.h"

enum {
    TRACK_BITS = 4,
    /* Beside those of `enum track`. The items of the last two are points. */
    TRACK_WAITS = (1 << TRACK_BITS) - 3, /* for locks, conditions and the like */
    TRACK_HEAP,
    TRACK_COUNTER,
    NO_ROW = INT32_MAX,
};

enum item_flag {
    ITEM_IS_UNFINISHED = 1,
    ITEM_IS_AMBIGUOUS = 2,
    ITEM_IS_APART = 4,
    ITEM_IS_POINT = 8,    /* of a counter */
    ITEM_STATE_SHIFT = 4, /* the bits from here up hold a thread's state */
};

/* A slice, an event's mark or a counter's value. */
struct timeline_item {
    int64_t begin;
    union {
        int64_t end;
        double value;
    };
    uint32_t row;
    uint32_t name : 24; /* the index of its activity */
    uint32_t flags : 8;
};

/* It holds no pointer, and its key is the same in each reading, so an index stores it as it is. */
struct timeline_row {
    uint64_t key;
    uint64_t origin;
    uint32_t tid, own_tid; /* 0 for a CPU; for a counter, of the first thread that set it */
    uint32_t track;
    uint32_t level; /* the depth, the number of the CPU, or the index of an activity or a heap */
};

struct time_stretch {
    int64_t begin, end;
};

struct timeline_outline {
    size_t most_rows, most_losses;
    uint32_t most_depth;
    VECTOR(struct timeline_row) rows;
    struct map rows_by_key;   /* to one more than the row's number */
    struct map waits_by_lock; /* to their activity */
    VECTOR(struct time_stretch) losses;
    uint64_t left_out; /* items that were too deep, or for which no row was left */
};

/* The same in each reading, which a thread's `tid` is not. */
static inline uint64_t thread_key(uint64_t origin, uint32_t own_id)
{
    return own_id ? origin ^ map_pair(own_id, 0) : 0;
}

/* The slow half of outline_row(). */
uint32_t outline_add_row(struct timeline_outline *outline, uint64_t key, uint32_t track,
                         const struct traced_thread *thread, uint32_t level);

/* NO_ROW if there is no room for it. */
static inline uint32_t outline_row(struct timeline_outline *outline, uint32_t track,
                                   const struct traced_thread *thread, uint32_t level)
{
    const uint64_t key = (track == TRACK_CPU ? 0 : thread_key(thread->origin, thread->own_tid)) ^
                         (level << TRACK_BITS | track);
    const uint64_t number = map_get(&outline->rows_by_key, key);

    return number ? number - 1 : outline_add_row(outline, key, track, thread, level);
}

/* These give an item with NO_ROW if nothing is to be drawn. */
struct timeline_item outline_slice(struct timeline_outline *outline, const struct slice *slice);
struct timeline_item outline_event(struct timeline_outline *outline, int64_t time,
                                   const struct traced_thread *thread,
                                   const struct class_info *info, const struct ctf_event *event);
struct timeline_item outline_wait(struct timeline_outline *outline, struct analysis *analysis,
                                  const struct lock_stretch *wait);
struct timeline_item outline_heap(struct timeline_outline *outline, const struct process_heap *heap,
                                  int64_t time);

void outline_add_loss(struct timeline_outline *outline, int64_t begin, int64_t end);
void outline_free(struct timeline_outline *outline);
