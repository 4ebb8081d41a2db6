/*
 * A binding is this process's view of all the rules: a private copy of them, the buffers that they
 * lead to, and room for the plans of the sites that fire. It is built in private, published by one
 * compare-and-swap, and replaced as a whole when any rules change or the process has forked.
 */
#pragma once

#include "probe/attachment.h"
#include "probe/plan.h"
#include "probe/process.h"

struct bound_channel {
    const struct rules *rules;
    const struct rules_channel *published;
    struct attachment *attachment; /* NULL if the channel does not record this process */
    int64_t clock_shift;
    uint32_t
        foreign_pid_ns; /* this process's, if the channel records ids that are not its tracer's */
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

/* Matches no site, thread or epoch. */
extern struct binding no_binding __attribute__((visibility("hidden")));

/* These are called between thread_enter() and thread_leave(). */

/* The binding for the rules as they are now, or failing that the last one, or NULL. */
struct binding *binding_current(void);
/* Whether any of the plan's sessions is recording now, which outdated rules don't tell. */
bool binding_admits(const struct binding *binding, const struct site_plan *plan);
/* Replaces a binding that has no room left. False if a new one would have no more. */
bool binding_outgrow(struct binding *binding);
/* Zeroed and aligned to 8, or NULL. */
void *binding_allocate(struct binding *binding, size_t size);

/* These are called outside. */

bool binding_has_rules(void);
void binding_update(void);
/* Replaces the binding with a current one that has at least this much room for plans. */
void binding_reserve(uint32_t room);
/* Sends every site back to its slow path. Only for a process whose binding is never replaced. */
void binding_forget_plans(void);
/* Does what new bindings left to do: frees the old ones if it can, and dumps the state. */
void binding_settle(void);
