#include "cli/session/current.h"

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

const struct command set_session_command = {
    .name = "set-session",
    .synopsis = "SESSION",
    .summary = "Choose the session that commands act on",
    TAKES_A_SESSION,
    .run = run_set_session,
};
