/* The spans that a trigger has seen begin, paired as in reports. A zeroed table is empty. */
#pragma once

#include "analysis/spans/pairing.h"
#include "session/engine/event_queue.h"
#include "session/trigger/definition.h"

struct event_source {
    uint32_t pid, tid;
    uint64_t pid_ns; /* 0 if it is not known */
    char program[16];
};

struct open_span {
    struct span_opening opening;
    uint64_t begun;
    struct event_source source;
    value_vector captures;
    bool has_fired;
    TAILQ_ENTRY(open_span) link;
    char name[];
};

struct open_spans {
    struct span_pairing pairing;
    TAILQ_HEAD(, open_span) unfired; /* oldest first */
    struct map threads;              /* the number of each one's latest event, plus one */
    struct map gaps;                 /* when each was last found to have lost events */
    bool has_lost;                   /* the queue has, at some time */
};

/* LTTng's tracepoints have no role, so their names tell. */
bool event_begins_span(const struct sillage_description *event);
/* Adds to `*forgotten` the spans that it gives up to make room. */
struct open_span *spans_begin(struct open_spans *spans, const struct queued_event *event,
                              const struct event_source *source, uint64_t *forgotten);
/* NULL if it is not known to have begun. The caller frees it. */
struct open_span *spans_end(struct open_spans *spans, const struct queued_event *event,
                            const struct event_source *source);
/*
 * Takes note of each event first. If its thread has lost some, this gives up the spans that began
 * there, and gives their number.
 */
size_t spans_follow_thread(struct open_spans *spans, const struct queued_event *event,
                           const struct event_source *source);
/* Whether the thread that ends a span has lost events since that began. */
bool spans_has_gap(const struct open_spans *spans, const struct open_span *span,
                   const struct event_source *ending);
void spans_mark_fired(struct open_spans *spans, struct open_span *span);
void open_span_free(struct open_span *span);
DEFINE_CLEANUP(struct open_span *, open_span_free)
/* Gives the number that were open. */
size_t spans_forget(struct open_spans *spans);
