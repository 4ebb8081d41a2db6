#include "views/text/brief.h"

#include "shared/span_role.h"
#include "views/text/pretty_value.h"

void brief_append_value(struct buffer *out, const struct field *field, const struct value *value)
{
    for (size_t i = 0; i < field->label_count; i++) {
        if (label_covers(field, &field->labels[i], value->integer)) {
            buffer_append_string(out, field->labels[i].name);
            return;
        }
    }

    struct field unlabelled = *field;
    unlabelled.labels = NULL;
    if (field->kind == FIELD_TEXT)
        buffer_append(out, value->text, value->length);
    else
        pretty_append_value(&(struct pretty_style){0}, out, &unlabelled, value);
    buffer_append_string(out, "");
}

static char *shown_value(const struct ctf_event *event, const struct field *field)
{
    const char *quote = field->kind == FIELD_TEXT ? "\"" : "";
    struct buffer text = {0};

    buffer_append_string(&text, quote);
    brief_append_value(&text, field, event_value(event, field));
    buffer_append_string(&text, quote);
    return buffer_take(&text);
}

/* The length of a sequence, or what the probe adds so that scopes pair. */
static bool is_bookkeeping(const char *name)
{
    return *name == '_' || strcmp(name, SPAN_FIELD_SCOPE) == 0 ||
           strcmp(name, SPAN_FIELD_THREAD) == 0 || strcmp(name, SPAN_FIELD_SKIPPED) == 0;
}

static void append_payload(struct buffer *out, const struct ctf_event *event,
                           const struct ctf_event *earlier)
{
    const struct field *payload = event ? event->class->scopes[SCOPE_PAYLOAD] : NULL;

    for (size_t i = 0; payload && i < payload->member_count; i++) {
        const struct field *field = &payload->members[i];
        const struct field *namesake =
            earlier ? event_class_field(earlier->class, field->name) : NULL;
        AUTO_FREE char *value = shown_value(event, field);
        AUTO_FREE char *earlier_value = namesake ? shown_value(earlier, namesake) : NULL;

        if (!is_bookkeeping(field->name) && (!namesake || strcmp(value, earlier_value) != 0))
            buffer_printf(out, "%s%s%s=%s", out->size ? " " : "", field->name,
                          namesake ? "_end" : "", value);
    }
}

char *brief_fields(const struct ctf_event *begin, const struct ctf_event *end)
{
    struct buffer text = {0};

    begin = begin && begin->class ? begin : NULL;
    append_payload(&text, begin, NULL);
    append_payload(&text, end && end->class ? end : NULL, begin);
    return text.size ? buffer_take(&text) : NULL;
}
