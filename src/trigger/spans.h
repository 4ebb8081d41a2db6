/* Pairs each NAME_end with the latest NAME_begin of its thread. A zeroed table is empty. */
#pragma once

#include "memory/map.h"
#include "trigger/definition.h"

#include <sys/queue.h>

#define SPAN_BEGIN_SUFFIX "_begin"
#define SPAN_END_SUFFIX "_end"

struct event_source {
    uint32_t pid, tid;
    char program[16];
};

struct open_span {
    uint64_t begun;
    struct event_source source;
    value_vector captures;
    struct open_span *outer; /* of the same name and thread */
    bool has_fired;
    TAILQ_ENTRY(open_span) link;
    char name[];
};

struct open_spans {
    struct map innermost;
    size_t count;
    TAILQ_HEAD(, open_span) unfired; /* oldest first */
};

bool event_begins_span(const char *event);
/* Adds to `*forgotten` the spans that it gives up to make room. */
struct open_span *spans_begin(struct open_spans *spans, const char *event,
                              const struct event_source *source, uint64_t *forgotten);
/* NULL if it is not known to have begun. The caller frees it. */
struct open_span *spans_end(struct open_spans *spans, const char *event,
                            const struct event_source *source);
void spans_mark_fired(struct open_spans *spans, struct open_span *span);
void open_span_free(struct open_span *span);
DEFINE_CLEANUP(struct open_span *, open_span_free)
/* Gives the number that were open. */
size_t spans_forget(struct open_spans *spans);
