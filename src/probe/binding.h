/*
 * A binding is this process's view of all the rules: a private copy of them, the buffers that they
 * lead to, and room for the plans of the sites that fire. It is built in private, published by one
 * compare-and-swap, and replaced as a whole when any rules change or the process has forked.
 */
#pragma once

#include "probe/plan.h"
#include "shared/registry.h"
#include "shared/rules.h"

struct bound_channel {
    const struct rules *rules;
    const struct rules_channel *published;
    struct attachment *attachment; /* NULL if the channel does not record this process */
    int64_t clock_shift;
    uint32_t foreign_pid_ns; /* this process's, if it differs from the tracer's and ids are kept */
    uint64_t state_told;     /* the last `state_round` in which it was told the kept events */
    struct catalog_share share;
    uint32_t reported; /* a bit for each kind of trouble that is told once, not at every event */
};

static inline bool is_first_trouble(struct bound_channel *channel, enum trouble_kind kind)
{
    return !(__atomic_fetch_or(&channel->reported, 1U << kind, __ATOMIC_RELAXED) & 1U << kind);
}

/* One tracer's rules. */
struct rules_source {
    uint64_t word;
    const struct rules *rules; /* NULL if it has none */
    size_t size;
    uid_t creator; /* as this process's user namespace has it */
};

struct binding {
    uint32_t generation; /* never that of another binding, and never 0 */
    uint32_t epoch;
    uint32_t context_bits; /* that any of its channels records */
    uint32_t size, used;   /* of the mapping that starts with this structure */
    bool lacks_rules;      /* some could not be read, so no gate may be closed */
    bool is_outdated;      /* it could not be replaced, so again no gate may be closed */
    bool state_dump_due;
    struct rules_source sources[TRACER_COUNT];
    struct bound_channel *channels;
    uint32_t channel_count;
    struct binding *next_retired;
    struct site_plan unwanted, wanted_elsewhere;
};

/* As it stands in a site's plan word. */
static inline uint64_t generation_key(uint32_t generation)
{
    return (uint64_t)generation << 32;
}

/* Zeroed and aligned to 8, or NULL. Called between thread_enter() and thread_leave(). */
static inline void *binding_allocate(struct binding *binding, size_t size)
{
    uint32_t used = LOAD(&binding->used, RELAXED);

    size = (size + 7) & -(size_t)8;
    do {
        if (size > binding->size - used)
            return NULL;
    } while (!__atomic_compare_exchange_n(&binding->used, &used, used + size, true,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return (char *)binding + used;
}
