#include "cli/commands/load.h"
#include "cli/session/current.h"
#include "cli/session/saved_triggers.h"
#include "config/destination.h"
#include "session/locate.h"
#include "session/store/store.h"

#include <stdio.h>

/* Every file is written beside its place first, so that a failure replaces none. */
struct drafts {
    string_vector paths, places;
};

static void drafts_free(struct drafts *drafts)
{
    VECTOR_FOR_EACH(path, &drafts->paths)
        unlink(*path);
    string_vector_free(&drafts->paths);
    string_vector_free(&drafts->places);
}

static struct error *write_draft(const char *name, const trigger_vector *triggers,
                                 const char *folder, bool force, struct drafts *drafts)
{
    AUTO_REPLY struct reply reply = {0};
    AUTO_BUFFER struct buffer text = {0};
    char *place = format_string("%s/%s" SESSION_FILE_SUFFIX, folder, name);

    *VECTOR_ADD(&drafts->places) = place;
    TRY(ask_about(REQUEST_GET, name, &reply));
    TRY(saved_write(
        &(struct saved_session){reply.session.config, reply.session.active, .triggers = *triggers},
        &text));
    if (!force && access(place, F_OK) == 0)
        return error_remedy(REFUSE(REFUSED_FILE_EXISTS, "Session file already exists: %s", place),
                            "Give --force to replace it.");
    TRY(make_folders(folder, 0770));

    char *path = format_string("%s/.draft-%d-%zu", folder, getpid(), drafts->paths.count);
    FILE *file = fopen(path, "wxe");

    *VECTOR_ADD(&drafts->paths) = path;

    bool written =
        file && fputs(text.data, file) >= 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
    int number = errno;

    if (file)
        fclose(file);
    return written ? NULL : error_system(number, "Cannot write %s", place);
}

static struct error *save(const struct arguments *arguments, const char *folder)
{
    __attribute__((cleanup(drafts_free))) struct drafts drafts = {0};
    AUTO_STRINGS string_vector names = {0};
    AUTO_TRIGGERS trigger_vector triggers = {0};

    TRY(choose_sessions(arguments, option_given(arguments, "all") || !arguments->operand_count,
                        &names));
    if (!option_given(arguments, "no-triggers"))
        TRY(fetch_own_triggers(&triggers));
    VECTOR_FOR_EACH(name, &names)
        TRY(write_draft(*name, &triggers, folder, option_given(arguments, "force"), &drafts));
    for (size_t i = 0; i < names.count; i++)
        if (rename(drafts.paths.items[i], drafts.places.items[i]) != 0)
            return error_system(errno, "Cannot write %s", drafts.places.items[i]);
    return NULL;
}

static struct error *run_save(struct arguments *arguments)
{
    const char *given = option_value(arguments, "output-path"), *name = arguments->operands[0];
    AUTO_FREE char *usual = lttng_home_path("sessions"), *folder = NULL;

    TRY(destination_parse(given ?: usual, &folder));
    if (destination_is_remote(folder))
        return error_new("Sessions are saved in a folder, not at %s", folder);
    TRY(exit_with_code(arguments, save(arguments, folder)));
    if (name)
        say("Session %s saved successfully in %s.", name, folder);
    else
        say("All sessions have been saved successfully in %s.", folder);

    struct element *saved = add_object(result(), "save");

    add_text(add_object(saved, "session"), "name", name ?: "*");
    add_text(saved, "path", folder)->json_only = !given;
    return NULL;
}

static const struct command_option options[] = {
    {"all", 'a', .help = "Every session (the default)"},
    {"force", 'f', .help = "Replace files that exist"},
    {"no-triggers", .help = "Leave out your triggers, which LTTng before 2.16 cannot load"},
    {"output-path", 'o', "FOLDER", "Write here, not in ~/.lttng/sessions",
     .completion = COMPLETE_PATH},
    {0},
};

const struct command save_command = {
    .name = "save",
    .synopsis = "[--force] [--output-path=FOLDER] [SESSION | --all]",
    .summary = "Save sessions' settings to files",
    .description = "Writes SESSION.lttng, in LTTng's format, for `load`. Each file also has all "
                   "your triggers.",
    .options = options,
    TAKES_A_SESSION,
    .run = run_save,
};
