#include "cli/session/session.h"

#include "cli/prefix.h"
#include "config/url.h"
#include "session/locate.h"
#include "shared/home.h"

#include <stdio.h>
#include <sys/stat.h>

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

/* A symbolic link holds the name, because one can be replaced and read whole in a single step. */
static char *current_session_link(void)
{
    struct home home;

    home_find(&home);
    return format_string("%s/current-session", home.run_directory);
}

static const char *current_session(void)
{
    static char name[CONFIG_MAX_NAME + 1];
    AUTO_FREE char *link = current_session_link();
    ssize_t length = readlink(link, name, sizeof name - 1);

    if (length < 0)
        return NULL;
    name[length] = '\0';
    return name;
}

struct error *choose_session(const char *named, const char **session)
{
    *session = named ?: current_session();
    if (*session)
        return NULL;
    return error_remedy(
        error_new("There is no current session"),
        "Make one with `sillage create`, or choose one with `sillage set-session`.");
}

struct error *choose_sessions(const struct arguments *arguments, bool all, string_vector *sessions)
{
    AUTO_REPLY struct reply reply = {0};
    const char *session;

    if (all && arguments->operand_count)
        return error_new("Give a session's name or --all, not both");
    if (!all) {
        TRY(choose_session(arguments->operands[0], &session));
        *VECTOR_ADD(sessions) = copy_string(session);
        return NULL;
    }
    TRY(ask_about(REQUEST_LIST_SESSIONS, NULL, &reply));
    for (size_t i = reply.sessions.count; i--;)
        *VECTOR_ADD(sessions) = TAKE(reply.sessions.items[i].config->name);
    return NULL;
}

struct error *set_current_session(const char *session)
{
    AUTO_FREE char *link = current_session_link();
    AUTO_FREE char *draft = format_string("%s.%d", link, getpid());
    struct home home;

    /* A user of root's daemon may have no run directory yet. */
    home_find(&home);
    mkdir(home.run_directory, 0700);
    unlink(draft);
    if (symlink(session, draft) != 0 || rename(draft, link) != 0)
        return error_system(errno, "Cannot make %s the current session, in %s", session, link);
    remember_latest(session);
    return NULL;
}

void forget_current_session(const char *session)
{
    AUTO_FREE char *link = current_session_link();

    if (strcmp(current_session() ?: "", session) == 0)
        unlink(link);
}

void remember_destination(const char *session, const char *destination)
{
    struct relay_address relay;
    char host[HOST_NAME_MAX + 1] = "";

    if (!destination)
        return;
    if (!destination_is_remote(destination)) {
        remember_trace(session, destination);
        return;
    }
    /* All that can be viewed from here is the session as it happens, if it is live. */
    relay_address_parse(destination, &relay);
    gethostname(host, sizeof host);

    AUTO_FREE char *url = format_string("net://%s/host/%s/%s", relay.host, host, session);

    remember_trace(session, url);
    free(relay.host);
}

struct error *choose_domain(const struct arguments *arguments, enum domain *domain)
{
    TRY(options_exclusive(arguments, "userspace", "kernel", NULL));
    *domain = option_given(arguments, "kernel") ? DOMAIN_KERNEL : DOMAIN_USER;
    if (option_given(arguments, domain_names[*domain]))
        return NULL;
    return error_remedy(error_new("Please specify a domain"), "Give --userspace or --kernel.");
}

const char *domain_label(enum domain domain)
{
    return domain == DOMAIN_KERNEL ? "Kernel" : "ust";
}

struct error *split_list(const char *list, const char *what, string_vector *items)
{
    AUTO_BUFFER struct buffer item = {0};
    size_t before = items->count;

    for (const char *at = list ?: "";; at++) {
        if (*at && *at != ',') {
            at += at[0] == '\\' && at[1] == ',';
            if (item.size || *at != ' ')
                buffer_append(&item, at, 1);
            continue;
        }
        while (item.size && item.data[item.size - 1] == ' ')
            item.data[--item.size] = '\0';
        if (item.size)
            *VECTOR_ADD(items) = buffer_take(&item);
        if (!*at)
            return items->count > before ? NULL : error_new("Missing %s", what);
    }
}

struct error *choose_destination(const struct arguments *arguments, const char *other,
                                 char **destination)
{
    const char *control_url = option_value(arguments, "ctrl-url");
    const char *data_url = option_value(arguments, "data-url");

    if (!control_url && !data_url)
        return other ? destination_parse(other, destination) : NULL;
    if (other)
        return error_new("Give %s or --ctrl-url and --data-url, not both", other);
    return destination_join(control_url, data_url, destination);
}

static bool is_already_so(int refusal)
{
    return refusal == REFUSED_CHANNEL_EXISTS || refusal == REFUSED_RULE_ENABLED ||
           refusal == REFUSED_CONTEXT_EXISTS || refusal == REFUSED_ALREADY_TRACKED ||
           refusal == REFUSED_NOT_TRACKED || refusal == REFUSED_TRACKING_ALL;
}

static struct error *apply_batch(struct session_config *config, void *data)
{
    struct batch *batch = data;

    for (size_t i = 0; i < batch->count; i++) {
        error_free(batch->skipped[i]);
        batch->skipped[i] = batch->apply(config, i, batch->data);
        if (batch->skipped[i] && !is_already_so(batch->skipped[i]->code))
            return TAKE(batch->skipped[i]);
    }
    return NULL;
}

struct error *batch_run(const struct arguments *arguments, struct batch *batch)
{
    batch->skipped = allocate(batch->count, sizeof *batch->skipped);
    TRY(choose_session(option_value(arguments, "session"), &batch->session));
    TRY(edit_session(batch->session, apply_batch, batch));
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->skipped[i]) {
            warn(batch->skipped[i]);
            batch->refusal = batch->skipped[i]->code;
        }
    }
    return NULL;
}

void batch_free(struct batch *batch)
{
    for (size_t i = 0; batch->skipped && i < batch->count; i++)
        error_free(batch->skipped[i]);
    free(batch->skipped);
}

int lttng_status(int refusal)
{
    static const uint8_t statuses[] = {
        [REFUSED_NO_SESSION] = 23,      [REFUSED_RULE_ENABLED] = 55, [REFUSED_NO_CHANNEL] = 59,
        [REFUSED_NO_CHANNELS] = 72,     [REFUSED_NO_RULE] = 76,      [REFUSED_ALREADY_STARTED] = 80,
        [REFUSED_ALREADY_STOPPED] = 81, [REFUSED_FILE_EXISTS] = 85,  [REFUSED_FILTER] = 106,
        [REFUSED_NOT_ACTIVE] = 118,
    };

    return (size_t)refusal < COUNT_OF(statuses) ? statuses[refusal] : 0;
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

void tell_of_subfolder(const struct session_status *state)
{
    if (!state->trace || strcmp(state->trace, state->config->output) == 0)
        return;
    say("%s holds another trace, so this one goes to %s", state->config->output, state->trace);
    remember_destination(state->config->name, state->trace);
}
