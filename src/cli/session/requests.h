/* How commands ask the daemon, and what they make of its refusals. */
#pragma once

#include "cli/session/options.h"
#include "daemon/client/client.h"

enum {
    EXIT_WARNING = 4 /* LTTng's status for a command that did only part of its job */
};

/* Connects at the first call, and starts the daemon if need be. */
MUST_CHECK struct error *reach_daemon(struct client **client);
/* Hands over the client that reach_daemon() gave. The next request gets a new one. */
struct client *set_daemon_aside(void);
/* The reply may be NULL. */
MUST_CHECK struct error *ask_daemon(const struct request *request, struct reply *reply);
MUST_CHECK struct error *ask_about(enum request_kind kind, const char *session,
                                   struct reply *reply);
/* Applies an edit to the session that `choose_session` picks. */
MUST_CHECK struct error *edit_session(const char *session, config_editor *edit, void *data);

/* Some of LTTng's commands exit with its own number for the refusal. Gives that, or 0. */
int lttng_status(int refusal);
/* Sets that exit status for the error, which may be NULL, and passes it on. */
MUST_CHECK struct error *exit_with_code(struct arguments *arguments, struct error *error);
void warn_of_problems(const struct session_report *report);
