#include "cli/commands/load.h"
#include "base/prefix.h"
#include "cli/session/current.h"
#include "cli/session/saved_triggers.h"
#include "config/destination.h"
#include "daemon/client/child.h"
#include "daemon/protocol/frame.h"
#include "session/locate.h"

#include <dirent.h>
#include <sys/stat.h>
#include <time.h>

static int is_session_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix && entry->d_name[0] != '.' && strcmp(suffix, SESSION_FILE_SUFFIX) == 0;
}

static struct error *find_files(const char *path, string_vector *files)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_session_file, alphasort);

    if (count < 0 && errno != ENOTDIR)
        return error_system(errno, "Cannot read %s", path);
    if (count < 0) {
        *VECTOR_ADD(files) = copy_string(path);
        return NULL;
    }
    for (int i = 0; i < count; i++) {
        *VECTOR_ADD(files) = format_string("%s/%s", path, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return NULL;
}

static struct error *read_files(const string_vector *files, saved_vector *sessions)
{
    AUTO_FREE char **command = allocate(files->count + 2, sizeof *command);
    AUTO_FREE char *program = NULL;
    AUTO_BUFFER struct buffer output = {0};

    if (!files->count)
        return NULL;
    TRY(prefix_path(PRIVATE_DIRECTORY "/sillage-read-sessions", &program));
    command[0] = program;
    memcpy(command + 1, files->items, files->count * sizeof *command);
    TRY(spawn_and_gather(command, -1, &output));
    return frame_read_body(output.data ?: "", output.size, &saved_vector_shape, sessions);
}

/* A file that can't be read stops the load of one session only if it has that session's name. */
static struct error *read_files_for(const char *name, const string_vector *files,
                                    saved_vector *sessions)
{
    struct error *error = read_files(files, sessions);

    if (!error || !name || files->count == 1)
        return error;
    error_free(error);

    AUTO_FREE char *own_file = format_string("%s" SESSION_FILE_SUFFIX, name);

    VECTOR_FOR_EACH(file, files) {
        saved_vector some = {0};

        error = read_files(&(string_vector){file, 1, 1}, &some);
        VECTOR_FOR_EACH(session, &some)
            *VECTOR_ADD(sessions) = *session;
        VECTOR_FREE(&some);
        if (error && strcmp(basename(*file), own_file) == 0)
            return error;
        error_warn(error);
    }
    return NULL;
}

/* Keeps the first session of each name or, if `wanted` is not NULL, of that name alone. */
static void select_sessions(saved_vector *sessions, const char *wanted)
{
    for (size_t i = sessions->count; i--;) {
        const char *name = sessions->items[i].config->name;
        bool keep = !wanted || strcmp(name, wanted) == 0;

        for (size_t earlier = 0; keep && earlier < i; earlier++) {
            keep = strcmp(sessions->items[earlier].config->name, name) != 0;
            if (!keep)
                error_warn(error_new("Session %s is saved twice, and only the first counts", name));
        }
        if (!keep) {
            session_config_free(sessions->items[i].config);
            trigger_vector_free(&sessions->items[i].triggers);
            VECTOR_REMOVE(sessions, i);
        }
    }
}

/* Finds every refusal that can be known beforehand, and the sessions that would be replaced. */
static struct error *check_all(const saved_vector *sessions, bool force, string_vector *replaced)
{
    VECTOR_FOR_EACH(session, sessions) {
        const char *name = session->config->name;

        TRY(error_prefix(
            ask_daemon(&(struct request){REQUEST_CHECK, .config = session->config}, NULL),
            "Session %s", name));

        AUTO(error_free) struct error *absence = ask_about(REQUEST_GET, name, NULL);

        if (absence && absence->code != REFUSED_NO_SESSION)
            return TAKE(absence);
        if (!absence && !force)
            return error_remedy(error_new("Session name already exists: %s", name),
                                "Give --force to replace it, or --override-name.");
        if (!absence)
            *VECTOR_ADD(replaced) = copy_string(name);
    }
    return NULL;
}

static struct error *create_all(const saved_vector *sessions, string_vector *created)
{
    VECTOR_FOR_EACH(session, sessions) {
        struct session_config *config = session->config;
        AUTO_REPLY struct reply reply = {0};

        config->created = time(NULL);
        config->imitates_lttng = general.as_lttng;
        TRY(error_prefix(ask_daemon(&(struct request){REQUEST_CREATE, .config = config}, &reply),
                         "Session %s", config->name));
        *VECTOR_ADD(created) = copy_string(config->name);
        if (session->started && (config->channels.count || config->maps.count)) {
            reply_clear(&reply);
            TRY(error_prefix(ask_about(REQUEST_START, config->name, &reply), "Session %s",
                             config->name));
        }
        warn_of_problems(&reply.report);
    }
    return NULL;
}

static struct error *destroy_all(const string_vector *names)
{
    VECTOR_FOR_EACH(name, names)
        TRY(ask_about(REQUEST_DESTROY, *name, NULL));
    return NULL;
}

/* Triggers come first: one may be refused, and a session that starts must find its maps fed. */
static struct error *load(const saved_vector *sessions, trigger_vector *triggers, bool force)
{
    AUTO_STRINGS string_vector replaced = {0}, created = {0};

    TRY(check_all(sessions, force, &replaced));

    struct error *error = add_saved_triggers(triggers) ?: destroy_all(&replaced) ?: create_all(sessions, &created);

    if (error) {
        VECTOR_FOR_EACH(name, &created)
            error_warn(ask_about(REQUEST_DESTROY, *name, NULL));
        remove_triggers(triggers);
        return error;
    }
    VECTOR_FOR_EACH(session, sessions) {
        AUTO_REPLY struct reply reply = {0};

        remember_destination(session->config->name, session->config->output);
        error_free(ask_about(REQUEST_GET, session->config->name, &reply));
        tell_of_subfolder(&reply.session);
    }
    return NULL;
}

/* Sessions are loaded unasked only from a folder of the daemon's own user. */
static struct error *find_usual_files(bool automatic, string_vector *files)
{
    AUTO_FREE char *own = lttng_home_path(automatic ? "sessions/auto" : "sessions");
    const char *folders[] = {own,
                             automatic ? SYSTEM_SESSION_FOLDER "/auto" : SYSTEM_SESSION_FOLDER};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct stat status;

        if (stat(folders[i], &status) == 0 && (!automatic || status.st_uid == geteuid()))
            TRY(find_files(folders[i], files));
    }
    return NULL;
}

