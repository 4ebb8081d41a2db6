/*
 * A picture of a trace in bounded memory. When it is full, its resolution halves: neighbours that
 * together fit into one step become one block. So what is long or rare always stays exact.
 */
#pragma once

#include "analysis/analysis.h"

struct timeline_block {
    int64_t begin, end;
    uint64_t count, busy;
    const struct activity *activity; /* of its longest slice */
    uint64_t longest;
};

struct timeline_row {
    enum track track;
    uint32_t level;
    const struct traced_thread *thread; /* NULL for a CPU, and for losses */
    VECTOR(struct timeline_block) blocks;
};

struct timeline {
    VECTOR(struct timeline_row) rows;
    struct map rows_by_key;
    struct timeline_row losses;
    size_t block_count;
    uint64_t resolution; /* 0 while nothing is merged */
    uint64_t left_out;   /* slices that are too deep, or for which no row was left */
};

enum {
    MOST_TIMELINE_DEPTH = 48,
    MOST_TIMELINE_ROWS = 5000,
};

void timeline_add(struct timeline *timeline, const struct slice *slice);
void timeline_add_loss(struct timeline *timeline, int64_t begin, int64_t end);
/* Puts CPUs first, and then each thread's rows together. Nothing can be added after it. */
void timeline_sort(struct timeline *timeline);
void timeline_free(struct timeline *timeline);
