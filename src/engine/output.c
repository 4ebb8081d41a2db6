/* Turns a destination, as the user gave it, into a store. */
#include "engine/internal.h"

#include <inttypes.h>

/* Root's run directory is in memory. */
static char *spool_folder(const struct engine *engine)
{
    return engine->place == OWNER_SYSTEM_DAEMON ? copy_string("/var/spool/sillage")
                                                : format_string("%s/spool", engine->run_directory);
}

static struct error *open_remote(const struct session *session, const char *url,
                                 const char *snapshot, struct store **store)
{
    const struct session_config *config = session->config;

    if (!session->engine->relay)
        return error_remedy(error_new("Only a session can send its trace to a relay"),
                            "Use `sillage create --set-url=%s`.", url);

    AUTO_FREE char *folder = spool_folder(session->engine);
    AUTO_FREE char *spool =
        format_string("%s/%016" PRIx64, folder, snapshot ? random_number() : session->state.seed);
    const struct remote_target target = {
        .url = url,
        .session = config->name,
        .created = config->created,
        .snapshot = snapshot,
        .live_timer_us = snapshot ? 0 : config->live_timer_us,
        .spool = spool,
    };
    return session->engine->relay->open(&target, store);
}

void deliver_leftover_spools(const struct engine *engine)
{
    AUTO_FREE char *folder = spool_folder(engine);

    engine->relay->deliver_leftovers(folder);
}

struct error *destination_open(const struct session *session, const char *destination,
                               const char *snapshot, struct store **store)
{
    if (destination_is_remote(destination))
        return open_remote(session, destination, snapshot, store);

    AUTO_FREE char *folder =
        snapshot ? format_string("%s/%s", destination, snapshot) : copy_string(destination);
    if (session->config->owner_uid)
        return owned_store_open(folder, session->config->owner_uid, session->config->owner_gid,
                                store);
    return folder_store_open(folder, store);
}

char *destination_below(const char *destination, const char *folder)
{
    /* A URL's settings are no part of the place. */
    const size_t length = strcspn(destination, destination_is_remote(destination) ? "?" : "");

    return format_string("%.*s/%s", (int)length, destination, folder);
}

struct error *output_settle(const struct output *output)
{
    struct store *store = output->store;

    return store && store->kind->settle ? store->kind->settle(store) : NULL;
}
