/* Events as JSON with no white space. Like those of append.h, these leave no NUL after it. */
#pragma once

#include "base/buffer.h"
#include "ctf/reader/reader.h"

/* Bytes that are not UTF-8 become U+FFFD. */
void json_append_text(struct buffer *out, const char *text, size_t length);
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
/* The trace's `hostname`, or "". */
const char *trace_host(const struct opened_trace *trace);
