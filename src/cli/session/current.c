#include "cli/session/current.h"

#include "base/glob.h"
#include "config/destination.h"
#include "session/locate.h"
#include "shared/home.h"

#include <stdio.h>
#include <sys/stat.h>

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
    const char *session, *pattern = option_value(arguments, "glob");

    TRY(options_exclusive(arguments, "all", "glob", NULL));
    if ((all || pattern) && arguments->operand_count)
        return error_new("Give a session's name or --%s, not both", pattern ? "glob" : "all");
    if (!all && !pattern) {
        TRY(choose_session(arguments->operands[0], &session));
        *VECTOR_ADD(sessions) = copy_string(session);
        return NULL;
    }
    TRY(ask_about(REQUEST_LIST_SESSIONS, NULL, &reply));
    for (size_t i = reply.sessions.count; i--;) {
        char **name = &reply.sessions.items[i].config->name;

        if (!pattern || glob_matches(pattern, *name, strlen(*name)))
            *VECTOR_ADD(sessions) = TAKE(*name);
    }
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

void tell_of_subfolder(const struct session_status *state)
{
    if (!state->trace || strcmp(state->trace, state->config->output) == 0)
        return;
    say("%s holds another trace, so this one goes to %s", state->config->output, state->trace);
    remember_destination(state->config->name, state->trace);
}
