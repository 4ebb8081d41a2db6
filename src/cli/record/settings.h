/* What `record`'s options ask for, as a session. */
#pragma once

#include "cli/command.h"
#include "config/config.h"

extern const struct command_option record_options[];

/* The first channel holds the program's events. The output is left for the caller to set. */
MUST_CHECK struct error *record_settings(const struct arguments *arguments,
                                         struct session_config **config);
