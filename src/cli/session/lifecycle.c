/* The commands that act on a session as a whole. */
#include "base/units.h"
#include "cli/session/describe.h"
#include "cli/session/session.h"

static void tell_outcome(struct element *session, const struct session_report *report,
                         bool just_stopped)
{
    struct channel_report total = {0};

    VECTOR_FOR_EACH(channel, &report->channels) {
        total.recorded += channel->recorded;
        total.lost += channel->lost;
        total.overwritten += channel->overwritten;
    }
    describe_counts(session, &total);
    if (just_stopped)
        say("Events: %s recorded, %s lost%s%s%s", show_count(total.recorded).text,
            show_count(total.lost).text, total.overwritten ? ", " : "",
            total.overwritten ? show_count(total.overwritten).text : "",
            total.overwritten ? " overwritten" : "");
    if (just_stopped && !total.recorded && !total.lost && !total.overwritten &&
        !report->problems.count && !report->idle_rules.count)
        say("If you expected some, check the session's filters and trackers. A program needs the "
            "same LTTNG_HOME, and one built with LTTng needs `sillage env`.");
    warn_of_problems(report);
    VECTOR_FOR_EACH(rule, &report->idle_rules)
        if (just_stopped)
            warn(*rule);
}

static struct error *set_active(struct arguments *arguments, bool active)
{
    AUTO_REPLY struct reply reply = {0};
    struct element *sessions = add_list(result(), "sessions");
    const char *name;

    TRY(choose_session(arguments->operands[0], &name));

    struct error *error =
        exit_with_code(arguments, ask_about(active ? REQUEST_START : REQUEST_STOP, name, &reply));

    if (error &&
        (error->code == REFUSED_ALREADY_STARTED || error->code == REFUSED_ALREADY_STOPPED)) {
        warn(error);
        error_free(error);
        return NULL;
    }
    TRY(error);

    struct element *session = add_object(sessions, "session");

    add_text(session, "name", name);
    add_bool(session, "enabled", active);
    say("Tracing %s for session %s", active ? "started" : "stopped", name);
    if (active) {
        tell_of_subfolder(&reply.session);
        warn_of_problems(&reply.report);
    } else {
        tell_outcome(session, &reply.report, true);
    }
    return NULL;
}

static struct error *run_start(struct arguments *arguments)
{
    return set_active(arguments, true);
}

