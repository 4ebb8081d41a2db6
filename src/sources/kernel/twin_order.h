/*
 * A twin is a perf event that samples the hits which tracefs records. A sample or an interrupt can
 * take longer than the time between two system calls, so the nearest sample may be another hit's.
 * Which comes first, the sample or the record, must therefore be known. The kernel calls a
 * tracepoint's users in the order in which they came, so a twin is opened before its event is on.
 */
#pragma once

#include "sources/kernel/selection.h"

/* Where a record's sample is in time. */
enum twin_order {
    TWIN_ABSENT,
    TWIN_BEFORE,
    TWIN_AFTER,
    TWIN_EITHER, /* the event was on before it had a twin */
};

static inline bool is_syscall(const struct selected_event *event)
{
    return event->kind == HIT_SYSCALL_ENTRY || event->kind == HIT_SYSCALL_EXIT;
}

/* A kprobe calls tracefs before perf, and of the uprobes at one place the newest runs first. */
static inline enum twin_order order_of_new_twin(const selection_vector *selection,
                                                const struct selected_event *event)
{
    bool is_hooked = event->was_on;

    if (event->kind == HIT_KPROBE)
        return TWIN_AFTER;
    VECTOR_FOR_EACH(other, selection)
        is_hooked |= is_syscall(event) && other->kind == event->kind && other->was_on;
    return is_hooked ? TWIN_EITHER : event->kind == HIT_UPROBE ? TWIN_AFTER : TWIN_BEFORE;
}
