/* The events that `view`, `export` and `report` are asked for: which traces, times, names and
 * values. */
#pragma once

#include "cli/command.h"
#include "ctf/reader/reader.h"

/* Rows for a command's table of options. */
#define SELECTION_OPTIONS                                                                 \
    {.name = "event",                                                                     \
     .value = "PATTERN",                                                                  \
     .help = "Only events, spans or calls so named; * matches anything, commas separate", \
     .completion = COMPLETE_EVENT},                                                       \
        {.name = "filter",                                                                \
         .value = "EXPRESSION",                                                           \
         .help = "Only events, spans or calls that pass this"},                           \
        {.name = "begin", .value = "TIME", .help = "Only events at or after this time"},  \
    {                                                                                     \
        .name = "end", .value = "TIME", .help = "Only events at or before this time"      \
    }

/* Sets the range of `options` from --begin and --end. */
MUST_CHECK struct error *selection_range(const struct arguments *arguments,
                                         const string_vector *paths,
                                         struct reader_options *options);

struct selection;

/* The command may set `follow` and the callbacks in `options`. */
MUST_CHECK struct error *selection_open(const struct arguments *arguments,
                                        const string_vector *paths, struct reader_options options,
                                        struct selection **selection);
void selection_close(struct selection *selection);
DEFINE_CLEANUP(struct selection *, selection_close)

/* As reader_next and reader_take_error. */
const struct ctf_event *selection_next(struct selection *selection);
MUST_CHECK struct error *selection_take_error(struct selection *selection);

const struct reader *selection_reader(const struct selection *selection);
/* False if no event of the class can be selected. */
bool selection_admits(struct selection *selection, const struct event_class *class);

/* Whether one of the paths is a URL, which only a selection that follows can open. */
bool names_live_session(const string_vector *paths);
