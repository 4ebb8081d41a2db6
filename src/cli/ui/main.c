/* The program behind `sillage ui`, which is apart so that no other command loads its libraries. */
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/page/server/site.h"

#include <signal.h>

extern const struct command ui_command;

/* So that a trace has one index, by whichever path it is named. */
static void resolve(string_vector *paths)
{
    VECTOR_FOR_EACH(path, paths) {
        char *resolved = realpath(*path, NULL);

        if (resolved) {
            free(*path);
            *path = resolved;
        }
    }
}

static struct error *run(int argc, char **argv, struct arguments *arguments)
{
    AUTO_STRINGS string_vector paths = {0};
    AUTO_EVENT_PAIRS event_pairs pairs = {0};
    __attribute__((cleanup(site_free))) struct site site = {
        .request.analysis = {.paths = &paths, .pairs = &pairs}};
    uint64_t port = 0;

    TRY(arguments_parse(&ui_command, argc, argv, arguments, &(bool){0}));
    TRY(options_exclusive(arguments, "port", "index-only", NULL));
    TRY(option_count(arguments, "port", &port));
    if (port > UINT16_MAX)
        return error_new("--port takes a number up to %d", UINT16_MAX);
    TRY(read_event_pairs(arguments, &pairs));
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    warn_of_unfinished_traces(&paths);
    resolve(&paths);
    TRY(site_open(&site));
    if (!option_given(arguments, "index-only"))
        return site_serve(&site, port);
    if (!site.cache_path)
        return error_new("The index could not be kept");
    puts(site.cache_path);
    return NULL;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};

    /* If it was started with this ignored, it could not learn how its children ended. */
    signal(SIGCHLD, SIG_DFL);

    AUTO(error_free) struct error *error = run(argc, argv, &arguments);

    if (error)
        error_print(error, "Error");
    arguments_free(&arguments);
    return error != NULL;
}
