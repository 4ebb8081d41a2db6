#include "cli/general_options.h"

#include <strings.h>

const struct command_option general_options[] = {
    {"mi", 'm', "xml", .help = "Print the result as LTTng's machine interface does"},
    {"json", .help = JSON_HELP},
    {"quiet", 'q', .help = "Print only errors"},
    {"verbose", 'v', .help = "Say which daemon answers"},
    {"no-sessiond", 'n', .help = "Fail rather than start the daemon"},
    {"sessiond-path", 0, "PATH", "Start the daemon with this program", .completion = COMPLETE_PATH},
    {"group", 'g', "GROUP", .help = "If root starts the daemon, admit this group to it"},
    {"relayd-path", 0, "PATH", "Start a live session's relay with this program",
     .completion = COMPLETE_PATH},
    {"list-commands", .help = "Print the name of each command"},
    {"list-options", .help = "Print the names of these options"},
    {"version", 'V', .help = "Print the version"},
    {0},
};

struct general general;

struct error *general_apply(const struct arguments *arguments)
{
    const char *interface = option_value(arguments, "mi");

    TRY(options_exclusive(arguments, "mi", "json", NULL));
    if (interface && strcasecmp(interface, "xml") != 0)
        return error_remedy(error_new("--mi cannot be \"%s\"", interface),
                            "Give --mi=xml, or --json.");
    if (interface || option_given(arguments, "json"))
        general.format = interface ? FORMAT_XML : FORMAT_JSON;
    general.quiet = option_given(arguments, "quiet");
    general.verbose = option_given(arguments, "verbose");
    general.no_daemon_start = option_given(arguments, "no-sessiond");
    general.daemon_path = option_value(arguments, "sessiond-path") ?: getenv("LTTNG_SESSIOND_PATH");
    general.relay_path = option_value(arguments, "relayd-path");
    general.group = option_value(arguments, "group");
    return NULL;
}
