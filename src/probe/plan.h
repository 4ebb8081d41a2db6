/* What one site's events do under one binding. A plan does not change once a site points to it. */
#pragma once

#include "ring/write.h"

#include <sillage/event.h>

struct linked_filter {
    const struct linked_filter *next;
    uint64_t program[];
};

/* One channel that wants the event. */
struct target {
    struct word_route route;
    uint8_t shaped_contexts; /* how many of the channel's contexts its shape covers */
    bool has_shape;
    struct ring_writer writer;
    uint32_t id;                         /* or CATALOG_FULL */
    const struct linked_filter *filters; /* any one may accept; NULL accepts everything */
    struct bound_channel *channel;
    const struct target *next;
};

struct plan {
    struct target first;
    const void *only_filter; /* linked; set if the event's fate depends on that one alone */
    bool is_direct;          /* `first` is the only target, and has a shape and no filter */
    bool has_targets;
    bool keeps_gate_open;
    uint32_t context_bits; /* that the targets record or their filters read */
    uint32_t staging_size; /* for the contexts and fields, but for what they point to */
    uint32_t piece_count;
};

struct binding;

/* NULL if the binding has no room for it. The description must be valid. */
const struct plan *plan_make(struct binding *binding,
                             const struct sillage_description *description);
