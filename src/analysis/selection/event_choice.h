/*
 * What --event and --filter keep. A pattern may name an event, or a span, a function or a system
 * call as the report does. The filter keeps or drops both halves of each of those together.
 */
#pragma once

#include "ctf/reader/reader.h"

struct event_choice;

/* Gives NULL with no pattern and no filter. The other functions take that as keeping everything. */
MUST_CHECK struct error *event_choice_new(const string_vector *patterns, const char *filter,
                                          struct event_choice **choice);
/*
 * For a stored trace: warns of names that it lacks, and reads it once if ends may decide what is
 * kept. Without this, as when a trace is followed, an end that passes the filter may be kept alone.
 */
MUST_CHECK struct error *event_choice_prepare(struct event_choice *choice,
                                              const string_vector *paths);
/* Also warns of the patterns that turned out to name no function. */
void event_choice_free(struct event_choice *choice);
DEFINE_CLEANUP(struct event_choice *, event_choice_free)

/* Give it every event of one reader, in order. */
bool event_choice_admits(struct event_choice *choice, const struct ctf_event *event);
/* False if no event of the class can be kept. */
bool event_choice_may_admit(struct event_choice *choice, const struct event_class *class);

/* As reader_next(), but only the events that are kept. */
static inline const struct ctf_event *event_choice_next(struct event_choice *choice,
                                                        struct reader *reader)
{
    for (const struct ctf_event *event; (event = reader_next(reader));) {
        if (!choice || event_choice_admits(choice, event))
            return event;
    }
    return NULL;
}
