#include "views/page/events.h"

#include "analysis/calls.h"
#include "analysis/known_events.h"
#include "analysis/spans/flows.h"
#include "base/hash.h"
#include "views/text/append.h"
#include "views/text/call_fields.h"
#include "views/text/json.h"

#include <inttypes.h>

enum {
    MOST_SHOWN_ELEMENTS = 256,
    MOST_SHOWN_FRAMES = 64,
};

static bool is_call_address(const struct event_class *class, const struct field *field)
{
    return call_field_is_bookkeeping(field->name) && class_matches(class, FUNCTION_PROVIDER);
}

static bool is_shown(const struct event_class *class, enum scope scope, const struct field *field)
{
    if (scope == SCOPE_PAYLOAD)
        return is_call_field(field) && !is_call_address(class, field);
    return context_is_shown(class, scope, field) && field != event_class_stack(class);
}

#define FOR_EACH_SHOWN(scope, field, class)                                                       \
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)                                      \
        for (const struct field *field = (class)->scopes[scope] ? (class)->scopes[scope]->members \
                                                                : NULL;                           \
             field &&                                                                             \
             field < (class)->scopes[scope]->members + (class)->scopes[scope]->member_count;      \
             field++)                                                                             \
            if (is_shown(class, scope, field))

static const char *type_of(const struct field *field)
{
    if (field->kind == FIELD_TEXT)
        return "text";
    return field->kind == FIELD_INTEGER ? "integer" : field->kind == FIELD_REAL ? "real" : "other";
}

static const char *role_of(const struct class_info *info)
{
    if (info->handle == on_flow)
        return "flow";
    if (info->span.half.role.kind == SPAN_ASYNC)
        return info->span.half.role.begins ? "start" : "finish";
    return info->becomes_slice ? "half" : "event";
}

json_object *describe_shape(const struct class_info *info, const struct event_class *class)
{
    json_object *fields = json_object_new_array();

    FOR_EACH_SHOWN(scope, field, class)
    json_object_array_add(fields, JSON_ARRAY(page_text(field->name, LONGEST_PAGE_TEXT),
                                             json_object_new_string(type_of(field)),
                                             json_number(scope != SCOPE_PAYLOAD)));
    return JSON_OBJECT({"name", page_text(class->name, LONGEST_PAGE_TEXT)},
                       {"role", json_object_new_string(role_of(info))}, {"fields", fields});
}

/* An enumeration is LABEL (NUMBER), from which the page's filters take the number. */
static void append_integer(struct buffer *out, const struct field *field, uint64_t integer)
{
    const size_t start = out->size;

    for (size_t i = 0; i < field->label_count; i++)
        if (label_covers(field, &field->labels[i], integer))
            buffer_printf(out, "%s%s", out->size > start ? ", " : "", field->labels[i].name);

    const bool has_label = out->size > start;
    append_string(out, has_label ? " (" : "");
    if (field->base == 16 && !(field->is_signed && (int64_t)integer < 0))
        buffer_printf(out, "0x%" PRIx64, integer);
    else
        append_decimal(out, integer, field->is_signed);
    append_string(out, has_label ? ")" : "");
}

static void append_value(struct buffer *out, const struct field *field, const struct value *value)
{
    struct value scratch;

    if (field->kind == FIELD_INTEGER) {
        append_integer(out, field, value->integer);
    } else if (field->kind == FIELD_TEXT) {
        append_bytes(out, value->text, value->length);
    } else if (field->kind == FIELD_REAL) {
        json_append_value(out, field, value);
    } else if (field->kind == FIELD_ARRAY) {
        append_string(out, "[");
        for (uint64_t i = 0; i < value->length && i < MOST_SHOWN_ELEMENTS; i++) {
            append_string(out, i ? ", " : "");
            append_value(out, field->members, element_value(field, value, i, &scratch));
        }
        append_string(out, value->length > MOST_SHOWN_ELEMENTS ? ", …]" : "]");
    } else {
        const size_t first = field->kind == FIELD_VARIANT ? value->integer : 0;
        const size_t end = field->kind == FIELD_VARIANT ? first + 1 : field->member_count;

        append_string(out, "{");
        for (const struct field *member = field->members + first; member < field->members + end;
             member++) {
            buffer_printf(out, "%s%s = ", member > field->members + first ? ", " : "",
                          member->name);
            append_value(out, member, member_value(field, value, member));
        }
        append_string(out, "}");
    }
}

