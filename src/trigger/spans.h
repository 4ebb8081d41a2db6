/* Pairs each NAME_end with the latest NAME_begin of its thread. A zeroed table is empty. */
#pragma once

#include "memory/map.h"
#include "trigger/definition.h"

#define SPAN_BEGIN_SUFFIX "_begin"
#define SPAN_END_SUFFIX "_end"

struct open_span {
    uint64_t begun;
    value_vector captures;
    struct open_span *outer; /* of the same name and thread */
};

struct open_spans {
    struct map innermost;
    size_t count;
};

/* The length of the span's name, which the event's starts with. */
size_t span_name_length(const char *event, bool *begins);
uint64_t span_key(const char *name, size_t length, uint32_t pid, uint32_t tid);

/* Adds to `*forgotten` the spans that it gives up to make room. */
struct open_span *spans_begin(struct open_spans *spans, uint64_t key, uint64_t *forgotten);
/* NULL if it is not known to have begun. The caller frees it. */
struct open_span *spans_end(struct open_spans *spans, uint64_t key);
void open_span_free(struct open_span *span);
DEFINE_CLEANUP(struct open_span *, open_span_free)
/* Gives the number that were open. */
size_t spans_forget(struct open_spans *spans);