static struct error *run_stop(struct arguments *arguments)
{
    return set_active(arguments, false);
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

static void keep_last_failure(struct error **failure, struct error *error)
{
    if (error) {
        error_warn(*failure);
        *failure = error;
    }
}

/*
 * With --all, one session's failure does not spare the others, and one that is stuck is waited for
 * only after them. The command fails with the last failure.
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

        if (!error && client_obstacle(client))
            *VECTOR_ADD(&stuck) = (struct stuck_request){*name, set_daemon_aside()};
        else
            keep_last_failure(&failure, error ?: tell(*name, &reply, sessions));
        if (error && (error->code == REFUSED_TIMED_OUT || error->code == REFUSED_NO_DAEMON))
            break;
    }
    VECTOR_FOR_EACH(request, &stuck) {
        AUTO(client_close) struct client *client = request->client;
        AUTO_REPLY struct reply reply = {0};

        keep_last_failure(&failure,
                          client_finish(client, &reply) ?: tell(request->name, &reply, sessions));
    }
    VECTOR_FREE(&stuck);
    return exit_with_code(arguments, failure);
}

static struct error *run_destroy(struct arguments *arguments)
{
    return for_each_chosen(arguments, REQUEST_DESTROY, tell_destroyed);
}

static struct error *run_clear(struct arguments *arguments)
{
    return for_each_chosen(arguments, REQUEST_CLEAR, tell_cleared);
}

static struct error *run_set_session(struct arguments *arguments)
{
    const char *name = arguments->operands[0];

    if (!name)
        return error_new("Missing session name");
    TRY(ask_about(REQUEST_GET, name, NULL));
    TRY(set_current_session(name));
    say("Session set to %s", name);
    add_text(add_object(add_list(result(), "sessions"), "session"), "name", name);
    return NULL;
}

static struct error *run_regenerate(struct arguments *arguments)
{
    const char *what = arguments->operands[0] ?: "", *name;
    bool metadata = strcmp(what, "metadata") == 0;

    if (!metadata && strcmp(what, "statedump") != 0) {
        arguments->exit_status = *what ? EXIT_UNDEFINED : 0;
        return error_new("Say what to regenerate: metadata or statedump");
    }
    TRY(choose_session(option_value(arguments, "session"), &name));
    TRY(exit_with_code(
        arguments, ask_about(metadata ? REQUEST_REGENERATE_METADATA : REQUEST_REGENERATE_STATEDUMP,
                             name, NULL)));
    say("%s successfully regenerated for session %s", metadata ? "Metadata" : "State dump", name);
    add_text(add_object(result(), "regenerate_action"), "name", what);
    return NULL;
}

static struct error *run_metadata(struct arguments *arguments)
{
    if (strcmp(arguments->operands[0] ?: "", "regenerate") != 0)
        return error_new("`metadata` has one action: regenerate");
    arguments->operands[0] = "metadata";
    return run_regenerate(arguments);
}

#define TAKES_A_SESSION \
    .most_operands = 1, .operand_completion = COMPLETE_SESSION, .has_result = true

static const struct command_option json_only[] = {JSON_OPTION, {0}};
static const struct command_option session_and_json[] = {SESSION_OPTION, JSON_OPTION, {0}};

const struct command start_command = {
    .name = "start",
    .synopsis = "[SESSION]",
    .summary = "Start recording",
    .description = "Allocates the session's buffers. Programs that are already running, and any "
                   "that start later, then record the events that its rules match.",
    .options = json_only,
    TAKES_A_SESSION,
    .run = run_start,
};

const struct command stop_command = {
    .name = "stop",
    .synopsis = "[SESSION]",
    .summary = "Stop recording, and complete the trace",
    .description = "Returns once every event is in the trace or counted as lost. It names whatever "
                   "kept events out, and each rule that matched nothing.",
    .options = (const struct command_option[]){NO_WAIT_OPTION, JSON_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_stop,
};

const struct command destroy_command = {
    .name = "destroy",
    .synopsis = "[SESSION | --all]",
    .summary = "Stop a session and forget it; its trace stays",
    .options =
        (const struct command_option[]){
            {"all", 'a', .help = "Every session"}, NO_WAIT_OPTION, JSON_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_destroy,
};

const struct command clear_command = {
    .name = "clear",
    .synopsis = "[SESSION | --all]",
    .summary = "Delete what a session has recorded since its last rotation",
    .options =
        (const struct command_option[]){{"all", 'a', .help = "Every session"}, JSON_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_clear,
};

const struct command set_session_command = {
    .name = "set-session",
    .synopsis = "SESSION",
    .summary = "Choose the session that commands act on",
    .options = json_only,
    TAKES_A_SESSION,
    .run = run_set_session,
};

const struct command regenerate_command = {
    .name = "regenerate",
    .synopsis = "metadata | statedump",
    .summary = "Write the metadata or the state dump again",
    .description = "`metadata` takes the wall clock's offset afresh, for use after the time was "
                   "set. `statedump` records the loaded objects again, for use before a snapshot.",
    .options = session_and_json,
    .most_operands = 1,
    .has_result = true,
    .run = run_regenerate,
};

const struct command metadata_command = {
    .name = "metadata",
    .synopsis = "regenerate",
    .summary = "An older spelling of `regenerate metadata`",
    .options = session_and_json,
    .most_operands = 1,
    .has_result = true,
    .run = run_metadata,
};
