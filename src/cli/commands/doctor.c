#include "cli/result.h"
#include "daemon/client/client.h"
#include "session/machine_checks.h"

static struct error *check_daemon(char **finding)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO_REPLY struct reply hello = {0}, list = {0};
    AUTO(error_free) struct error *error = client_connect(NULL, &client);

    if (error && error->code == REFUSED_NO_DAEMON) {
        *finding = copy_string("not running; the first session command starts it");
        return NULL;
    }
    TRY(TAKE(error));
    TRY(client_request(client, &(struct request){.kind = REQUEST_HELLO}, &hello));
    TRY(client_request(client, &(struct request){.kind = REQUEST_LIST_SESSIONS}, &list));
    *finding = format_string("process %d, with %zu session%s", hello.pid, list.sessions.count,
                             list.sessions.count == 1 ? "" : "s");
    return NULL;
}

/* False if nothing can be traced. */
static bool run_check(const struct machine_check *check, struct element *entry)
{
    AUTO_FREE char *finding = NULL;
    AUTO(error_free) struct error *error = check->run(&finding);
    const char *verdict = !error ? "ok" : check->vital ? "problem" : "note";

    add_text(entry, "subject", check->subject);
    add_text(entry, "verdict", verdict);
    add_text(entry, "finding", error ? error->cause : finding);
    say("%-8s%-19s%s", verdict, check->subject, error ? error->cause : finding);
    if (error && error->remedy) {
        add_text(entry, "remedy", error->remedy);
        for (char *rest = error->remedy, *line; (line = strsep(&rest, "\n"));)
            say("%27s%s", "", line);
    }
    return !error || !check->vital;
}

static struct error *run_doctor(struct arguments *arguments)
{
    static const struct machine_check of_daemon = {"daemon", check_daemon, true};
    struct element *list = add_list(result(), "checks");

    if (general.format == FORMAT_XML)
        return error_new("`doctor` has --json, but no --mi");
    arguments->exit_status = !run_check(&of_daemon, add_object(list, "check"));
    for (const struct machine_check *check = machine_checks; check->subject; check++)
        arguments->exit_status |= !run_check(check, add_object(list, "check"));
    return NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check that this machine is fit for tracing",
    .description = "A `note` means that something is slower or missing, and a `problem` that "
                   "nothing can be traced. Each comes with its remedy. It exits with 1 if there "
                   "is a problem.",
    .has_result = true,
    .run = run_doctor,
};
