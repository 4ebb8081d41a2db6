#include "cli/session/requests.h"

#include "base/prefix.h"
#include "ctl/error_codes.h"

#include <stdio.h>

static struct client *connected;

/* At once and apart from the result, since the command then goes on waiting. */
static void tell_of_obstacle(const struct error *obstacle)
{
    if (!general.quiet)
        error_print(obstacle, "Waiting");
}

struct client *set_daemon_aside(void)
{
    return TAKE(connected);
}

struct error *reach_daemon(struct client **reached)
{
    if (!connected) {
        AUTO_FREE char *own = NULL;
        AUTO_FREE char *group = general.group ? format_string("--group=%s", general.group) : NULL;
        AUTO_REPLY struct reply hello = {0};

        TRY(prefix_path(general.as_lttng ? COMPAT_DIRECTORY "/bin/lttng-sessiond" : "bin/sillage",
                        &own));

        char *const as_lttng[] = {(char *)general.daemon_path ?: own, "--daemonize", group, NULL};
        char *const as_sillage[] = {own, "daemon", "--daemonize", group, NULL};
        char *const *command = general.as_lttng || general.daemon_path ? as_lttng : as_sillage;

        TRY(client_connect(general.no_daemon_start ? NULL : command, &connected));
        client_tell_obstacles(connected, tell_of_obstacle);
        if (general.verbose) {
            TRY(client_request(connected, &(struct request){.kind = REQUEST_HELLO}, &hello));
            fprintf(stderr, "The daemon is process %d, of Sillage %s\n", hello.pid, hello.release);
        }
    }
    *reached = connected;
    return NULL;
}

struct error *ask_daemon(const struct request *request, struct reply *reply)
{
    struct client *client;

    TRY(reach_daemon(&client));
    return client_request(client, request, reply);
}

struct error *ask_about(enum request_kind kind, const char *session, struct reply *reply)
{
    return ask_daemon(&(struct request){kind, .session = session}, reply);
}

struct error *edit_session(const char *session, config_editor *edit, void *data)
{
    struct client *client;

    TRY(reach_daemon(&client));
    return client_edit(client, session, edit, data);
}

int lttng_status(int refusal)
{
    return lttng_refusal(refusal).is_exit_status ? lttng_refusal(refusal).code : 0;
}

struct error *exit_with_code(struct arguments *arguments, struct error *error)
{
    if (error)
        arguments->exit_status = lttng_status(error->code);
    return error;
}

void warn_of_problems(const struct session_report *report)
{
    VECTOR_FOR_EACH(problem, &report->problems)
        warn(*problem);
}
