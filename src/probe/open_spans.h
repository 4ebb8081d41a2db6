/*
 * Remembers when each span began that a map times. A scope is known by its variable, and any other
 * span by its fields that are ids, or with none of those by its thread. It is all in the process's
 * own memory, takes no lock, and is safe in a signal handler.
 */
#pragma once

#include "probe/emitted_event.h"

struct open_span_note {
    uint64_t begin;
    struct map_key *key; /* NULL if the span is not counted */
};

/* `name` stands for the span's name, and for whoever times it. */
void open_spans_begin(uint64_t name, const struct emitted_event *event, struct open_span_note note);
/* False if its beginning was not seen, was forgotten, or can't be told from another's. */
bool open_spans_end(uint64_t name, const struct emitted_event *event, struct open_span_note *note);
