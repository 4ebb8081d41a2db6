/*
 * A session's life. Each step is saved before programs can see it and undone after they no longer
 * can, so that wherever the daemon is killed, the next one finds a state that it can finish.
 */
#include "config/refusal.h"
#include "session/engine/chunk.h"
#include "session/engine/collect.h"
#include "session/engine/older_trace.h"
#include "session/engine/output.h"
#include "session/engine/ring_file.h"
#include "session/engine/source_channel.h"
#include "session/engine/timer.h"
#include "session/engine/trace_clock.h"
#include "session/engine/traces.h"
#include "shared/context/context.h"
#include "shared/ring/clock.h"

#include <time.h>

static void drop_last_channel(struct session *session)
{
    struct channel *channel = &session->channels.items[session->channels.count - 1];

    source_channel_free(channel);
    session->channels.count--;
    channel_drop_unadopted(channel);
    VECTOR_FREE(&channel->buffers);
    string_vector_free(&channel->fired_rules);
    channel_state_clear(&session->state.channels.items[--session->state.channels.count]);
}

void session_free(struct session *session)
{
    struct session_worker *worker = session->worker;

    worker_detach(worker);
    VECTOR_FOR_EACH(channel, &session->channels)
        source_channel_free(channel);
    FOR_EACH_BUFFER(buffer, session)
        buffer_detach(buffer);
    while (session->channels.count)
        drop_last_channel(session);
    VECTOR_FREE(&session->channels);
    VECTOR_FOR_EACH(trace, &session->traces)
        trace_free(*trace);
    VECTOR_FREE(&session->traces);
    error_vector_free(&session->problems);
    if (session->output.store)
        store_close(session->output.store);
    free(session->output.prefix);
    session_state_clear(&session->state);
    session_config_free(session->config);
    free(session);
    worker_release(worker);
}

void engine_add_session(struct engine *engine, struct session *session)
{
    const size_t later = session->kind.is_hidden ? 0 : engine->hidden_count;
    struct session **place = VECTOR_ADD(&engine->sessions) - later;

    memmove(place + 1, place, later * sizeof(struct session *));
    *place = session;
    engine->hidden_count += session->kind.is_hidden;
    engine->maps_are_stale |= !session->kind.is_hidden && session->config->maps.count;
}

struct session *session_reserve(struct engine *engine, const struct session_config *config,
                                struct session_kind kind)
{
    struct session *session = session_new(engine, session_config_copy(config));

    session->kind = kind;
    session->state.number = engine->sessions_made++;
    session->state.seed = random_number();
    session->state.epoch = session->state.state_dump = 1;
    chunk_point_output(session);
    engine_add_session(engine, session);
    return session;
}

static void discard(struct session *session)
{
    struct engine *engine = session->engine;
    size_t index = 0;

    while (engine->sessions.items[index] != session)
        index++;
    VECTOR_REMOVE(&engine->sessions, index);
    engine->hidden_count -= session->kind.is_hidden;
    engine->maps_are_stale |= !session->kind.is_hidden && session->config->maps.count;
    session_free(session);
    engine_set_timer(engine);
}

struct error *session_open(struct session *session)
{
    struct error *error = session_open_output(session) ?: session_save(session);

    if (error)
        discard(session);
    return error;
}

static struct error *open_channels(struct session *session, size_t first)
{
    for (size_t index = first; index < session->channels.count; index++)
        TRY(channel_open(session, index));
    return NULL;
}

static void remove_buffers(struct session *session, size_t first_channel)
{
    for (size_t index = first_channel; index < session->channels.count; index++) {
        channel_remove_buffers(&session->channels.items[index]);
        session->state.channels.items[index].serial = 0;
    }
    traces_drop_unused(session);
    if (!first_channel && session->config->shm_path) {
        AUTO_FREE char *folder = ring_folder(session);

        session_note(session, FILE_CALL("remove", folder, remove_tree(folder)));
    }
}

/* A trace must know of a context before any record has it. */
static void describe_channels(struct session *session)
{
    for (size_t index = 0; index < session->channels.count; index++) {
        VECTOR_FOR_EACH(buffer, &session->channels.items[index].buffers)
            traces_describe_channel(session, index, (*buffer)->drain.group.trace);
    }
}

