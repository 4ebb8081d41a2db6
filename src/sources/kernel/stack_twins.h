/*
 * The perf events that copy a thread's registers and stack wherever a kernel channel records. Each
 * is a twin of one of its events, with the same filter and the same threads.
 *
 * A copy takes longer than the time between two system calls, so the nearest sample may be another
 * hit's. Which comes first, the sample or the record, must therefore be known. The kernel calls a
 * tracepoint's users in the order in which they came, so a twin is opened before its event is on.
 */
#pragma once

#include "base/map.h"
#include "sources/kernel/selection.h"
#include "sources/sample/perf.h"

/* Where a record's sample is in time. */
enum twin_order {
    TWIN_ABSENT,
    TWIN_BEFORE,
    TWIN_AFTER,
    TWIN_EITHER, /* the event was on before it had a twin */
};

struct stack_twin {
    uint16_t tracepoint;
    uint16_t order;
};

struct stack_twins {
    struct perf_timers events;
    struct map by_record_type;
    struct map tracepoints; /* by the id in a sample */
    struct map orders;      /* of the twins that are open, by what they hang on in the kernel */
};

MUST_CHECK struct error *stack_twins_open(struct stack_twins *twins, unsigned cpu_count);
/* Call it before any new event is turned on. With no `tids`, the twins are for every thread. */
MUST_CHECK struct error *stack_twins_replace(struct stack_twins *twins, int tracefs,
                                             const selection_vector *selection,
                                             const id_vector *tids);
/* A probe can't be removed while it has a twin. */
void stack_twins_drop(struct stack_twins *twins);
void stack_twins_close(struct stack_twins *twins);

struct stack_twin stack_twin_of(const struct stack_twins *twins, uint16_t record_type);
