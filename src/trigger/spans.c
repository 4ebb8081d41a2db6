#include "trigger/spans.h"

#include "control/hash.h"

enum {
    /* Programs that die inside spans leave them open for good. */
    MOST_OPEN_SPANS = 65536,
};

size_t span_name_length(const char *event, bool *begins)
{
    const char *suffix = strrchr(event, '_') ?: event;

    *begins = strcmp(suffix, SPAN_BEGIN_SUFFIX) == 0;
    return suffix - event;
}

uint64_t span_key(const char *name, size_t length, uint32_t pid, uint32_t tid)
{
    return hash_pair(hash_bytes(name, length), map_pair(pid, tid));
}

struct open_span *spans_begin(struct open_spans *spans, uint64_t key, uint64_t *forgotten)
{
    struct open_span *span = NEW(struct open_span);

    if (spans->count == MOST_OPEN_SPANS)
        *forgotten += spans_forget(spans);
    span->outer = map_get_pointer(&spans->innermost, key);
    map_set_pointer(&spans->innermost, key, span);
    spans->count++;
    return span;
}

struct open_span *spans_end(struct open_spans *spans, uint64_t key)
{
    struct open_span *span = map_get_pointer(&spans->innermost, key);

    if (!span)
        return NULL;
    if (span->outer)
        map_set_pointer(&spans->innermost, key, span->outer);
    else
        map_remove(&spans->innermost, key);
    spans->count--;
    return span;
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
