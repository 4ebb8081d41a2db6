/*
 * Some events of a trace, in bounded memory. When it is full, the commonest kinds lose half of
 * theirs, chosen by lot so that no pattern in the events decides which. Rare kinds, which people
 * search for, stay whole.
 */
#pragma once

#include "analysis/analysis.h"

struct logged_event {
    uint64_t lot;
    const struct activity *kind;
    char *text;
};

struct logged_kind {
    uint64_t seen, kept;
    unsigned halvings;
};

struct event_log {
    size_t size, most_size; /* of the texts */
    VECTOR(struct logged_event) events;
    VECTOR(struct logged_kind) kinds; /* by the index of the activity */
    uint64_t draws;
    bool is_full;
};

/* The lower a lot, the longer its event is kept. Equal ties draw equal lots, unless they are 0. */
uint64_t event_log_draw(struct event_log *log, uint64_t tie);
/* Counts an event, and tells whether to add it. */
bool event_log_wants(struct event_log *log, const struct activity *kind, uint64_t lot);
/* Takes ownership of the text. */
void event_log_add(struct event_log *log, struct logged_event event);
void event_log_free(struct event_log *log);
