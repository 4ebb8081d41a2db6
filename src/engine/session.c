/*
 * A session's life. Each step is saved before programs can see it and undone after they no longer
 * can, so that wherever the daemon is killed, the next one finds a state that it can finish.
 */
#include "engine/internal.h"
#include "ring/clock.h"

#include <fcntl.h>
#include <time.h>

enum {
    MOST_PROBLEMS = 16
};

static void add_missing_channels(struct session *session)
{
    while (session->channels.count < session->config->channels.count) {
        VECTOR_ADD(&session->channels);
        VECTOR_ADD(&session->state.channels);
    }
}

static void drop_last_channel(struct session *session)
{
    struct channel *channel = &session->channels.items[--session->channels.count];

    kernel_channel_free(channel);
    VECTOR_FREE(&channel->buffers);
    string_vector_free(&channel->fired_rules);
    channel_state_clear(&session->state.channels.items[--session->state.channels.count]);
}

static void forget_problems(struct session *session)
{
    VECTOR_FOR_EACH(problem, &session->problems)
        error_free(*problem);
    VECTOR_FREE(&session->problems);
}

struct session *session_new(struct engine *engine, struct session_config *config)
{
    struct session *session = NEW(struct session);

    session->engine = engine;
    session->config = config;
    session->output.alarm = engine->alarm;
    add_missing_channels(session);
    return session;
}

void session_free(struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->channels)
        kernel_channel_free(channel);
    FOR_EACH_BUFFER(buffer, session)
        buffer_detach(buffer);
    while (session->channels.count)
        drop_last_channel(session);
    VECTOR_FREE(&session->channels);
    VECTOR_FOR_EACH(trace, &session->traces)
        trace_free(*trace);
    VECTOR_FREE(&session->traces);
    forget_problems(session);
    if (session->output.store)
        store_close(session->output.store);
    free(session->output.prefix);
    session_state_clear(&session->state);
    session_config_free(session->config);
    free(session);
}
DEFINE_CLEANUP(struct session *, session_free)

void session_note(struct session *session, struct error *problem)
{
    AUTO(error_free) struct error *unless_new = problem;

    if (!problem || session->problems.count > MOST_PROBLEMS)
        return;
    VECTOR_FOR_EACH(known, &session->problems) {
        if (strcmp((*known)->cause, problem->cause) == 0)
            return;
    }
    *VECTOR_ADD(&session->problems) = session->problems.count == MOST_PROBLEMS
                                          ? error_new("There were more problems than these")
                                          : TAKE(unless_new);
}

void session_pause(struct session *session)
{
    kernel_channels_flush(session);
    FOR_EACH_BUFFER(buffer, session)
        drain_pause(&buffer->drain);
}

void session_resume(struct session *session)
{
    FOR_EACH_BUFFER(buffer, session)
        drain_resume(&buffer->drain);
}

static struct error *open_store(struct session *session)
{
    const struct session_config *config = session->config;

    if (session->output.store || !config->output || config->mode == SESSION_SNAPSHOT)
        return NULL;
    return destination_open(session, config->output, NULL, &session->output.store);
}

struct error *session_create(struct engine *engine, const struct session_config *config,
                             struct session **created)
{
    AUTO(session_free) struct session *session = session_new(engine, session_config_copy(config));

    session->state.number = engine->sessions_made++;
    session->state.seed = random_number();
    session->state.epoch = session->state.state_dump = 1;
    chunk_point_output(session);
    TRY(open_store(session));
    TRY(session_save(session));
    *created = TAKE(session);
    engine_add_session(engine, *created);
    return NULL;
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

        session_note(session, remove_tree(folder));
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
    TRY(kernel_channels_follow(session));
    return session->state.is_active ? engine_publish(session->engine) : NULL;
}

struct error *session_reconfigure(struct session *session, const struct session_config *config)
{
    AUTO(session_config_free) struct session_config *old = session->config;

    session->config = session_config_copy(config);

    struct error *error = apply_config(session, old->channels.count);
    if (error) {
        remove_buffers(session, old->channels.count);
        while (session->channels.count > old->channels.count)
            drop_last_channel(session);
        session_config_free(session->config);
        session->config = TAKE(old);
        describe_channels(session);
        session_note(session, kernel_channels_follow(session));
        error_free(session_save(session));
    } else if (old->rotate_every_us != config->rotate_every_us ||
               old->rotate_every_bytes != config->rotate_every_bytes) {
        session_set_schedule(session);
    }
    return error;
}

const struct session_config *session_config(const struct session *session)
{
    return session->config;
}

bool session_is_active(const struct session *session)
{
    return session->state.is_active;
}

bool session_was_started(const struct session *session)
{
    return session->state.was_started;
}

/* As in LTTng, a session replaces the trace that an earlier one left in its folder. */
static struct error *begin_trace(struct session *session)
{
    struct store *store = session->output.store;

    session->state.clock_offset = measure_clock_offset();
    free(session->state.chunk_date);
    session->state.chunk_date = copy_string(ctf_date(time(NULL)).text);
    VECTOR_FOR_EACH(trace, &session->traces)
        trace_redeclare(*trace, session->state.clock_offset);
    if (!store || destination_is_remote(session->config->output))
        return NULL;
    /* Starting and clearing remove it, and a source tree may well have one of its own. */
    if (store->kind->size(store, "kernel") && !store->kind->size(store, "kernel/metadata"))
        return error_remedy(
            error_new("%s/kernel is in the way, and is not a trace", session->config->output),
            "Give the session a folder of its own.");
    TRY(store->kind->remove(store, "ust/uid"));
    return store->kind->remove(store, "kernel");
}

