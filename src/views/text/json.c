#include "views/text/json.h"

#include "base/escape.h"
#include "views/text/append.h"

#include <math.h>
#include <stdio.h>

void json_append_text(struct buffer *out, const char *text, size_t length)
{
    const unsigned char *at = (const unsigned char *)text, *end = at + length;
    char *to = make_room(out, 6 * length + 2);

    *to++ = '"';
    while (at < end) {
        size_t count = *at < 0x80 ? 1 : utf8_decode((const char *)at, end - at, &(uint32_t){0});

        if (!count) {
            to = mempcpy(to, "\\ufffd", 6);
            count = 1;
        } else if (*at < 0x20 || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0)) {
            /* JSON allows the last two kinds bare, but a terminal would act on them. */
            to += sprintf(to, "\\u%04x", at[count - 1]);
        } else if (count > 1) {
            to = mempcpy(to, at, count);
        } else {
            if (*at == '"' || *at == '\\')
                *to++ = '\\';
            *to++ = (char)*at;
        }
        at += count;
    }
    *to++ = '"';
    out->size = to - out->data;
}

void json_append_string(struct buffer *out, const char *text)
{
    json_append_text(out, text, strlen(text));
}

void json_close(struct buffer *out, const char *closer)
{
    out->size -= out->data[out->size - 1] == ',';
    append_string(out, closer);
    out->data[out->size] = 0;
}

/* Takes more digits only where the usual number would not read back the same. */
static void append_real(struct buffer *out, double real, bool is_single)
{
    if (!isfinite(real)) {
        append_string(out, isnan(real) ? "\"NaN\"" : real < 0 ? "\"-Infinity\"" : "\"Infinity\"");
        return;
    }

    char *to = make_room(out, 32);
    int length = snprintf(to, 32, "%.*g", is_single ? 7 : 15, real);
    if ((is_single ? strtof(to, NULL) : strtod(to, NULL)) != real)
        length = snprintf(to, 32, "%.*g", is_single ? 9 : 17, real);
    out->size += length;
}

static void append_enumeration(struct buffer *out, const struct field *field, uint64_t integer)
{
    append_string(out, "{\"value\":");
    append_decimal(out, integer, field->is_signed);
    append_string(out, ",\"labels\":[");
    for (size_t i = 0; i < field->label_count; i++) {
        if (label_covers(field, &field->labels[i], integer)) {
            json_append_string(out, field->labels[i].name);
            append_string(out, ",");
        }
    }
    json_close(out, "]");
    append_string(out, "}");
}

static void append_member(struct buffer *out, const struct field *field, const struct value *value,
                          const struct field *member)
{
    json_append_string(out, member->name);
    append_string(out, ":");
    json_append_value(out, member, member_value(field, value, member));
    append_string(out, ",");
}

void json_append_value(struct buffer *out, const struct field *field, const struct value *value)
{
    struct value scratch;

    switch (field ? field->kind : FIELD_STRUCT) {
    case FIELD_INTEGER:
        if (field->labels)
            append_enumeration(out, field, value->integer);
        else
            append_decimal(out, value->integer, field->is_signed);
        break;
    case FIELD_REAL:
        append_real(out, value->real, field->bits == 32);
        break;
    case FIELD_TEXT:
        json_append_text(out, value->text, value->length);
        break;
    case FIELD_ARRAY:
        append_string(out, "[");
        for (uint64_t i = 0; i < value->length; i++) {
            json_append_value(out, field->members, element_value(field, value, i, &scratch));
            append_string(out, ",");
        }
        json_close(out, "]");
        break;
    case FIELD_STRUCT:
        append_string(out, "{");
        for (size_t i = 0; field && i < field->member_count; i++)
            append_member(out, field, value, &field->members[i]);
        json_close(out, "}");
        break;
    case FIELD_VARIANT:
        if (field->is_optional) {
            if (value->integer)
                append_string(out, "null");
            else
                json_append_value(out, field->members, member_value(field, value, field->members));
            break;
        }
        append_string(out, "{");
        append_member(out, field, value, &field->members[value->integer]);
        json_close(out, "}");
        break;
    }
}

void json_append_payload(struct buffer *out, const struct ctf_event *event)
{
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];

    json_append_value(out, payload, payload ? event_value(event, payload) : NULL);
}

bool context_is_shown(const struct event_class *class, enum scope scope, const struct field *field)
{
    if (scope == SCOPE_PACKET_CONTEXT && field->is_internal)
        return false;
    while (++scope < SCOPE_PAYLOAD) {
        if (field_member(class->scopes[scope], field->name))
            return false;
    }
    return true;
}

void json_append_context(struct buffer *out, const struct ctf_event *event)
{
    append_string(out, "{");
    for (enum scope i = 0; i < SCOPE_PAYLOAD; i++) {
        const struct field *scope = event->class->scopes[i];

        for (size_t j = 0; scope && j < scope->member_count; j++) {
            if (context_is_shown(event->class, i, &scope->members[j]))
                append_member(out, scope, event_value(event, scope), &scope->members[j]);
        }
    }
    json_close(out, "}");
}

static void append_name(struct buffer *out, const char *key, const char *name)
{
    if (!name)
        return;
    append_string(out, key);
    json_append_string(out, name);
}

void json_append_event(struct buffer *out, const struct ctf_event *event,
                       struct emitter_names names)
{
    const struct event_class *class = event->class;

    append_string(out, "{\"time\":");
    if (class->has_time)
        append_decimal(out, event->time, true);
    else
        append_string(out, "null");
    append_string(out, ",\"host\":");
    json_append_string(out, trace_env_text(class->trace, "hostname") ?: "");
    append_string(out, ",\"event\":");
    json_append_string(out, class->name);
    append_string(out, ",\"context\":");
    json_append_context(out, event);
    append_string(out, ",\"fields\":");
    json_append_payload(out, event);
    append_name(out, ",\"process\":", names.process);
    append_name(out, ",\"thread\":", names.thread);
    append_string(out, "}\n");
}