static struct error *apply_config(struct session *session, size_t old_channel_count)
{
    session->changed_at = monotonic_now();
    add_missing_channels(session);
    describe_channels(session);
    if (session->state.has_buffers)
        TRY(open_channels(session, old_channel_count));
    TRY(session_save(session));
    TRY(source_channels_follow(session));
    session->previous_config = NULL;
    return session->state.is_active ? engine_publish(session->engine) : NULL;
}

/* A buffer has room for stacks only if it was made with it. */
static struct error *check_room_for_stacks(const struct session *session,
                                           const struct session_config *config)
{
    for (size_t index = 0; session->state.has_buffers && index < session->channels.count; index++) {
        const struct channel_config *channel = &config->channels.items[index];

        if (!contexts_have_stack(&channel->contexts) ||
            channel_geometry(session, index).stack_capacity)
            continue;
        return error_remedy(
            error_code(error_new("Channel %s was started with no room for stacks", channel->name),
                       REFUSED_CONTEXT),
            "%s",
            session_keeps_buffers(session)
                ? "Create the session again, and add the context before it starts."
                : "Stop the session, add the context, and start it again.");
    }
    return NULL;
}

struct error *session_reconfigure(struct session *session, const struct session_config *config)
{
    TRY(check_room_for_stacks(session, config));

    AUTO(session_config_free) struct session_config *old = session->config;

    session->config = session_config_copy(config);
    session->previous_config = old;

    struct error *error = apply_config(session, old->channels.count);
    if (error) {
        session->previous_config = old;
        remove_buffers(session, old->channels.count);
        while (session->channels.count > old->channels.count)
            drop_last_channel(session);
        session_config_free(session->config);
        session->config = TAKE(old);
        session->previous_config = NULL;
        describe_channels(session);
        session_note(session, source_channels_follow(session));
        error_free(session_save(session));
    } else if (old->rotate_every_us != config->rotate_every_us ||
               old->rotate_every_bytes != config->rotate_every_bytes) {
        session_set_schedule(session);
    }
    session->engine->maps_are_stale |= !session->kind.is_hidden && session->config->maps.count;
    return error;
}

static struct error *begin_trace(struct session *session)
{
    TRY(session_claim_folder(session));
    session_choose_clock(session);
    session->state.clock_offset = session_measure_clock_offset(session);
    free(session->state.chunk_date);
    session->state.chunk_date = copy_string(ctf_date(time(NULL)).text);
    VECTOR_FOR_EACH(trace, &session->traces)
        trace_redeclare(*trace, session->state.clock_offset);
    return NULL;
}

static void mark_stopped(struct session *session, bool is_stopped)
{
    FOR_EACH_BUFFER(buffer, session)
        STORE(&buffer->drain.group.map.set->is_stopped, is_stopped, SEQ_CST);
    VECTOR_FOR_EACH(other, &session->engine->sessions) {
        if (*other != session && (*other)->state.counts_for == session->state.seed)
            mark_stopped(*other, is_stopped);
    }
}

static struct error *activate(struct session *session)
{
    struct session_state *state = &session->state;

    if (!state->has_buffers) {
        state->start_time = session_now(session);
        state->has_buffers = true;
        TRY(open_channels(session, 0));
    }
    state->is_active = state->was_started = state->chunk_is_used = true;
    state->was_cleared_since_stop = false;
    state->state_dump++;
    session->changed_at = monotonic_now();
    mark_stopped(session, false);
    TRY(session_save(session));
    TRY(source_channels_follow(session));
    session->is_starting = false;
    return engine_publish(session->engine);
}

struct error *session_start(struct session *session)
{
    const struct session_state before = session->state;

    TRY(session_open_output(session));

    AUTO_FREE char *older = before.was_started ? NULL : older_trace_move_aside(session);
    if (!before.was_started)
        TRY(begin_trace(session));
    /* What went wrong for programs before now does not concern this run. */
    registries_refresh(session->engine, NULL);
    error_vector_free(&session->problems);
    if (older)
        session_note(session, error_new("The trace that was in %s is now in %s",
                                        session->config->output, older));
    session->is_starting = true;

