/*
 * The events of the page's table, in bounded memory. When it is full, the commonest kinds keep
 * only every second event, and so on. Rare kinds, which people search for, stay whole.
 */
#pragma once

#include "analysis/analysis.h"

struct sample {
    int64_t time;
    const struct traced_thread *thread;
    const struct activity *event;
    uint64_t ordinal; /* among the events of its name */
    char *fields;     /* a JSON string */
};

struct sampling {
    uint64_t seen, kept;
    uint64_t mask; /* an event is kept if its ordinal has none of these bits */
};

struct samples {
    VECTOR(struct sample) all;
    VECTOR(struct sampling) by_event; /* indexed by activity */
    size_t size;                      /* at most, in the page */
    bool is_full;
};

/* Counts an event, and tells whether to add it. */
bool samples_want(struct samples *samples, const struct activity *event);
/* Takes ownership of `sample.fields`, and sets the ordinal. */
void samples_add(struct samples *samples, struct sample sample);
void samples_free(struct samples *samples);
