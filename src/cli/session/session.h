/* What the session commands share: the daemon, the current session, and LTTng's habits. */
#pragma once

#include "cli/general.h"
#include "config/edit.h"
#include "daemon/client/client.h"

#define SESSION_OPTION                                                         \
    {                                                                          \
        "session", 's', "SESSION", "Act on this session, not the current one", \
            .completion = COMPLETE_SESSION                                     \
    }
#define NO_AGENTS "Sillage has no Java or Python logging agent. Use --userspace or --kernel."
#define DOMAIN_OPTIONS                                                                       \
    {"userspace", 'u', .help = "In the user-space domain"},                                  \
        {"kernel", 'k', .help = "In the kernel domain"}, {"jul", 'j', .refusal = NO_AGENTS}, \
    {                                                                                        \
        "log4j", 'l', .refusal = NO_AGENTS                                                   \
    }
#define PYTHON_OPTION                       \
    {                                       \
        "python", 'p', .refusal = NO_AGENTS \
    }
#define NO_WAIT_OPTION                                                                   \
    {                                                                                    \
        "no-wait", 'n',                                                                  \
            .help = "The same as without it: the trace is whole when the daemon answers" \
    }

enum {
    EXIT_WARNING = 4 /* LTTng's status for a command that did only part of its job */
};

/* Connects at the first call, and starts the daemon if need be. */
MUST_CHECK struct error *reach_daemon(struct client **client);
/* The reply may be NULL. */
/* Hands over the client that reach_daemon() gave. The next request gets a new one. */
struct client *set_daemon_aside(void);
MUST_CHECK struct error *ask_daemon(const struct request *request, struct reply *reply);
MUST_CHECK struct error *ask_about(enum request_kind kind, const char *session,
                                   struct reply *reply);
/* Applies an edit to the session that `choose_session` picks. */
MUST_CHECK struct error *edit_session(const char *session, config_editor *edit, void *data);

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

MUST_CHECK struct error *choose_domain(const struct arguments *arguments, enum domain *domain);
/* As LTTng's messages call it. */
const char *domain_label(enum domain domain);
/* Splits at the commas that no backslash escapes. `what` is for the error if there is nothing. */
MUST_CHECK struct error *split_list(const char *list, const char *what, string_vector *items);
/* From --ctrl-url and --data-url, or else `other`. NULL if there is neither. */
MUST_CHECK struct error *choose_destination(const struct arguments *arguments, const char *other,
                                            char **destination);

/*
 * Applies `apply` to each item, all in one edit. An item that is refused only because things are
 * already as asked does not stop the others: it gets a warning, and its refusal goes in `skipped`.
 */
struct batch {
    struct error *(*apply)(struct session_config *config, size_t item, void *data);
    void *data;
    size_t count;
    const char *session;    /* set by batch_run() */
    struct error **skipped; /* one for each item; NULL for those that were applied */
    int refusal;            /* the code of the last of them, or 0 */
};

MUST_CHECK struct error *batch_run(const struct arguments *arguments, struct batch *batch);
void batch_free(struct batch *batch);
#define AUTO_BATCH __attribute__((cleanup(batch_free)))

/* Some of LTTng's commands exit with its own number for the refusal. Gives that, or 0. */
int lttng_status(int refusal);
/* Sets that exit status for the error, which may be NULL, and passes it on. */
MUST_CHECK struct error *exit_with_code(struct arguments *arguments, struct error *error);

/* After a start. Says nothing if the trace is straight in the session's output. */
void tell_of_subfolder(const struct session_status *state);
void warn_of_problems(const struct session_report *report);