    struct error *error = activate(session);
    if (error) {
        session->state.is_active = session->is_starting = false;
        source_channels_end(session);
        if (!before.has_buffers)
            remove_buffers(session, 0);
        session->state.has_buffers = before.has_buffers;
        session->state.was_started = before.was_started;
        session->state.chunk_is_used = before.chunk_is_used;
        error_free(session_save(session));
        if (!before.was_started)
            session_give_up_folder(session);
    }
    session_set_schedule(session);
    if (!error && session->config->imitates_lttng && session->config->mode == SESSION_LIVE) {
        session_announce_streams(session);
        session_settle(session);
    }
    return error;
}

void session_release_writers(struct session *session)
{
    FOR_EACH_BUFFER(buffer, session)
        ring_set_close(&buffer->drain.group.map);
    VECTOR_FOR_EACH(channel, &session->channels) {
        VECTOR_FOR_EACH(found, &channel->unadopted)
            ring_set_close(&(*found)->drain.group.map);
    }
}

/* The streams go on at the next start, and a simulator's clock may not have moved by then. */
static void note_end_time(struct session *session)
{
    FOR_EACH_BUFFER(buffer, session) {
        for (uint32_t ring = 0; ring < ring_count(&buffer->drain.group.map.geometry); ring++) {
            const uint64_t time = buffer->drain.streams[ring].state.mark.time;

            if (time > session->state.start_time)
                session->state.start_time = time;
        }
    }
}

void session_finish_buffers(struct session *session)
{
    struct store *store = session->output.store;

    session_release_writers(session);
    FOR_EACH_BUFFER(buffer, session)
        buffer_finish(session, buffer);
    VECTOR_FOR_EACH(trace, &session->traces)
        session_resend_metadata(session, *trace);
    note_end_time(session);
    session->state.has_buffers = false;
    session_note(session, session_save(session));
    remove_buffers(session, 0);
    if (store && store->kind->idle)
        store->kind->idle(store, NULL, session_now(session));
    session_settle(session);
}

void session_stop(struct session *session)
{
    if (!session->state.is_active)
        return;
    /* A container that began since the last round can still be named. */
    if (session->engine->policy.has_unknown_programs && session_traces_programs(session))
        scanner_look(session->engine);
    registries_refresh(session->engine, NULL);
    source_channels_end(session);
    session->state.is_active = false;
    mark_stopped(session, true);
    session_note(session, session_save(session));
    session_note(session, engine_publish(session->engine));
    session_collect_buffers(session);
    if (!session_keeps_buffers(session))
        session_finish_buffers(session);
    session_set_schedule(session);
}

void session_stop_and_dispose(struct session *session, struct memory_disposal *disposal)
{
    FOR_EACH_BUFFER(buffer, session)
        buffer->disposal = disposal;
    session_stop(session);
    FOR_EACH_BUFFER(buffer, session)
        buffer->disposal = NULL;
    disposal_begin(disposal);
}

struct error *session_complete(struct session *session, char **last_chunk)
{
    struct store *store = session->output.store;

    *last_chunk = NULL;
    session_stop(session);
    if (store && session->state.chunk_id && session->state.chunk_is_used) {
        error_warn(chunk_archive(session, last_chunk));
        session_settle(session);
    }

    AUTO(error_free)
    struct error *problem = store && store->kind->problem ? store->kind->problem(store) : NULL;
    return problem && problem->code == STORE_INCOMPLETE ? TAKE(problem) : NULL;
}

struct error *session_regenerate_statedump(struct session *session)
{
    session->state.state_dump++;
    source_channels_dump_state(session);
    return engine_publish(session->engine);
}

void session_destroy(struct session *session)
{
    AUTO_FREE char *last_chunk = NULL;
    struct store *store = session->output.store;

    error_free(session_complete(session, &last_chunk));
    older_trace_mark(session);
    /* A finished store answers no questions, so no report may find it. */
    session->output.store = NULL;
    if (store && store->kind->finish)
        store->kind->finish(store);
    if (store)
        store_close(store);
    session_forget(session);
    remove_buffers(session, 0);
    /* It stays if anything else is in it. */
    if (session->config->shm_path)
        FILE_CALL("remove", session->config->shm_path, rmdir(session->config->shm_path));
    discard(session);
}
