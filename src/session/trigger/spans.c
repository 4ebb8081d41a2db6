#include "session/trigger/spans.h"

#include "base/hash.h"
#include "session/trigger/capture.h"

enum {
    /* Programs that die inside spans leave them open for good. */
    MOST_OPEN_SPANS = 1000000,
    MOST_THREADS = 1000000,
};

bool event_begins_span(const struct sillage_description *event)
{
    return strcmp(event->name + span_name_length(event->name), SPAN_BEGIN_SUFFIX) == 0;
}

/* As a reader of the trace would have it. False for a field that can't tell spans apart. */
static bool value_of(const struct sillage_field *field, const struct queued_value *tapped,
                     uint64_t *value)
{
    if (!tapped->bytes)
        return false;
    if (field->type == SILLAGE_TYPE_STRING ||
        (field->flags & SILLAGE_FIELD_TEXT && field->size == 1)) {
        *value = hash_bytes(tapped->bytes, strnlen(tapped->bytes, tapped->count));
        return true;
    }
    if (field->shape != SILLAGE_SHAPE_SINGLE || field->type == SILLAGE_TYPE_FLOAT)
        return false;

    const unsigned spare = field->type == SILLAGE_TYPE_SIGNED ? 64 - 8 * field->size : 0;
    *value = (int64_t)(queued_bits(field, tapped->bytes) << spare) >> spare;
    return true;
}

static struct span_half half_of(const struct queued_event *event, const struct event_source *source,
                                struct span_field *fields)
{
    const struct sillage_description *description = event->description;
    struct span_half half = {
        .role = {span_role_of(description->model_uri).kind ?: SPAN_HALVES,
                 event_begins_span(description)},
        .name = span_name_hash(description->name),
        .process = hash_pair(source->pid_ns, source->pid),
        .thread = source->tid,
        .fields = fields,
    };

    for (unsigned index = 0; index < description->field_count; index++) {
        const struct sillage_field *field = &description->fields[index];

        fields[half.field_count] = span_field_named(half.role.kind, field->name);
        half.field_count += value_of(field, &event->fields[index], &fields[half.field_count].value);
    }
    return half;
}

static struct open_span *oldest(const struct open_spans *spans)
{
    return (struct open_span *)span_pairing_oldest(&spans->pairing);
}

static void forget(struct open_spans *spans, struct open_span *span)
{
    span_pairing_remove(&spans->pairing, &span->opening);
    if (!span->has_fired)
        TAILQ_REMOVE(&spans->unfired, span, link);
    open_span_free(span);
}

struct open_span *spans_begin(struct open_spans *spans, const struct queued_event *event,
                              const struct event_source *source, uint64_t *forgotten)
{
    const char *name = event->description->name;
    struct open_span *span = allocate(1, sizeof *span + span_name_length(name) + 1);
    struct span_field fields[SILLAGE_MAX_FIELDS];
    const struct span_half half = half_of(event, source, fields);

    if (spans->pairing.count == MOST_OPEN_SPANS) {
        forget(spans, oldest(spans));
        ++*forgotten;
    }
    if (!spans->pairing.count)
        TAILQ_INIT(&spans->unfired);
    TAILQ_INSERT_TAIL(&spans->unfired, span, link);
    memcpy(span->name, name, span_name_length(name));
    span->begun = event->time;
    span->source = *source;
    span_pairing_begin(&spans->pairing, &half, &span->opening);
    return span;
}

struct open_span *spans_end(struct open_spans *spans, const struct queued_event *event,
                            const struct event_source *source)
{
    struct span_field fields[SILLAGE_MAX_FIELDS];
    const struct span_half half = half_of(event, source, fields);

    /* Where ends are ambiguous, a trigger then fires only if some span was surely that slow. */
    spans->pairing.takes_earliest = true;

    struct open_span *span = (struct open_span *)span_pairing_end(&spans->pairing, &half);
    if (span && !span->has_fired)
        TAILQ_REMOVE(&spans->unfired, span, link);
    while (oldest(spans) && oldest(spans)->opening.is_abandoned)
        forget(spans, oldest(spans));
    return span;
}

static uint64_t thread_key(const struct event_source *source)
{
    return hash_pair(source->pid_ns, map_pair(source->pid, source->tid));
}

size_t spans_follow_thread(struct open_spans *spans, const struct queued_event *event,
                           const struct event_source *source)
{
    const uint64_t key = thread_key(source);
    size_t forgotten = 0;

    /* A thread that is not known counts as having a gap, so this is safe. */
    if (spans->threads.count == MOST_THREADS)
        map_free(&spans->threads);
    if (spans->gaps.count == MOST_THREADS)
        forgotten = spans_forget(spans);

    const uint16_t expected = map_get(&spans->threads, key) ?: 1;
    map_set(&spans->threads, key, event->number + 1);
    spans->has_lost |= event->is_beside_loss;
    if (event->number == expected || !spans->has_lost)
        return forgotten;
    map_set(&spans->gaps, key, event->time);
    spans->pairing.lacks_beginnings = true;
    for (struct open_span *span = oldest(spans), *next; span; span = next) {
        next = (struct open_span *)TAILQ_NEXT(&span->opening, by_age);
        if (thread_key(&span->source) == key) {
            forget(spans, span);
            forgotten++;
        }
    }
    return forgotten;
}

bool spans_has_gap(const struct open_spans *spans, const struct open_span *span,
                   const struct event_source *ending)
{
    return map_get(&spans->gaps, thread_key(ending)) > span->begun;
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
    const size_t count = spans->pairing.count;

    while (oldest(spans))
        forget(spans, oldest(spans));
    span_pairing_free(&spans->pairing);
    map_free(&spans->threads);
    map_free(&spans->gaps);
    spans->pairing.lacks_beginnings = true;
    return count;
}
