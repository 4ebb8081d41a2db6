/* The options of the daemon or the relay, from its files, its environment and its command line. */
#pragma once

#include "base/vector.h"
#include "cli/command.h"

extern const struct command relay_command;

struct settings {
    const struct command *command;
    const char *section;        /* of the files */
    struct arguments arguments; /* where an option comes twice, the last one counts */
    string_vector values;       /* those that were read from files */
};

/* Each of these overrides those that were called before it. */

/* Sets the option to the variable's value, if that is not empty. */
MUST_CHECK struct error *settings_add_variable(struct settings *settings, const char *variable,
                                               const char *option);
/* /etc/lttng/lttng.conf and the user's. LTTng reads them too, so a line for it only gets a warning.
 */
MUST_CHECK struct error *settings_add_usual_files(struct settings *settings);
void settings_withdraw(struct settings *settings, const char *option);
/* The file that --config names, then the command line. */
MUST_CHECK struct error *settings_add_typed(struct settings *settings,
                                            const struct arguments *typed);

void settings_free(struct settings *settings);