static void mark_stopped(struct session *session, bool is_stopped)
{
    FOR_EACH_BUFFER(buffer, session)
        STORE(&buffer->drain.group.map.set->is_stopped, is_stopped, SEQ_CST);
}

static struct error *activate(struct session *session)
{
    struct session_state *state = &session->state;

    TRY(open_store(session));
    if (!state->was_started)
        TRY(begin_trace(session));
    if (!state->has_buffers) {
        state->start_time = monotonic_now();
        state->has_buffers = true;
        TRY(open_channels(session, 0));
    }
    state->is_active = state->was_started = state->chunk_is_used = true;
    state->state_dump++;
    session->changed_at = monotonic_now();
    mark_stopped(session, false);
    TRY(session_save(session));
    TRY(kernel_channels_follow(session));
    return engine_publish(session->engine);
}

struct error *session_start(struct session *session)
{
    const struct session_state before = session->state;

    /* What went wrong for programs before now does not concern this run. */
    hubs_refresh(session->engine);
    forget_problems(session);

    struct error *error = activate(session);
    if (error) {
        kernel_channels_end(session);
        if (!before.has_buffers)
            remove_buffers(session, 0);
        session->state.has_buffers = before.has_buffers;
        session->state.was_started = before.was_started;
        session->state.chunk_is_used = before.chunk_is_used;
        session->state.is_active = false;
        error_free(session_save(session));
    }
    session_set_schedule(session);
    return error;
}

static void finish_buffers(struct session *session)
{
    struct store *store = session->output.store;

    FOR_EACH_BUFFER(buffer, session)
        buffer_finish(session, buffer);
    session->state.has_buffers = false;
    session_note(session, session_save(session));
    remove_buffers(session, 0);
    if (store && store->kind->idle)
        store->kind->idle(store, NULL, monotonic_now());
    /* The store itself reports a failure here, for as long as it lasts. */
    error_free(output_settle(&session->output));
}

/* Buffers that nothing drains are what a snapshot reads, so they outlast a stop. */
static bool keeps_buffers(const struct session *session)
{
    return session->config->mode == SESSION_SNAPSHOT || !session->config->output;
}

void session_stop(struct session *session)
{
    if (!session->state.is_active)
        return;
    hubs_refresh(session->engine);
    kernel_channels_end(session);
    session->state.is_active = false;
    mark_stopped(session, true);
    session_note(session, session_save(session));
    session_note(session, engine_publish(session->engine));
    engine_sweep(session->engine);
    if (!keeps_buffers(session))
        finish_buffers(session);
    session_set_schedule(session);
}

void session_destroy(struct session *session, char **last_chunk)
{
    struct engine *engine = session->engine;
    struct store *store = session->output.store;
    size_t index = 0;

    *last_chunk = NULL;
    session_stop(session);
    if (store && session->state.chunk_id && session->state.chunk_is_used) {
        error_warn(chunk_archive(session, last_chunk));
        error_free(output_settle(&session->output));
    }
    if (store && store->kind->finish)
        store->kind->finish(store);
    session_forget(session);
    remove_buffers(session, 0);

    while (engine->sessions.items[index] != session)
        index++;
    VECTOR_REMOVE(&engine->sessions, index);
    session_free(session);
    engine_set_timer(engine);
}

static void reopen_ring_files(struct session *session)
{
    AUTO_FREE char *folder = ring_folder(session);

    for (size_t index = 0; index < session->channels.count; index++)
        session_note(session, channel_adopt_file(session, index, folder, O_RDWR));
}

void session_reopen(struct session *session)
{
    chunk_point_output(session);
    session_note(session, open_store(session));
    session_note(session, chunk_retire(session));
    if (session->config->shm_path && session->state.has_buffers)
        reopen_ring_files(session);
}

/* Buffers that are gone took the places of their streams with them. */
static void replace_missing_buffers(struct session *session)
{
    for (size_t index = 0; index < session->channels.count; index++) {
        const struct channel_config *config = &session->config->channels.items[index];
        AUTO_FREE char *archive = NULL;

        if (config->per_process || channel_own_buffer(session, index))
            continue;
        session_note(session,
                     error_remedy(error_new("The buffers of channel %s were removed while no "
                                            "daemon ran, with the events in them",
                                            config->name),
                                  "Exclude Sillage's segments from `ipcrm` and from RemoveIPC in "
                                  "logind.conf."));
        if (session->output.store)
            session_note(session, chunk_archive(session, &archive));
        channel_remove_buffers(&session->channels.items[index]);
        session_note(session, channel_open(session, index));
        session_note(session, session_save(session));
    }
}

void session_adopt(struct session *session)
{
    session->state.was_orphaned |= session->state.is_active;
    if (session->state.has_buffers)
        replace_missing_buffers(session);
    session_note(session, kernel_channels_follow(session));
    if (session->state.has_buffers && !session->state.is_active && !keeps_buffers(session))
        finish_buffers(session);
    session_set_schedule(session);
}
