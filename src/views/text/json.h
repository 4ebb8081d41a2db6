/*
 * Writes JSON straight into a buffer, for output that grows with a trace's events. A json-c tree
 * would allocate for each value, which takes many times as long as reading the event. Like those
 * of append.h, these functions leave no NUL after their text, apart from json_close().
 */
#pragma once

#include "base/buffer.h"
#include "ctf/reader/reader.h"

/* Bytes that are not UTF-8 become U+FFFD. */
void json_append_text(struct buffer *out, const char *text, size_t length);
void json_append_string(struct buffer *out, const char *text);
/* Each item of a list is followed by a comma, and this puts `closer` in the place of the last. */
void json_close(struct buffer *out, const char *closer);
/* A NULL field is an empty object. A number that is not finite is a string. */
void json_append_value(struct buffer *out, const struct field *field, const struct value *value);
/* The payload as one object, and the three contexts as one. */
void json_append_payload(struct buffer *out, const struct ctf_event *event);
void json_append_context(struct buffer *out, const struct ctf_event *event);
/* Of whoever emitted an event. Either is NULL if it is not known. */
struct emitter_names {
    const char *process, *thread;
};

/* One line of `export --format jsonl`. */
void json_append_event(struct buffer *out, const struct ctf_event *event,
                       struct emitter_names names);

/* Whether a member of a context is the user's, and not hidden by a nearer one of its name. */
bool context_is_shown(const struct event_class *class, enum scope scope, const struct field *field);
