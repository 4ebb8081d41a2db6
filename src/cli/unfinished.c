#include "cli/unfinished.h"

#include "daemon/client/client.h"

enum {
    /* Reading must work whatever state the daemon is in. */
    PATIENCE_MS = 250
};

/* A session's path is resolved already, and looking at it would hang if its disk were stuck. */
static bool is_within(const char *inner, const char *path)
{
    AUTO_FREE char *outer = realpath(path, NULL);
    const size_t length = outer ? strlen(outer) : 0;

    return outer && strncmp(inner, outer, length) == 0 && (!inner[length] || inner[length] == '/');
}

static struct error *list_sessions(struct reply *reply)
{
    AUTO(client_close) struct client *client = NULL;

    TRY(client_connect_briefly(PATIENCE_MS, &client));
    return client_request(client, &(struct request){.kind = REQUEST_LIST_SESSIONS}, reply);
}

void warn_of_unfinished_traces(const string_vector *paths)
{
    AUTO_REPLY struct reply reply = {0};

    error_free(list_sessions(&reply));
    VECTOR_FOR_EACH(session, &reply.sessions) {
        bool is_read = false;

        if (!session->active || !session->trace)
            continue;
        VECTOR_FOR_EACH(path, paths)
            is_read |= is_within(session->trace, *path);
        if (is_read)
            error_warn(error_remedy(
                error_new("Session %s is recording, so its newest events are not in the trace yet",
                          session->config->name),
                "`sillage stop` or `sillage rotate` writes them."));
    }
}
