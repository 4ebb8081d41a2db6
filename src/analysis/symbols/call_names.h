/* Names the function of each entry and exit in a run of events, without a whole analysis. */
#pragma once

#include "analysis/activity.h"

struct call_names;

/* It reads nothing until the first call's event. Both arguments must outlast it. */
struct call_names *call_names_new(const string_vector *paths, const struct reader *reader);
void call_names_free(struct call_names *names);
DEFINE_CLEANUP(struct call_names *, call_names_free)

struct named_call {
    struct activity
        *function; /* NULL for any other event, and for an exit whose entry is unknown */
    bool has_ended;
    uint64_t duration; /* if it has ended */
};

/* The events must come in order. */
struct named_call call_names_take(struct call_names *names, const struct ctf_event *event);
/* Events were lost, so an exit may not belong to the latest entry. */
void call_names_forget(struct call_names *names);
/* Gives why a module has no names, once for each, or NULL. */
MUST_CHECK struct error *call_names_take_warning(struct call_names *names);
