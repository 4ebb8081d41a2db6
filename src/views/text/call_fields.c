#include "views/text/call_fields.h"

#include "analysis/providers.h"
#include "views/text/json.h"

bool is_call_field(const struct field *field)
{
    return *field->name != '_' && strcmp(field->name, SPAN_FIELD_SCOPE) != 0 &&
           strcmp(field->name, SPAN_FIELD_THREAD) != 0 &&
           strcmp(field->name, SPAN_FIELD_SKIPPED) != 0;
}

static bool are_equal(const struct call_field *left, const struct call_field *right)
{
    AUTO_BUFFER struct buffer json = {0};

    if (left->field->kind == FIELD_INTEGER && right->field->kind == FIELD_INTEGER)
        return left->value->integer == right->value->integer;
    json_append_value(&json, left->field, left->value);

    const size_t size = json.size;
    json_append_value(&json, right->field, right->value);
    return json.size == 2 * size && memcmp(json.data, json.data + size, size) == 0;
}

static size_t count_fields(const struct ctf_event *event)
{
    const struct field *payload = event ? event->class->scopes[SCOPE_PAYLOAD] : NULL;

    return payload ? payload->member_count : 0;
}

/* The name has said which function it is. */
static bool places_function(const struct ctf_event *event, const struct field *field)
{
    return call_field_is_bookkeeping(field->name) && class_matches(event->class, FUNCTION_PROVIDER);
}

bool call_fields_next(struct call_field_walk *walk, struct call_field *next)
{
    const struct ctf_event *begin = walk->slice->begin_event, *end = walk->slice->end_event;
    const size_t begin_count = count_fields(begin);

    while (walk->next < begin_count + count_fields(end)) {
        const bool is_of_end = walk->next >= begin_count;
        const struct ctf_event *event = is_of_end ? end : begin;
        const struct field *field = &event->class->scopes[SCOPE_PAYLOAD]
                                         ->members[walk->next++ - (is_of_end ? begin_count : 0)];

        if (!is_call_field(field) || places_function(event, field))
            continue;

        const struct field *earlier =
            is_of_end && begin ? event_class_field(begin->class, field->name) : NULL;
        *next = (struct call_field){field, event_value(event, field), .is_changed = earlier};
        if (!earlier ||
            !are_equal(next, &(struct call_field){earlier, .value = event_value(begin, earlier)}))
            return true;
    }
    return false;
}

const char *call_kind(const struct slice *slice)
{
    switch (slice->track) {
    case TRACK_FUNCTIONS:
        return "function";
    case TRACK_SPANS:
        return "span";
    case TRACK_SYSCALLS:
        return "syscall";
    default:
        return NULL;
    }
}

const char *call_remark(const struct slice *slice)
{
    if (slice->is_ambiguous)
        return "ambiguous: this end may be that of another span of this name";
    if (slice->is_unfinished)
        return "no end was recorded";
    if (slice->is_restored)
        return "the cause of the save; its beginning was overwritten";
    return slice->is_whole || slice->is_continued ? NULL : "only a part was seen";
}

const char *process_name_of(const struct analysis *analysis, const struct traced_thread *thread)
{
    const struct traced_thread *first = map_get_pointer(&analysis->threads_by_tid, thread->pid);

    return first && thread->knows_pid ? first->name : "";
}

const char *thread_name_of(const struct analysis *analysis, const struct traced_thread *thread)
{
    return *thread->name ? thread->name : process_name_of(analysis, thread);
}
