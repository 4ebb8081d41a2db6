#include "session/engine/chunk.h"

#include "config/refusal.h"
#include "ctf/folder_names.h"
#include "session/engine/collect.h"
#include "session/engine/memory.h"
#include "session/engine/output.h"
#include "session/engine/source_channel.h"
#include "session/engine/trace_clock.h"
#include "shared/ring/clock.h"

#include <inttypes.h>

enum {
    /* A writer that has passed its check of the floor commits within nanoseconds if it runs. */
    FLOOR_MARGIN_US = 100,
    LEAST_CLOCK_STEP_NS = 100000,
};

/* How long a frozen writer may keep live viewers from seeing the others. */
#define LONGEST_HOLD_US 10000000

void chunk_point_output(struct session *session)
{
    const struct session_state *state = &session->state;

    free(session->output.prefix);
    session->output.prefix =
        state->chunk_id
            ? format_string("%s-%" PRIu64 "/", state->chunk_date ?: "chunk", state->chunk_id)
            : copy_string("");
    session->output.epoch = state->epoch;
    session->output.cleared = state->cleared;
    session->output.bytes = 0;
}

static struct error *retire_files(struct store *store, const char *prefix, const char *archive)
{
    for (enum domain domain = 0; domain < SESSION_DOMAIN_COUNT; domain++) {
        AUTO_FREE char *from = format_string("%s%s", prefix, domain_table[domain].folder);
        AUTO_FREE char *to =
            archive ? format_string("%s/%s", archive, domain_table[domain].folder) : NULL;

        TRY(to ? store->kind->move(store, from, to) : store->kind->remove(store, from));
    }
    if (!archive || !*prefix)
        return NULL;

    AUTO_FREE char *emptied = copy_bytes(prefix, strlen(prefix) - 1);
    return store->kind->remove(store, emptied);
}

struct error *chunk_retire(struct session *session)
{
    AUTO_FREE char *prefix = TAKE(session->state.retiring);
    AUTO_FREE char *archive = TAKE(session->state.archive);

    if (!prefix)
        return NULL;

    struct error *error =
        session->output.store ? retire_files(session->output.store, prefix, archive) : NULL;
    session_note(session, session_save(session));
    return error;
}

static struct error *declare_traces(struct session *session)
{
    VECTOR_FOR_EACH(trace, &session->traces)
        TRY(UNLOCKED(trace_declare(*trace, &session->output)));
    return NULL;
}

static void session_pause(struct session *session)
{
    source_channels_flush(session);
    FOR_EACH_BUFFER(buffer, session)
        UNLOCKED(drain_pause(&buffer->drain));
}

static void session_resume(struct session *session)
{
    FOR_EACH_BUFFER(buffer, session)
        drain_resume(&buffer->drain);
}

/* The drains are paused. With no archive, the old files are removed. */
static struct error *begin_epoch(struct session *session, const char *archive)
{
    struct session_state *state = &session->state;
    const struct session_state before = *state;

    state->retiring = copy_string(session->output.prefix);
    state->archive = copy_string(archive);
    state->epoch++;
    if (archive) {
        state->chunk_id++;
        state->chunk_date = copy_string(ctf_date(time(NULL)).text);
        state->chunk_is_used = state->has_buffers;
    } else {
        state->cleared = state->epoch;
    }

    struct error *error = session_save(session);
    if (archive)
        free(error ? state->chunk_date : before.chunk_date);
    if (error) {
        free(state->retiring);
        free(state->archive);
        *state = before;
        return error;
    }
    chunk_point_output(session);
    error = chunk_retire(session);
    if (!archive)
        session_keep_folder(session);
    if (session->output.store && state->chunk_is_used)
        session_note(session, declare_traces(session));
    return error;
}

/* New rules cost every program a moment, so they are published only if one has state to tell. */
static void ask_for_state(struct session *session)
{
    bool has_state = false;

    VECTOR_FOR_EACH(known, &session->engine->registries)
        has_state |= LOAD(&known->registry->has_state, RELAXED) != 0;
    if (has_state && session->state.is_active)
        session_note(session, engine_publish(session->engine));
}

static struct error *archive_chunk(struct session *session, char **path)
{
    AUTO_FREE char *archive =
        format_string(CTF_ARCHIVES_FOLDER "/%s-%s-%" PRIu64, session->state.chunk_date ?: "chunk",
                      ctf_date(time(NULL)).text, session->state.chunk_id);

    session_pause(session);
    FOR_EACH_BUFFER(buffer, session)
        UNLOCKED(drain_flush(&buffer->drain));
    VECTOR_FOR_EACH(trace, &session->traces)
        session_resend_metadata(session, *trace);

    struct error *error = begin_epoch(session, archive);
    session_resume(session);
    TRY(error);
    ask_for_state(session);

    AUTO_FREE char *folder = session_trace_path(session);
    *path = destination_below(folder, archive);
    return NULL;
}

static bool tell_of_rotation(const struct session *session, struct rotation_news news)
{
    const struct rotation_listener *listener = &session->engine->rotation_listener;

    news.session = session->config->name;
    news.owner_uid = session->config->owner_uid;
    news.time = monotonic_now();
    return listener->hear && listener->hear(listener->data, &news);
}

struct error *chunk_archive(struct session *session, char **path)
{
    const uint64_t id = session->state.chunk_id;
    const bool is_awaited = tell_of_rotation(session, (struct rotation_news){.id = id});
    struct error *error = archive_chunk(session, path);

