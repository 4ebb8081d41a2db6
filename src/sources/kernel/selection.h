/* What a channel's rules come to on this kernel: the events to turn on, each with its filter. */
#pragma once

#include "base/buffer.h"
#include "sources/kernel/contexts.h"
#include "sources/kernel/instance.h"

enum hit_kind {
    HIT_TRACEPOINT,
    HIT_SYSCALL_ENTRY,
    HIT_SYSCALL_EXIT,
    HIT_KPROBE,
    HIT_UPROBE,
};

struct selected_event {
    char *name;      /* in traces */
    char *directory; /* below events/; NULL for an event of the state dump */
    struct kernel_layout layout;
    uint16_t origin; /* the event's own type, if the layout is that of a probe in its place */
    uint16_t twin;   /* the type at which perf can sample its hits, if the channel has twins */
    enum hit_kind kind;
    bool was_on;     /* before this selection */
    bool shown;      /* a rule wants it */
    bool needed;     /* the contexts want it */
    bool unfiltered; /* if shown and not this, `filter` has the rules' filters */
    struct buffer filter;
};

typedef VECTOR(struct selected_event) selection_vector;

/* Defines the probes that it needs. Some of the events that it gives may be wanted by nobody. */
MUST_CHECK struct error *selection_make(const struct tracefs_instance *instance,
                                        const struct channel_config *channel,
                                        const struct contexts *contexts,
                                        selection_vector *selection);
void selection_free(selection_vector *selection);
