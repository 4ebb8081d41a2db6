/* The operands and options with which `view`, `report` and `export` choose traces and events. */
#pragma once

#include "analysis/selection/event_choice.h"
#include "analysis/spans/event_pairs.h"
#include "cli/command.h"

/* Rows for a command's table of options. */
/* clang-format off */
#define SELECTION_OPTIONS                                                                          \
    {"event", 0, "PATTERN", .completion = COMPLETE_EVENT,                                          \
     .help = "Only events, spans or calls so named; * matches anything, commas separate"},         \
    {"filter", 0, "EXPRESSION", .help = "Only events, spans or calls that pass this"},             \
    {"begin", 0, "TIME", .help = "Only events at or after this time"},                             \
    {"end", 0, "TIME", .help = "Only events at or before this time"}
#define PAIR_OPTION                                                                                \
    {"pair", 0, "BEGIN,END[,FIELD]", .completion = COMPLETE_EVENT,                                 \
     .help = "Make spans from the event BEGIN to the event END that has the same FIELD"}
/* clang-format on */

MUST_CHECK struct error *read_event_choice(const struct arguments *arguments,
                                           struct event_choice **choice);
MUST_CHECK struct error *read_event_pairs(const struct arguments *arguments, event_pairs *pairs);
MUST_CHECK struct error *read_time_range(const struct arguments *arguments,
                                         const string_vector *paths,
                                         struct reader_options *options);
/* Both of those, and a reader. The command may set `follow` and the callbacks in `options`. */
MUST_CHECK struct error *open_selection(const struct arguments *arguments,
                                        const string_vector *paths, struct reader_options options,
                                        struct reader **reader, struct event_choice **choice);

/* Whether one of the paths is a URL, which only a reader that follows can open. */
bool names_live_session(const string_vector *paths);
/* Warns of each session that is recording below these paths, as its buffers hold more events. */
void warn_of_unfinished_traces(const string_vector *paths);
