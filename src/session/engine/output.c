#include "session/engine/output.h"

#include "base/units.h"
#include "ctf/folder_names.h"
#include "session/engine/engine.h"

#include <inttypes.h>
#include <time.h>

/* Root's run directory is in memory. */
static char *spool_folder(const struct engine *engine)
{
    return engine->policy.place == TRACER_SYSTEM_DAEMON
               ? copy_string("/var/spool/sillage")
               : format_string("%s/spool", engine->policy.state_directory);
}

static char *spool_path(const struct engine *engine, uint64_t number)
{
    AUTO_FREE char *folder = spool_folder(engine);

    return format_string("%s/%016" PRIx64, folder, number);
}

static struct error *open_remote(const struct session *session, const char *url,
                                 const char *snapshot, struct store **store)
{
    const struct session_config *config = session->config;

    if (!session->engine->policy.relay)
        return error_remedy(error_new("Only a session can send its trace to a relay"),
                            "Use `sillage create --set-url=%s`.", url);

    AUTO_FREE char *spool =
        spool_path(session->engine, snapshot ? random_number() : session->state.seed);
    const struct remote_target target = {
        .url = url,
        .session = config->name,
        .created = config->created,
        .snapshot = snapshot,
        .is_ctf_2 = config->trace_format == TRACE_FORMAT_CTF_2,
        .is_compressed = config->compresses,
        .live_timer_us = snapshot ? 0 : config->live_timer_us,
        .spool = spool,
    };
    return session->engine->policy.relay->open(&target, store);
}

void deliver_leftover_spools(const struct engine *engine)
{
    AUTO_FREE char *folder = spool_folder(engine);
    AUTO_STRINGS string_vector kept = {0};

    /* Their workers may not have opened them yet. */
    VECTOR_FOR_EACH(session, &engine->sessions)
        *VECTOR_ADD(&kept) = spool_path(engine, (*session)->state.seed);
    engine->policy.relay->deliver_leftovers(folder, &kept);
}

static struct error *open_plain(const struct session *session, const char *destination,
                                const char *below, struct store **store)
{
    if (destination_is_remote(destination))
        return open_remote(session, destination, below, store);

    AUTO_FREE char *folder = destination_below(destination, below);
    if (session->config->owner_uid)
        return owned_store_open(folder, session->config->owner_uid, session->config->owner_gid,
                                store);
    return folder_store_open(folder, store);
}

struct error *destination_open(const struct session *session, const char *destination,
                               const char *below, struct store **store)
{
    AUTO_FREE char *shown = destination_below(destination, below);
    struct store *plain;

    TRY(FILE_CALL("open", shown, open_plain(session, destination, below, &plain)));
    *store = session->engine->policy.has_workers ? watched_store_new(plain, shown, session->worker)
                                                 : plain;
    return NULL;
}

struct error *destination_claim(const struct session *session, const char *destination,
                                const char *wanted, char **name)
{
    AUTO(store_close) struct store *store = NULL;

    /* A relay does this by itself. */
    *name = copy_string(wanted);
    if (destination_is_remote(destination))
        return NULL;
    TRY(destination_open(session, destination, NULL, &store));
    for (unsigned number = 2;; number++) {
        struct error *error = store->kind->claim(store, *name);

        if (!error || error->number != EEXIST)
            return error;
        error_free(error);
        free(*name);
        *name = format_string("%s-%u", wanted, number);
    }
}

struct error *session_open_output(struct session *session)
{
    if (session->output.store || session_keeps_buffers(session))
        return NULL;
    return destination_open(session, session->config->output, session->state.subfolder,
                            &session->output.store);
}

char *session_trace_path(const struct session *session)
{
    return session->state.subfolder
               ? destination_below(session->config->output, session->state.subfolder)
               : copy_string(session->config->output);
}

/* `record` has chosen and prepared its folder, and a relay gives each session a new one. */
static struct store *shared_folder(const struct session *session)
{
    struct store *store = session->output.store;

    return session->engine->policy.shares_folders && store && store->kind->claim ? store : NULL;
}

/* The folder that a session makes first, which is how it tells the others that it is there. */
static const char *mark_of(const struct session *session)
{
    const struct session_config *config = session->config;

    /* One that has only maps may gain a channel later. */
    return domain_table[config->channels.count ? config->channels.items->domain : DOMAIN_USER]
        .folder;
}

