/* Events as one table (RFC 4180), with a column for each name of a context or a field. */
#pragma once

#include "views/text/json.h"

struct csv;

/* `for_terminal` escapes control characters. `with_names` adds two last columns. */
struct csv *csv_new(bool for_terminal, bool with_names);
void csv_free(struct csv *csv);
DEFINE_CLEANUP(struct csv *, csv_free)

/* Call it for every class whose events will be appended, and then append the header. */
MUST_CHECK struct error *csv_add_class(struct csv *csv, const struct event_class *class);
void csv_append_header(struct csv *csv, struct buffer *out);
void csv_append_event(struct csv *csv, struct buffer *out, const struct ctf_event *event,
                      struct emitter_names names);

/* One cell, quoted, and so that no spreadsheet runs it. */
void csv_append_text(struct buffer *out, const char *text, size_t length, bool for_terminal);