void append_searched_fields(struct buffer *out, const struct ctf_event *event)
{
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];

    for (size_t i = 0; payload && i < payload->member_count; i++) {
        const struct field *field = &payload->members[i];

        if (!is_shown(event->class, SCOPE_PAYLOAD, field))
            continue;
        append_string(out, field->name);
        append_string(out, " = ");
        append_value(out, field, event_value(event, field));
        append_string(out, " ");
    }
    buffer_append_string(out, "");
}

const struct activity *function_of_event(struct analysis *analysis,
                                         const struct traced_thread *thread,
                                         const struct ctf_event *event)
{
    const struct class_info *info = &analysis->infos[event->class->index];

    if (info->function)
        return activity_at(&analysis->activities, ACTIVITY_FUNCTION, thread->pid,
                           event_value(event, info->function)->integer, event->time);
    if (info->handle == on_function_exit)
        return top_of(thread->calls) ? top_of(thread->calls)->activity : NULL;
    if (info->follows_calls && !info->becomes_slice && (info->ip || info->stack))
        return calling_site(analysis, thread, info, event);
    return NULL;
}

uint64_t link_of_event(const struct analysis *analysis, const struct ctf_event *event)
{
    const struct class_info *info = &analysis->infos[event->class->index];

    if (info->handle != on_flow && info->span.half.role.kind != SPAN_ASYNC)
        return 0;

    const struct field *id = event_class_field(event->class, "id");
    const char *name = event->class->name, *suffix = strrchr(name, '_');

    if (!suffix || !(field_if(id, FIELD_INTEGER) || field_if(id, FIELD_TEXT)))
        return 0;

    const struct value *value = event_value(event, id);
    return hash_pair(hash_bytes(name, suffix - name), id->kind == FIELD_TEXT
                                                          ? hash_bytes(value->text, value->length)
                                                          : value->integer) |
           1;
}

static void append_frame(struct page_texts *texts, struct buffer *out, const char *name,
                         const char *source)
{
    append_string(out, "[");
    page_append_text(out, name, texts->longest_value);
    append_string(out, ",");
    page_append_text(out, source ?: "", LONGEST_PAGE_TEXT);
    append_string(out, "],");
}

static void append_stack(struct page_texts *texts, struct buffer *out,
                         const struct traced_thread *thread, const struct ctf_event *event)
{
    const struct class_info *info = &texts->analysis->infos[event->class->index];
    const struct field *number = info->stack;
    const struct named_stack *stack = number ? stack_named(&texts->analysis->activities.modules,
                                                           event_value(event, number)->integer)
                                             : NULL;

    if (!stack && (!info->ip || info->function))
        return;
    append_string(out, "\"stack\":[");
    if (!stack) {
        const struct activity *site = calling_site(texts->analysis, thread, info, event);

        append_frame(texts, out, site->name, site->source);
    }
    for (int left = MOST_SHOWN_FRAMES; stack && left; stack = stack->caller, left--)
        append_frame(texts, out, stack->frame->name, stack->frame->source);
    json_close(out, "],");
}

void page_append_event(struct page_texts *texts, struct buffer *out,
                       const struct traced_thread *thread, const struct ctf_event *event)
{
    const unsigned shape = event && event->class ? page_shape(texts, event->class) : 0;
    AUTO_BUFFER struct buffer value = {0};

    if (!shape) {
        buffer_append_string(out, "null");
        return;
    }
    buffer_printf(out, "[%" PRId64 ",%" PRIu32 ",%u,[", page_time(texts, event->time),
                  page_thread(texts, thread), shape);
    FOR_EACH_SHOWN(scope, field, event->class)
    {
        value.size = 0;
        append_value(&value, field, event_value(event, field));
        buffer_append_string(&value, "");
        page_append_text(out, value.data, texts->longest_value);
        append_string(out, ",");
    }
    json_close(out, "],{");

    const struct activity *function = function_of_event(texts->analysis, thread, event);
    const uint64_t link = link_of_event(texts->analysis, event);
    if (function) {
        append_string(out, "\"call\":");
        page_append_text(out, function->name, texts->longest_value);
        append_string(out, ",");
    }
    if (link)
        buffer_printf(out, "\"link\":\"%" PRIx64 "\",", link);
    append_stack(texts, out, thread, event);
    json_close(out, "}]");
}
