/* What each place in the code allocated, and how much of that was never freed. */
#pragma once

#include "analysis/known_events.h"

enum {
    MOST_LIVE_BLOCKS = 1000000
};

struct heap_usage {
    struct map blocks; /* that are allocated, from process and address to site and size */
    /* From process and address to the last time that a block was found in another's place. */
    struct map displacements;
    bool overflowed;
};

extern const struct known_event heap_events[];

void heap_usage_free(struct heap_usage *heap);
void heap_caveats(const struct analysis *analysis, string_vector *caveats);