/* It marks before it looks, so two sessions that start together cannot both find the place free. */
static struct error *claim_whole_folder(struct store *store, const char *mark, bool *is_claimed)
{
    TRY(store->kind->remove(store, CTF_FINISHED_MARK));

    AUTO(error_free) struct error *error = store->kind->claim(store, mark);

    if (error)
        return error->number == EEXIST ? NULL : TAKE(error);
    *is_claimed = true;
    FOR_EACH_DOMAIN(domain)
        if (strcmp(mark, domain_table[domain].folder) != 0 &&
            store->kind->size(store, domain_table[domain].folder))
            *is_claimed = false;
    *is_claimed = *is_claimed && !store->kind->size(store, CTF_ARCHIVES_FOLDER);
    return *is_claimed ? NULL : store->kind->remove(store, mark);
}

struct error *session_claim_folder(struct session *session)
{
    struct store *store = shared_folder(session);
    bool is_claimed = false;

    if (!store || session->state.subfolder)
        return NULL;
    TRY(claim_whole_folder(store, mark_of(session), &is_claimed));
    if (is_claimed)
        return NULL;

    /* A folder whose name starts with a dot would be hidden. */
    const char *name = session->config->name + strspn(session->config->name, ".");
    AUTO_FREE char *wanted = format_string("%.200s-%s", name, show_stamp(time(NULL)).text);
    AUTO_FREE char *subfolder = NULL;
    TRY(destination_claim(session, session->config->output, wanted, &subfolder));
    session->state.subfolder = TAKE(subfolder);
    store_close(TAKE(session->output.store));
    return session_open_output(session);
}

void session_keep_folder(struct session *session)
{
    struct store *store = shared_folder(session);

    if (store && !*session->output.prefix)
        error_free(store->kind->claim(store, mark_of(session)));
}

void session_give_up_folder(struct session *session)
{
    struct store *store = shared_folder(session);
    AUTO(error_free) struct error *error = NULL;

    for (enum domain domain = 0; store && !error && domain < SESSION_DOMAIN_COUNT; domain++)
        error = store->kind->remove(store, domain_table[domain].folder);
}

char *destination_below(const char *destination, const char *folder)
{
    /* A URL's settings are no part of the place. */
    const size_t length = strcspn(destination, destination_is_remote(destination) ? "?" : "");
    const bool needs_slash = folder && (!length || destination[length - 1] != '/');

    return format_string("%.*s%s%s", (int)length, destination, needs_slash ? "/" : "",
                         folder ?: "");
}

struct error *output_settle(const struct drain_output *output)
{
    struct store *store = output->store;
    struct error *error = NULL;

    while (store && store->kind->settle && (error = store->kind->settle(store)) &&
           error->code == STORE_CATCHING_UP)
        error_free(error);
    return error;
}

/* The store itself reports a failure, for as long as it lasts. */
void session_settle(struct session *session)
{
    error_free(output_settle(&session->output));
}

static struct error *begin_streams(struct drain *drain)
{
    struct error *error = NULL;

    drain_pause(drain);
    for (uint32_t ring = 0; !error && ring < ring_main_count(&drain->group.map.geometry); ring++)
        error = stream_begin(&drain->streams[ring]);
    drain_resume(drain);
    return error;
}

void session_announce_streams(struct session *session)
{
    struct store *store = session->output.store;
    bool has_begun_any = false;

    if (!session->config->imitates_lttng || session->config->mode != SESSION_LIVE || !store)
        return;
    FOR_EACH_BUFFER(buffer, session) {
        if (buffer->announced_epoch == session->output.epoch || buffer->has_ended)
            continue;
        buffer->announced_epoch = session->output.epoch;
        session_note(session, UNLOCKED(trace_declare(buffer->drain.group.trace, &session->output)
                                           ?: begin_streams(&buffer->drain)));
        has_begun_any = true;
    }
    /* This tells the relay that they have all come. */
    if (has_begun_any && store->kind->idle)
        store->kind->idle(store, NULL, session->state.start_time);
}

/* Only a relay could say whether it still has the file, and its answer would come too late. */
void session_resend_metadata(struct session *session, struct trace_writer *trace)
{
    if (!session->output.store || !destination_is_remote(session->config->output) ||
        trace->epoch != session->output.epoch)
        return;
    UNLOCKED(trace_redeclare(trace, trace->identity.clock_offset));
    session_note(session, UNLOCKED(trace_declare(trace, &session->output)));
}
