/* `sillage compress` and `sillage decompress`. */
#include "base/starts_with.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/result.h"
#include "config/destination.h"
#include "ctf/folder_names.h"
#include "ctf/reader/markers.h"
#include "daemon/client/client.h"
#include "session/conversion.h"
#include "session/locate.h"
#include "stream/relay/note.h"

#define OR_COPY "add --output=FOLDER for a copy of what it has so far."

/* The part of a path below a folder, or NULL. */
static const char *part_below(const char *path, const char *folder)
{
    const char *rest = starts_with(path, folder) ? path + strlen(folder) : NULL;

    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

static bool is_unfinished_part(const char *path, const char *output)
{
    const char *rest = output ? part_below(path, output) : NULL;

    return rest && !starts_with(rest, "/" CTF_ARCHIVES_FOLDER "/");
}

static bool is_being_recorded(const char *path)
{
    warning_vector warnings = {0};
    const bool is_running = markers_check_enclosing_recording(path, &warnings);

    VECTOR_FOR_EACH(warning, &warnings)
        error_free(*warning);
    VECTOR_FREE(&warnings);
    return is_running;
}

/* A writer whose file is replaced could add nothing more to it. */
static struct error *check_idle(void *sessions, const char *folder)
{
    AUTO_FREE char *path = realpath(folder, NULL);
    AUTO_STRINGS string_vector received = {0};

    if (!path)
        return error_system(errno, "Cannot find %s", folder);
    if (is_being_recorded(path))
        return error_remedy(error_new("%s is still being recorded", folder),
                            "Wait until `record` has ended, or " OR_COPY);
    VECTOR_FOR_EACH(session, &((const struct reply *)sessions)->sessions) {
        if (is_unfinished_part(path, session->trace))
            return error_remedy(
                error_new("Session %s may still write to %s", session->config->name, folder),
                "Destroy the session, or rotate it and name its archive, or " OR_COPY);
    }
    relay_notes_list_folders(path, &received);
    VECTOR_FOR_EACH(output, &received) {
        if (is_unfinished_part(path, *output))
            return error_remedy(error_new("A relay may still write to %s", folder),
                                "Destroy its session, or name an archive of it, or " OR_COPY);
    }
    return NULL;
}

static struct error *convert_all_in_place(struct trace_conversion *conversion,
                                          const string_vector *paths)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO_REPLY struct reply reply = {0};

    error_free(client_connect(NULL, &client));
    if (client)
        TRY(client_request(client, &(struct request){.kind = REQUEST_LIST_SESSIONS}, &reply));
    conversion->check_idle = check_idle;
    conversion->context = &reply;

    struct error *error = NULL;
    VECTOR_FOR_EACH(path, paths)
        error = error ?: convert_in_place(conversion, *path);
    conversion->context = NULL;
    return error;
}

static struct error *convert(struct arguments *arguments, bool compresses)
{
    const char *output = option_value(arguments, "output");
    struct trace_conversion conversion = {.compresses = compresses};
    AUTO_STRINGS string_vector paths = {0};
    AUTO_FREE char *copy = NULL;

    if (output && arguments->operand_count > 1)
        return error_remedy(error_new("--output takes the copy of one trace"),
                            "Name the folder that holds them all, or copy one at a time.");
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    if (output)
        TRY(absolute_path(output, &copy));
    TRY(output ? convert_to_copy(&conversion, paths.items[0], copy)
               : convert_all_in_place(&conversion, &paths));
    if (option_given(arguments, "quiet"))
        return NULL;
    if (conversion.files)
        say("%s %s to %s.", compresses ? "Compressed" : "Decompressed",
            show_size(conversion.bytes_before).text, show_size(conversion.bytes_after).text);
    else
        say("No stream needed %s.", compresses ? "compressing" : "decompressing");
    for (size_t index = 0; index < paths.count; index++)
        say("Trace: %s", output ?: paths.items[index]);
    return NULL;
}

static struct error *run_compress(struct arguments *arguments)
{
    return convert(arguments, true);
}

static struct error *run_decompress(struct arguments *arguments)
{
    return convert(arguments, false);
}

static const struct command_option options[] = {
    {"output", 'o', "FOLDER", "Make a copy here, and leave the trace as it is",
     .completion = COMPLETE_PATH},
    {"quiet", 'q', .help = "Print only problems"},
    {0},
};

const struct command compress_command = {
    .name = "compress",
    .synopsis = "[-o FOLDER] [SESSION | PATH]...",
    .summary = "Compress a trace, as `record --compress` would have",
    .description = "Compresses every CTF trace at or below each path, in place. Sillage's commands "
                   "read the result directly, and `decompress` gives back the same bytes. Nothing "
                   "is lost if it is stopped or the disk fills. With no operand, it takes the "
                   "latest recording or session.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_compress,
};

const struct command decompress_command = {
    .name = "decompress",
    .synopsis = "[-o FOLDER] [SESSION | PATH]...",
    .summary = "Turn a compressed trace into plain CTF, for other viewers",
    .description = "Makes every trace at or below each path plain, in place, so that babeltrace2 "
                   "and Trace Compass can read it. Nothing is lost if it is stopped or the disk "
                   "fills. With no operand, it takes the latest recording or session.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_decompress,
};
