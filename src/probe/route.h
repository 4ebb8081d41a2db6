/*
 * What a sequence needs to write one kind of event to one ring set: where the rings are, the
 * record's size, and which of the bodies in probe/sequences stores its contexts and fields.
 */
#pragma once

#include "shared/ring/layout.h"

#include <sillage/event.h>

#define ROUTE_MOST_VALUES 37

/* The contexts that have bodies of their own. They are those that `record` adds. */
enum route_contexts {
    ROUTE_NO_CONTEXTS,
    ROUTE_BOTH_IDS,
    ROUTE_THREAD_ID,
    ROUTE_OTHER_CONTEXTS,
};

struct event_route {
    uint32_t cpu_count;
    uint32_t block_mask;
    uint32_t last_offset; /* in a block, from which all that a body stores at once still fits */
    uint16_t id;
    uint8_t contexts; /* enum route_contexts */
    struct ring *rings;
    uint64_t ring_size;
    char *data;
    uint64_t ring_mask;
    uint64_t head_increment; /* for a record whose strings are empty */
    const void *body;

    /* For the body that takes any layout. The contexts lie side by side, from that offset. */
    uint32_t context_offset, context_size;
    /* Of each value in such a record, but negative for a string. -1 follows the last. */
    int16_t places[ROUTE_MOST_VALUES + 1];
};

/*
 * Completes a route whose `context_offset` and `context_size` are set. `is_cached` says that the
 * offset is in a struct context_cache. False if no sequence can write the event.
 */
bool route_aim(struct event_route *route, const struct ring_map *map, uint32_t id,
               const struct sillage_description *description, bool is_cached);
