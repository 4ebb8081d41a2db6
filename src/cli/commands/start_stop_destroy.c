/* `sillage start`, `stop`, `destroy` and `clear`, each of one session or of several. */
#include "cli/session/current.h"
#include "cli/session/listing_text.h"

static struct error *tell_active(const char *name, struct reply *reply, struct element *sessions,
                                 bool active)
{
    struct element *session = add_object(sessions, "session");

    add_text(session, "name", name);
    add_bool(session, "enabled", active);
    say("Tracing %s for session %s", active ? "started" : "stopped", name);
    if (active) {
        tell_of_subfolder(&reply->session);
        warn_of_problems(&reply->report);
    } else {
        tell_outcome(session, &reply->report, true);
    }
    return NULL;
}

static struct error *tell_started(const char *name, struct reply *reply, struct element *sessions)
{
    return tell_active(name, reply, sessions, true);
}

static struct error *tell_stopped(const char *name, struct reply *reply, struct element *sessions)
{
    return tell_active(name, reply, sessions, false);
}

static struct error *tell_destroyed(const char *name, struct reply *reply, struct element *sessions)
{
    forget_current_session(name);
    say("Session %s destroyed", name);
    tell_outcome(describe_session(sessions, &reply->session), &reply->report,
                 reply->session.active);
    TRY(TAKE(reply->undelivered));
    if (reply->path)
        say("Trace chunk archive for session %s is now readable at %s", name, reply->path);
    if (reply->session.trace && reply->session.was_started)
        say("The trace is in %s", reply->session.trace);
    return NULL;
}

static struct error *tell_cleared(const char *name, struct reply *reply, struct element *sessions)
{
    say("Session \"%s\" cleared", name);
    describe_session(sessions, &reply->session);
    return NULL;
}

struct stuck_request {
    const char *name;
    struct client *client;
};

/* A session that is already as asked gets a warning, and its own status only if it was named. */
static void keep_last_failure(struct arguments *arguments, struct error **failure,
                              struct error *error)
{
    if (error &&
        (error->code == REFUSED_ALREADY_STARTED || error->code == REFUSED_ALREADY_STOPPED)) {
        if (!option_given(arguments, "all") && !option_given(arguments, "glob"))
            arguments->exit_status = lttng_status(error->code);
        warn(error);
        error_free(error);
    } else if (error) {
        error_warn(*failure);
        *failure = error;
    }
}

/*
 * With several, one session's failure does not spare the others, and one that is stuck is waited
 * for only after them. The command fails with the last failure.
 */
static struct error *for_each_chosen(struct arguments *arguments, enum request_kind kind,
                                     struct error *(*tell)(const char *, struct reply *,
                                                           struct element *))
{
    AUTO_STRINGS string_vector names = {0};
    VECTOR(struct stuck_request) stuck = {0};
    struct element *sessions = add_list(result(), "sessions");
    struct error *failure = NULL;

    TRY(choose_sessions(arguments, option_given(arguments, "all"), &names));
    if (!names.count)
        say("No session found, nothing to do.");
    VECTOR_FOR_EACH(name, &names) {
        AUTO_REPLY struct reply reply = {0};
        struct client *client;
        struct error *error =
            reach_daemon(&client)
                ?: client_begin(client, &(struct request){kind, .session = *name}, &reply);
        const bool is_hopeless =
            error && (error->code == REFUSED_TIMED_OUT || error->code == REFUSED_NO_DAEMON);

        if (!error && client_obstacle(client))
            *VECTOR_ADD(&stuck) = (struct stuck_request){*name, set_daemon_aside()};
        else
            keep_last_failure(arguments, &failure, error ?: tell(*name, &reply, sessions));
        if (is_hopeless)
            break;
    }
    VECTOR_FOR_EACH(request, &stuck) {
        AUTO(client_close) struct client *client = request->client;
        AUTO_REPLY struct reply reply = {0};

        keep_last_failure(arguments, &failure,
                          client_finish(client, &reply) ?: tell(request->name, &reply, sessions));
    }
    VECTOR_FREE(&stuck);
    return exit_with_code(arguments, failure);
}

static struct error *run_start(struct arguments *arguments)
{
    return for_each_chosen(arguments, REQUEST_START, tell_started);
}

static struct error *run_stop(struct arguments *arguments)
{
    return for_each_chosen(arguments, REQUEST_STOP, tell_stopped);
}

static struct error *run_destroy(struct arguments *arguments)
{
    return for_each_chosen(arguments, REQUEST_DESTROY, tell_destroyed);
}

static struct error *run_clear(struct arguments *arguments)
{
    return for_each_chosen(arguments, REQUEST_CLEAR, tell_cleared);
}

#define SEVERAL_SESSIONS "[SESSION | --all | --glob=PATTERN]"

const struct command start_command = {
    .name = "start",
    .synopsis = SEVERAL_SESSIONS,
    .summary = "Start recording",
    .description = "Allocates the session's buffers. Programs that are already running, and any "
                   "that start later, then record the events that its rules match.",
    .options = (const struct command_option[]){SEVERAL_SESSIONS_OPTIONS, {0}},
    TAKES_A_SESSION,
    .run = run_start,
};

const struct command stop_command = {
    .name = "stop",
    .synopsis = SEVERAL_SESSIONS,
    .summary = "Stop recording, and complete the trace",
    .description = "Returns once every event is in the trace or counted as lost. It names whatever "
                   "kept events out, and each rule that matched nothing.",
    .options = (const struct command_option[]){SEVERAL_SESSIONS_OPTIONS, NO_WAIT_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_stop,
};

const struct command destroy_command = {
    .name = "destroy",
    .synopsis = SEVERAL_SESSIONS,
    .summary = "Stop a session and forget it; its trace stays",
    .options = (const struct command_option[]){SEVERAL_SESSIONS_OPTIONS, NO_WAIT_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_destroy,
};

const struct command clear_command = {
    .name = "clear",
    .synopsis = "[SESSION | --all]",
    .summary = "Delete what a session has recorded since its last rotation",
    .options = (const struct command_option[]){{"all", 'a', .help = "Every session"}, {0}},
    TAKES_A_SESSION,
    .run = run_clear,
};
