#include "base/prefix.h"
#include "cli/result.h"
#include "config/destination.h"
#include "session/conversion.h"
#include "session/engine/engine.h"
#include "session/store/store.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

static struct error *view(const char *viewer, char *trace)
{
    AUTO_FREE char *own = NULL;
    int status = 0;
    pid_t child;

    TRY(prefix_path("bin/sillage", &own));

    char *const *command =
        viewer ? (char *[]){(char *)viewer, trace, NULL} : (char *[]){own, "view", trace, NULL};
    int number = posix_spawnp(&child, command[0], NULL, NULL, command, environ);

    if (number)
        return error_system(number, "Cannot run %s", command[0]);
    waitpid(child, &status, 0);
    return status ? error_new("%s failed", command[0]) : NULL;
}

static struct error *run_crash(struct arguments *arguments)
{
    const char *extract = option_value(arguments, "extract");
    AUTO_FREE char *buffers = NULL, *trace = NULL;

    if (option_given(arguments, "version"))
        return version_command.run(arguments);
    if (!arguments->operand_count)
        return error_new("Missing the folder that the session had as --shm-path");
    TRY(options_exclusive(arguments, "extract", "viewer", NULL));
    TRY(absolute_path(arguments->operands[0], &buffers));
    if (extract)
        TRY(absolute_path(extract, &trace));
    else if (!mkdtemp(trace = format_string("%s/sillage-crash-XXXXXX", getenv("TMPDIR") ?: "/tmp")))
        return error_system(errno, "Cannot make %s", trace);
    if (option_given(arguments, "verbose"))
        fprintf(stderr, "Writing the trace in %s\n", trace);

    struct error *error = engine_salvage(buffers, trace);

    if (extract)
        return error;
    if (!error && option_given(arguments, "viewer"))
        error = convert_in_place(&(struct trace_conversion){.compresses = false}, trace);
    if (!error)
        error = view(option_value(arguments, "viewer"), trace);
    error_warn(remove_tree(trace));
    return error;
}

static const struct command_option options[] = {
    {"extract", 'x', "FOLDER", "Write the trace here, and show nothing",
     .completion = COMPLETE_PATH},
    {"viewer", 'e', "PROGRAM", "Show the trace with this program", .completion = COMPLETE_PROGRAM},
    {"verbose", 'v', .help = "Say where the trace is written"},
    {"version", 'V', .help = "Print the version"},
    {0},
};

const struct command crash_command = {
    .name = "crash",
    .synopsis = "[--extract=FOLDER | --viewer=PROGRAM] SHM_PATH",
    .summary = "Recover the events that a crash left in --shm-path buffers",
    .description = "Reads the buffer files of a session that was created with --shm-path, even "
                   "after a restart of the machine if they were on persistent memory. It is also "
                   "installed as lttng-crash.",
    .options = options,
    .most_operands = 1,
    .operand_completion = COMPLETE_PATH,
    .run = run_crash,
};
