#include "views/text/brief.h"

#include "analysis/providers.h"
#include "views/text/call_fields.h"
#include "views/text/pretty_value.h"

const char *field_label(const struct field *field, const struct value *value)
{
    for (size_t i = 0; i < field->label_count; i++) {
        if (label_covers(field, &field->labels[i], value->integer))
            return field->labels[i].name;
    }
    return NULL;
}

void brief_append_value(struct buffer *out, const struct field *field, const struct value *value)
{
    if (field_label(field, value)) {
        buffer_append_string(out, field_label(field, value));
        return;
    }

    struct field unlabelled = *field;
    unlabelled.labels = NULL;
    if (field->kind == FIELD_TEXT)
        buffer_append(out, value->text, value->length);
    else
        pretty_append_value(&(struct pretty_style){0}, out, &unlabelled, value);
    buffer_append_string(out, "");
}

char *brief_fields(const struct ctf_event *begin, const struct ctf_event *end)
{
    const bool is_function = end && end->class && class_matches(end->class, FUNCTION_PROVIDER ":*");
    struct call_field_walk walk = {
        .slice = &(struct slice){is_function ? TRACK_FUNCTIONS : TRACK_SPANS,
                                 .begin_event = begin && begin->class ? begin : NULL,
                                 .end_event = end && end->class ? end : NULL}};
    struct buffer text = {0};

    for (struct call_field each; call_fields_next(&walk, &each);) {
        const char *quote = each.field->kind == FIELD_TEXT ? "\"" : "";

        buffer_printf(&text, "%s%s%s=%s", text.size ? " " : "", each.field->name,
                      each.is_changed ? "_end" : "", quote);
        brief_append_value(&text, each.field, each.value);
        buffer_append_string(&text, quote);
    }
    return text.size ? buffer_take(&text) : NULL;
}
