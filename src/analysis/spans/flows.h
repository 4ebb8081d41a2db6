/* Finds the two spans that a sillage_flow() ties together. */
#pragma once

#include "analysis/analysis.h"

/* A span's word that it works for an asynchronous one. The slices of both come later. */
struct flow {
    const struct traced_thread *thread;
    int64_t time;
    uint64_t worker_id; /* of the thread's innermost open span, or 0 if it has none */
    uint64_t served_id; /* of the asynchronous span, or 0 if none or several may be meant */
    const struct activity *served;
    const struct ctf_event *event;
};

event_handler on_flow;

/* Of the asynchronous span for which the events of a class are flows. To be freed. */
char *flow_span_name(const struct event_class *class);
/* An asynchronous span begins or ends. `begin` is the event that began it, and `id` its slice's. */
void flows_note_span(struct analysis *analysis, const struct activity *span, uint32_t pid,
                     const struct ctf_event *begin, uint64_t id, bool is_open);
