/* `sillage destroy` and `sillage clear`, of one session or of all. */
#include "cli/session/current.h"
#include "cli/session/listing_text.h"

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

const struct command destroy_command = {
    .name = "destroy",
    .synopsis = "[SESSION | --all]",
    .summary = "Stop a session and forget it; its trace stays",
    .options =
        (const struct command_option[]){{"all", 'a', .help = "Every session"}, NO_WAIT_OPTION, {0}},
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
