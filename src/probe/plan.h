/* What one site's events do under one binding. A plan does not change once a site points to it. */
#pragma once

#include "probe/route.h"
#include "shared/filter/sieve.h"
#include "shared/ring/write.h"
#include "shared/span_role.h"

#include <sillage/event.h>

struct linked_filter {
    const struct linked_filter *next;
    uint64_t program[];
};

enum note_kind {
    NOTE_NONE,
    NOTE_IDENTITY,
    NOTE_PLACE,
    NOTE_KINDS,
};

/* One channel that wants the event. */
struct target {
    struct event_route route;
    uint8_t context_count; /* of the channel's, those that the event has */
    /* The first contexts, which lie side by side in the thread's cache. */
    uint8_t cached_count, cached_offset, cached_size;
    bool has_route;
    bool has_staged_route; /* instead, if its contexts must first be put side by side */
    bool is_urgent;
    struct ring_writer writer;
    uint32_t id;                         /* or CATALOG_FULL */
    const struct linked_filter *filters; /* any one may accept */
    bool is_filtered;       /* even with no `filters`, which then accepts nothing by itself */
    bool follows_beginning; /* it is an end, and the channel's filters have judged its beginning */
    uint32_t channel_index; /* in the binding */
    uint32_t span_key;      /* stands for the span's name and the channel */
    uint64_t mark;          /* a few bits that stand for the channel, in every binding */
    uint32_t noted_ids[NOTE_KINDS]; /* one more than each, or 0 until it is first needed */
    struct bound_channel *channel;
    const struct map_target *map; /* if the channel is a map's, which records nothing */
    const struct target *next;
};

struct site_plan {
    struct target first;
    const void *only_filter; /* linked; set if the event's fate depends on that one alone */
    const struct map_target *only_count; /* set if all that the event does is add one to a cell */
    bool is_direct; /* `first` is the only target, and has a route and no filter */
    bool has_sieve; /* it is part of a struct sieved_plan, whose sieve stands for `only_filter` */
    struct span_role span;
    bool has_targets;
    bool keeps_gate_open;
    bool differs_by_process; /* a child may have more targets under the same rules */
    bool acquires;           /* see event_acquires() */
    uint32_t context_bits;   /* that the targets record or their filters read */
    uint32_t staging_size;   /* for the contexts and fields, but for what they point to */
    uint32_t piece_count;
};

struct sieved_plan {
    struct sieve sieve;
    struct site_plan plan;
};

static inline const struct sieve *sieve_of(const struct site_plan *plan)
{
    return (const void *)((const char *)plan - offsetof(struct sieved_plan, plan));
}
