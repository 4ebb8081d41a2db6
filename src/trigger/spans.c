#include "trigger/spans.h"

#include "control/hash.h"

enum {
    /* Programs that die inside spans leave them open for good. */
    MOST_OPEN_SPANS = 65536,
};

/* Of the span's name, which the event's starts with. */
static size_t name_length(const char *event)
{
    return (strrchr(event, '_') ?: event) - event;
}

bool event_begins_span(const char *event)
{
    return strcmp(event + name_length(event), SPAN_BEGIN_SUFFIX) == 0;
}

static uint64_t key_of(const char *event, const struct event_source *source)
{
    return hash_pair(hash_bytes(event, name_length(event)), map_pair(source->pid, source->tid));
}

struct open_span *spans_begin(struct open_spans *spans, const char *event,
                              const struct event_source *source, uint64_t *forgotten)
{
    struct open_span *span = allocate(1, sizeof *span + name_length(event) + 1);
    const uint64_t key = key_of(event, source);

    if (spans->count == MOST_OPEN_SPANS)
        *forgotten += spans_forget(spans);
    if (!spans->count++)
        TAILQ_INIT(&spans->unfired);
    TAILQ_INSERT_TAIL(&spans->unfired, span, link);
    memcpy(span->name, event, name_length(event));
    span->source = *source;
    span->outer = map_get_pointer(&spans->innermost, key);
    map_set_pointer(&spans->innermost, key, span);
    return span;
}

struct open_span *spans_end(struct open_spans *spans, const char *event,
                            const struct event_source *source)
{
    const uint64_t key = key_of(event, source);
    struct open_span *span = map_get_pointer(&spans->innermost, key);

    if (!span)
        return NULL;
    if (span->outer)
        map_set_pointer(&spans->innermost, key, span->outer);
    else
        map_remove(&spans->innermost, key);
    if (!span->has_fired)
        TAILQ_REMOVE(&spans->unfired, span, link);
    spans->count--;
    return span;
}

void spans_mark_fired(struct open_spans *spans, struct open_span *span)
{
    TAILQ_REMOVE(&spans->unfired, span, link);
    span->has_fired = true;
}

void open_span_free(struct open_span *span)
{
    shape_clear(&firing_shape, &(struct firing){.captures = span->captures});
    free(span);
}

size_t spans_forget(struct open_spans *spans)
{
    const size_t count = spans->count;

    for (size_t index = 0; index < spans->innermost.capacity; index++) {
        struct open_span *span = (void *)(uintptr_t)spans->innermost.entries[index].value;

        for (struct open_span *outer; span; span = outer) {
            outer = span->outer;
            open_span_free(span);
        }
    }
    map_free(&spans->innermost);
    *spans = (struct open_spans){0};
    return count;
}
