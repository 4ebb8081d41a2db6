/* The current session, which commands act on unless they name another. */
#pragma once

#include "cli/session/requests.h"

/* `named` if that is not NULL, else the current session. The name lasts as long as the program. */
MUST_CHECK struct error *choose_session(const char *named, const char **session);
/* The names that a command with a SESSION operand and an --all option acts on, newest first. */
MUST_CHECK struct error *choose_sessions(const struct arguments *arguments, bool all,
                                         string_vector *sessions);
MUST_CHECK struct error *set_current_session(const char *session);
/* Does nothing unless that session is the current one. */
void forget_current_session(const char *session);
/* Notes a local destination, so that `view` finds it by the session's name. */
void remember_destination(const char *session, const char *destination);
/* After a start. Says nothing if the trace is straight in the session's output. */
void tell_of_subfolder(const struct session_status *state);
