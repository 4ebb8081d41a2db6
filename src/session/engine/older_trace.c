#include "session/engine/older_trace.h"

#include "base/units.h"
#include "ctf/folder_names.h"
#include "session/engine/output.h"

#include <time.h>

/* A folder in the output, which only one of two sessions that start together can make. */
#define MOVING_MARK ".moving"

static struct store *folder_of(const struct session *session)
{
    struct store *store = session->output.store;

    return session->config->imitates_lttng && !session->state.subfolder && store &&
                   store->kind->claim
               ? store
               : NULL;
}

static bool succeeded(struct error *error)
{
    const bool is_success = !error;

    error_free(error);
    return is_success;
}

static bool has_domain(struct store *store, enum domain domain)
{
    return store->kind->size(store, domain_table[domain].folder);
}

void older_trace_mark(const struct session *session)
{
    static char text[] = "The session that wrote this trace has been destroyed.\n";
    struct store *store = folder_of(session);

    /* Once a session has rotated, whatever is outside its archives is another's. */
    if (store && session->state.was_started && !session->state.chunk_id)
        error_free(store->kind->append(store, CTF_FINISHED_MARK, 0,
                                       &(struct iovec){text, strlen(text)}, 1));
}

/* A session removes the mark before it makes its folders, so the mark is looked at after them. */
static bool holds_finished_trace(struct store *store)
{
    bool holds_any = false;

    for (enum domain domain = 0; domain < SESSION_DOMAIN_COUNT; domain++)
        holds_any |= has_domain(store, domain);
    return holds_any && !store->kind->size(store, CTF_ARCHIVES_FOLDER) &&
           store->kind->size(store, CTF_FINISHED_MARK);
}

/* It fails where the folder is a mount point, or its parent is not the user's. */
static char *move_beside(const struct session *session, struct store *store)
{
    const char *output = session->config->output;
    AUTO_FREE char *parent =
        copy_bytes(output, strlen(output) - (output[strlen(output) - 1] == '/'));
    char *const slash = strrchr(parent, '/');
    AUTO_FREE char *name = NULL;
    bool has_moved = false;

    if (!slash)
        return NULL;
    *slash = '\0';

    AUTO_FREE char *wanted =
        format_string("%.200s-until-%s", slash + 1, show_stamp(time(NULL)).text);
    if (!succeeded(destination_claim(session, *parent ? parent : "/", wanted, &name)))
        return NULL;

    AUTO_FREE char *beside = format_string("../%s", name);
    for (enum domain domain = 0; domain < SESSION_DOMAIN_COUNT; domain++) {
        AUTO_FREE char *to = format_string("%s/%s", beside, domain_table[domain].folder);

        if (has_domain(store, domain))
            has_moved |= succeeded(store->kind->move(store, domain_table[domain].folder, to));
    }
    if (has_moved)
        return format_string("%s/%s", parent, name);
    error_free(store->kind->remove(store, beside));
    return NULL;
}

char *older_trace_move_aside(const struct session *session)
{
    struct store *store = folder_of(session);

    if (!store || !holds_finished_trace(store) ||
        !succeeded(store->kind->claim(store, MOVING_MARK)))
        return NULL;

    /* Another session may have moved it, and begun its own, since the first look. */
    char *place = holds_finished_trace(store) ? move_beside(session, store) : NULL;
    error_free(store->kind->remove(store, MOVING_MARK));
    return place;
}
