/* The relay's options, gathered from its files, its environment and its command line. */
#pragma once

#include "base/vector.h"
#include "cli/command.h"

extern const struct command relay_command;

struct settings {
    struct arguments arguments; /* where an option comes twice, the last one counts */
    string_vector values;       /* those that were read from files */
};

/* `as_lttng` adds the files and variables that lttng-relayd reads. */
MUST_CHECK struct error *settings_gather(const struct arguments *typed, bool as_lttng,
                                         struct settings *settings);
void settings_free(struct settings *settings);
