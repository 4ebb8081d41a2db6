/* `sillage start` and `sillage stop`. */
#include "cli/session/current.h"
#include "cli/session/listing_text.h"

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

const struct command start_command = {
    .name = "start",
    .synopsis = "[SESSION]",
    .summary = "Start recording",
    .description = "Allocates the session's buffers. Programs that are already running, and any "
                   "that start later, then record the events that its rules match.",
    TAKES_A_SESSION,
    .run = run_start,
};

const struct command stop_command = {
    .name = "stop",
    .synopsis = "[SESSION]",
    .summary = "Stop recording, and complete the trace",
    .description = "Returns once every event is in the trace or counted as lost. It names whatever "
                   "kept events out, and each rule that matched nothing.",
    .options = (const struct command_option[]){NO_WAIT_OPTION, {0}},
    TAKES_A_SESSION,
    .run = run_stop,
};