struct error *load_at_start(const char *path)
{
    AUTO_STRINGS string_vector files = {0};
    AUTO_SAVED saved_vector sessions = {0};
    AUTO_TRIGGERS trigger_vector triggers = {0};

    TRY(path ? find_files(path, &files) : find_usual_files(true, &files));
    TRY(read_files(&files, &sessions));
    take_saved_triggers(&sessions, NULL, &triggers);
    select_sessions(&sessions, NULL);
    return load(&sessions, &triggers, false);
}

static struct error * override(const struct arguments *arguments, struct session_config *config)
{
    const char *name = option_value(arguments, "override-name");
    const char *url = option_value(arguments, "override-url");
    AUTO_FREE char *destination = NULL;

    if (name) {
        free(config->name);
        config->name = copy_string(name);
    }
    if (!url)
        return NULL;
    TRY(destination_parse(url, &destination));
    if (config->mode == SESSION_LIVE && !destination_is_remote(destination))
        return error_remedy(error_new("Session %s is live, so it needs a relay", config->name),
                            "Give --override-url=net://HOST.");

    /* LTTng lists such a folder with a slash after it. */
    AUTO_FREE char *shown = format_string(
        "%s%s", destination,
        general.as_lttng && !destination_is_remote(destination) && destination[1] ? "/" : "");
    return config_set_destination(config, shown);
}

static void announce(const struct arguments *arguments)
{
    const char *name = arguments->operands[0], *path = option_value(arguments, "input-path");
    const char *new_name = option_value(arguments, "override-name");
    const char *url = option_value(arguments, "override-url");
    struct element *loaded = add_object(result(), "load");

    if (name)
        say("Session %s has been loaded successfully", name);
    else
        say("All sessions have been loaded successfully");
    add_text(add_object(loaded, "session"), "name", name ?: "*");
    if (path)
        add_text(loaded, "path", path);

    struct element *overrides = add_object(loaded, "overrides");

    if (new_name) {
        say("Session name overridden with %s", new_name);
        add_text(overrides, "name", new_name);
    }
    if (url) {
        say("Session output url overridden with %s", url);
        add_text(overrides, "url", url);
    }
}

static struct error *run_load(struct arguments *arguments)
{
    const char *name = arguments->operands[0], *path = option_value(arguments, "input-path");
    AUTO_STRINGS string_vector files = {0};
    AUTO_SAVED saved_vector sessions = {0};
    AUTO_TRIGGERS trigger_vector triggers = {0};

    if (name && option_given(arguments, "all"))
        return error_new("Give a session's name or --all, not both");
    if (!name && option_given(arguments, "override-name"))
        return error_new("--override-name needs the name of the one session to load");
    TRY(path ? find_files(path, &files) : find_usual_files(false, &files));
    TRY(read_files_for(name, &files, &sessions));
    if (!option_given(arguments, "no-triggers"))
        take_saved_triggers(&sessions, name, &triggers);
    select_sessions(&sessions, name);
    if (!sessions.count) {
        AUTO(error_free)
        struct error *none =
            error_remedy(error_new("Session file not found%s%s", name ? " for " : "", name ?: ""),
                         "Give --input-path a file, or a folder of " SESSION_FILE_SUFFIX " files.");

        if (name)
            return TAKE(none);
        warn(none);
    }
    if (sessions.count > 1 && option_given(arguments, "override-url"))
        return error_new("--override-url would send %zu sessions to one place", sessions.count);
    VECTOR_FOR_EACH(session, &sessions)
        TRY(override(arguments, session->config));
    TRY(load(&sessions, &triggers, option_given(arguments, "force")));
    announce(arguments);
    return NULL;
}

static const struct command_option options[] = {
    {"all", 'a', .help = "Every session that is found (the default)"},
    {"force", 'f', .help = "Destroy sessions of the same names first"},
    {"input-path", 'i', "PATH", "Read this file, or this folder's .lttng files",
     .completion = COMPLETE_PATH},
    {"no-triggers", .help = "Leave out the triggers that the files have"},
    {"override-name", 0, "NAME", .help = "Give the session this name"},
    {"override-url", 0, "URL", .help = "Send its trace here"},
    {0},
};

const struct command load_command = {
    .name = "load",
    .synopsis = "[--force] [--input-path=PATH] [SESSION | --all]",
    .summary = "Create sessions from saved files",
    .description = "Reads the files that Sillage or LTTng saved, from ~/.lttng/sessions and "
                   "/etc/lttng/sessions unless you name a place. A session that was recording "
                   "when it was saved is started.",
    .options = options,
    .most_operands = 1,
    .has_result = true,
    .run = run_load,
};