    /* Whoever hears of the end may read the chunk at once, so a relay must have all of it. */
    if (is_awaited && !error)
        session_settle(session);
    tell_of_rotation(session, (struct rotation_news){
                                  .id = id, .is_finished = true, .archive = error ? NULL : *path});
    return error;
}

static struct error *rotate(struct session *session, uint64_t *id, char **chunk)
{
    if (!session->output.store)
        return error_code(error_new("Session %s writes no trace to rotate", session->config->name),
                          REFUSED_CANNOT_ROTATE);
    if (!session->state.chunk_is_used)
        return error_code(
            error_remedy(error_new("Session %s has recorded nothing since it was %s",
                                   session->config->name,
                                   session->state.was_started ? "last rotated" : "created"),
                         "Start it first."),
            session->state.was_started ? REFUSED_CANNOT_ROTATE : REFUSED_NEVER_STARTED);
    if (session->state.was_cleared_since_stop && session->config->imitates_lttng)
        return error_remedy(REFUSE(REFUSED_CANNOT_ROTATE,
                                   "Session %s has recorded nothing since it was cleared",
                                   session->config->name),
                            "Start it first.");
    session_collect_buffers(session);
    *id = session->state.chunk_id;
    return chunk_archive(session, chunk);
}

/* A scheduled rotation has nobody waiting for it, so it does not wait for a relay. */
struct error *session_rotate(struct session *session, uint64_t *id, char **chunk)
{
    TRY(rotate(session, id, chunk));
    session_settle(session);
    return NULL;
}

struct error *session_clear(struct session *session)
{
    struct store *store = session->output.store;

    if (store && store->kind->check_clear)
        TRY(store->kind->check_clear(store));
    if (!session->state.was_started)
        return NULL;
    session_collect_buffers(session);
    session_pause(session);
    FOR_EACH_BUFFER(buffer, session)
        drain_clear(&buffer->drain);
    VECTOR_FOR_EACH(channel, &session->state.channels)
        channel->totals = (struct stream_totals){0};
    session->state.was_orphaned = false;
    session->state.was_cleared_since_stop = !session->state.is_active;

    struct error *error = begin_epoch(session, NULL);
    session_resume(session);
    ask_for_state(session);
    return error;
}

struct error *session_regenerate_metadata(struct session *session)
{
    const int64_t offset = session_measure_clock_offset(session);

    /*
     * Only setting the clock changes the offset. Noise must not, as readers order the packets of
     * all chunks by it. A live viewer keeps the offset that it has, whatever happens, and a
     * simulator's clock does not keep pace with the machine's.
     */
    if (session->config->mode != SESSION_LIVE && !session_has_plug_in_clock(session) &&
        llabs(offset - session->state.clock_offset) > LEAST_CLOCK_STEP_NS)
        session->state.clock_offset = offset;
    VECTOR_FOR_EACH(trace, &session->traces)
        UNLOCKED(trace_redeclare(*trace, session->state.clock_offset));
    TRY(session_save(session));
    return session->output.store && session->state.chunk_is_used ? declare_traces(session) : NULL;
}

/* Viewers merge streams by time, so they need to know that nothing earlier is still to come. */
static void flush_for_viewers(struct session *session)
{
    struct store *store = session->output.store;
    const uint64_t now = session_now(session),
                   longest_hold = session_ticks(session, LONGEST_HOLD_US);
    uint64_t horizon = now;

    session_collect_buffers(session);
    source_channels_flush(session);
    FOR_EACH_BUFFER(buffer, session)
        drain_raise_floor(&buffer->drain, now);
    UNLOCKED(usleep(FLOOR_MARGIN_US));
    FOR_EACH_BUFFER(buffer, session) {
        UNLOCKED(drain_pause(&buffer->drain));
        horizon = UNLOCKED(drain_flush_up_to(&buffer->drain, horizon));
        drain_resume(&buffer->drain);
    }
    if (now - horizon > longest_hold)
        horizon = now - longest_hold;
    if (store->kind->idle)
        store->kind->idle(store, NULL, horizon);
}

static bool chunk_is_full(const struct drain_output *output)
{
    return output->byte_limit && LOAD(&output->bytes, RELAXED) >= output->byte_limit;
}

bool session_is_due(const struct session *session)
{
    const uint64_t now = monotonic_now();

    return (session->next_rotation && now >= session->next_rotation) ||
           (session->next_live_flush && now >= session->next_live_flush) ||
           (session->next_reclaim && now >= session->next_reclaim) ||
           chunk_is_full(&session->output);
}

void session_keep_time(struct session *session)
{
    const uint64_t now = monotonic_now();
    const bool time_is_up = session->next_rotation && now >= session->next_rotation;

    if (session->next_live_flush && now >= session->next_live_flush) {
        session->next_live_flush = now + 1000 * session->config->live_timer_us;
        flush_for_viewers(session);
    }
    if (session->next_reclaim && now >= session->next_reclaim) {
        session->next_reclaim = session_next_reclaim(session);
        session_reclaim_by_age(session);
    }
    if (time_is_up)
        session->next_rotation = now + 1000 * session->config->rotate_every_us;
    if (time_is_up || chunk_is_full(&session->output)) {
        AUTO_FREE char *chunk = NULL;

        session_note(session, rotate(session, &(uint64_t){0}, &chunk));
    }
}
