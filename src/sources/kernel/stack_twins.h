/*
 * The perf events that copy a thread's registers and stack wherever a kernel channel records. Each
 * is a twin of one of its events, with the same filter and the same threads.
 */
#pragma once

#include "base/map.h"
#include "sources/kernel/twin_order.h"
#include "sources/sample/perf.h"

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
