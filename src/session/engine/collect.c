#include "session/engine/collect.h"

#include "session/engine/chunk.h"
#include "session/engine/output.h"
#include "session/engine/timer.h"
#include "session/engine/traces.h"
#include "shared/ring/life.h"

#include <poll.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    /* Snapshots show what led up to a crash, so the buffers of the last few programs are kept. */
    MOST_ENDED_BUFFERS = 16,
    /* Each costs the daemon a thread. */
    MOST_BUFFERS_OF_A_USER = 1024,
    /* For a maker in another PID namespace, only time can tell. */
    ABANDONED_SECONDS = 60,
};

/* One that nobody has waited for yet has ended too. */
static bool process_has_ended(pid_t pid)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);

    return process < 0 ? errno == ESRCH : poll(&(struct pollfd){process, POLLIN, 0}, 1, 0) > 0;
}

bool segment_is_abandoned(const struct shmid_ds *status)
{
    return !status->shm_nattch && !(status->shm_perm.mode & SHM_DEST) &&
           ((status->shm_cpid > 0 && process_has_ended(status->shm_cpid)) ||
            time(NULL) - status->shm_ctime > ABANDONED_SECONDS);
}

static bool has_too_many(const struct channel *channel, const struct channel_buffer *another)
{
    size_t count = 0;

    VECTOR_FOR_EACH(buffer, &channel->buffers)
        count += (*buffer)->user == another->user && (*buffer)->ipc == another->ipc;
    VECTOR_FOR_EACH(found, &channel->unadopted)
        count += (*found)->user == another->user && (*found)->ipc == another->ipc;
    return count >= MOST_BUFFERS_OF_A_USER;
}

static bool find_channel(const struct engine *engine, uint64_t serial, struct session **found,
                         size_t *index)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        const struct session_state *state = &(*session)->state;

        for (*index = 0; state->has_buffers && *index < state->channels.count; ++*index) {
            *found = *session;
            if (state->channels.items[*index].serial == serial)
                return true;
        }
    }
    return false;
}

/* False if it is not this channel's after all. The segment's creator says whose events it holds. */
static bool adopt(struct session *session, size_t index, struct channel_memory *memory,
                  struct ipc_namespace *ipc, const struct segment_entry *entry)
{
    const struct shmid_ds *status = &entry->status;
    const struct channel_config *config = &session->config->channels.items[index];
    const struct ring_geometry geometry = channel_geometry(session, index);
    const uid_t user = status->shm_perm.cuid;
    const key_t key = channel_key(session->state.channels.items[index].serial, user);
    struct channel_buffer buffer = {
        .memory = memory,
        .size = status->shm_segsz,
        .ipc = ipc,
        .segment = entry->id,
        .user = user,
        .creator = status->shm_cpid,
        /* A container's programs work the key out from their own number for the user. */
        .is_containers = ipc->container && status->shm_perm.__key != IPC_PRIVATE,
    };

    buffer.is_private = ipc->container ? !buffer.is_containers
                                       : config->per_process || status->shm_perm.__key != key ||
                                             channel_user_buffer(session, index, user);
    if (buffer.size != channel_memory_size(&geometry) ||
        (!domain_is_in_programs(config->domain) && (user != geteuid() || ipc->container)))
        return false;
    buffer.drain.group.map = channel_rings(memory, &geometry, false);
    if (has_too_many(&session->channels.items[index], &buffer)) {
        /* Its program would otherwise wait for room for ever. */
        ring_set_close(&buffer.drain.group.map);
        session_note(session,
                     error_remedy(error_new("Programs of user %u are not recorded in channel %s, "
                                            "which has %d of their buffers already",
                                            user, config->name, MOST_BUFFERS_OF_A_USER),
                                  "Use per-user buffers."));
        return false;
    }
    ipc->buffers++;
    *VECTOR_ADD(&session->channels.items[index].unadopted) = copy_bytes(&buffer, sizeof buffer);
    return true;
}

/* Which session it is for is written inside it, so all are told. */
static void report_unmapped(struct engine *engine)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if ((*session)->state.has_buffers)
            session_note(*session,
                         error_remedy(error_system(ENOMEM, "Cannot map a program's buffer, so its "
                                                           "events may be missing"),
                                      "Raise the daemon's `ulimit -v` and vm.max_map_count."));
    }
}

static void examine(struct engine *engine, struct ipc_namespace *ipc, struct segment_entry *entry)
{
    const bool is_abandoned = segment_is_abandoned(&entry->status);
    struct channel_memory *memory = segment_table_attach(&ipc->table, entry->id, &entry->status);
    struct session *session;
    size_t index;

    if (!memory) {
        if (errno == ENOMEM)
            report_unmapped(engine);
        return;
    }
    if (looks_like_channel_memory(&entry->status)) {
        const uint64_t serial = LOAD(&memory->channel, SEQ_CST);
        const bool is_ours = serial && LOAD(&memory->tracer, RELAXED) == engine->policy.identity;

        if (is_ours && find_channel(engine, serial, &session, &index) &&
            adopt(session, index, memory, ipc, entry))
            return;
        if (is_ours || (!serial && is_abandoned))
            segment_table_remove(&ipc->table, entry->id);
    }
    shmdt(memory);
}

static bool should_end_with_its_users(const struct shmid_ds *status)
{
    return status->shm_perm.__key == IPC_PRIVATE &&
           (status->shm_segsz == LIFE_TOKEN_SIZE || status->shm_segsz == BELL_SIZE ||
            looks_like_registry(status->shm_segsz));
}

static void note_known(struct map *known, const struct ipc_namespace *ipc,
                       const struct channel_buffer *buffer)
{
    if (buffer->ipc == ipc)
        map_set(known, (uint32_t)buffer->segment, true);
}

void engine_find_buffers_in(struct engine *engine, struct ipc_namespace *ipc)
{
    segment_vector segments = {0};
    struct map known = {0};

    if (!engine->policy.finds_own_segments && !ipc->is_open_to_all)
        return;
    VECTOR_FOR_EACH(session, &engine->sessions) {
        FOR_EACH_BUFFER(buffer, *session)
            note_known(&known, ipc, buffer);
        VECTOR_FOR_EACH(channel, &(*session)->channels) {
            VECTOR_FOR_EACH(found, &channel->unadopted)
                note_known(&known, ipc, *found);
        }
    }
    segment_table_list(&ipc->table, &segments);
    VECTOR_FOR_EACH(entry, &segments) {
        const struct shmid_ds *status = &entry->status;

        /* One that is marked for removal is a recorder's, or has been finished already. */
        if ((status->shm_perm.mode & SHM_DEST) || !namespace_admits(ipc, status))
            continue;
        if (looks_like_channel_memory(status) && !map_get(&known, entry->id))
            examine(engine, ipc, entry);
        else if (should_end_with_its_users(status) && segment_is_abandoned(status))
            segment_table_remove(&ipc->table, entry->id);
    }
    VECTOR_FREE(&segments);
    map_free(&known);
}

void engine_find_buffers(struct engine *engine)
{
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        engine_find_buffers_in(engine, *ipc);
}

static void end_streams(struct session *session, const struct channel_buffer *buffer)
{
    struct store *store = session->output.store;

    for (uint32_t ring = 0;
         store && store->kind->idle && ring < ring_count(&buffer->drain.group.map.geometry);
         ring++) {
        const struct stream_writer *stream = &buffer->drain.streams[ring];
        AUTO_FREE char *path = stream_path(stream, &stream->state.place);

        if (stream->state.place.file_size)
            store->kind->idle(store, path, UINT64_MAX);
    }
}

/* Whether its programs have gone, and the store has all that they left. */
static bool is_spent(struct channel_buffer *buffer)
{
    if (!buffer->has_ended && may_have_ended(buffer) && !buffer_users(buffer)) {
        buffer->has_ended = true;
        /* A process that enters the container after all must not find it by its key. */
        if (buffer->is_containers)
            segment_table_remove(&buffer->ipc->table, buffer->segment);
    }
    if (!buffer->has_ended)
        return false;
    UNLOCKED(drain_pause(&buffer->drain));

    const bool is_complete = UNLOCKED(drain_flush(&buffer->drain));
    drain_resume(&buffer->drain);
    return is_complete;
}

static bool is_among(const trace_vector *traces, const struct trace_writer *trace)
{
    VECTOR_FOR_EACH(other, traces) {
        if (*other == trace)
            return true;
    }
    return false;
}

/*
 * The buffers of one process share a metadata file, which the next daemon would write again from
 * the buffers that it finds. So none goes until all are spent, and there is nothing left to write.
 */
static void reap_buffers(struct session *session)
{
    trace_vector busy = {0};

    FOR_EACH_BUFFER(buffer, session) {
        if (!is_spent(buffer))
            *VECTOR_ADD(&busy) = buffer->drain.group.trace;
    }
    VECTOR_FOR_EACH(channel, &session->channels) {
        for (size_t index = channel->buffers.count, kept = 0; index--;) {
            struct channel_buffer *buffer = channel->buffers.items[index];

            if (!buffer->has_ended || is_among(&busy, buffer->drain.group.trace))
                continue;
            if (session->kind.retire_buffer)
                session->kind.retire_buffer(session, buffer);
            else if (!session->output.store && kept++ < MOST_ENDED_BUFFERS)
                continue;
            buffer_finish(session, buffer);
            session_resend_metadata(session, buffer->drain.group.trace);
            end_streams(session, buffer);
            buffer_remove(buffer);
            VECTOR_REMOVE(&channel->buffers, index);
        }
    }
    VECTOR_FREE(&busy);
    traces_drop_unused(session);
}

static bool has_unadopted(const struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->channels) {
        if (channel->unadopted.count)
            return true;
    }
    return false;
}

/* Each stays listed until it is among the buffers, or the next search would find it again. */
static void adopt_found(struct session *session, size_t index)
{
    struct channel *channel = &session->channels.items[index];

    while (channel->unadopted.count) {
        AUTO_FREE struct channel_buffer *found = channel->unadopted.items[0];

        buffer_adopt(session, index, found);
        namespace_let_go(found->ipc);
        VECTOR_REMOVE(&channel->unadopted, 0);
    }
}

void session_tend_buffers(struct session *session)
{
    if (!session->state.has_buffers)
        return;
    /* No drain starts before all are adopted, so that any metadata it writes is complete. */
    while (has_unadopted(session)) {
        for (size_t index = 0; index < session->channels.count; index++)
            adopt_found(session, index);
    }
    FOR_EACH_BUFFER(buffer, session)
        session_note(session, buffer_start(session, buffer));
    session_announce_streams(session);
    reap_buffers(session);
}

static void tend(struct session_job *job, struct session *session)
{
    if (session) {
        session->is_tending_queued = false;
        session_tend_buffers(session);
        session_keep_time(session);
        engine_set_timer(session->engine);
    }
    free(job);
}

void session_ask_tending(struct session *session)
{
    if (session->is_tending_queued)
        return;

    struct session_job *job = NEW(struct session_job);
    job->run = tend;
    session->is_tending_queued = true;
    session_submit(session, job);
}

void session_collect_buffers(struct session *session)
{
    engine_find_buffers(session->engine);
    VECTOR_FOR_EACH(other, &session->engine->sessions) {
        if (*other != session && has_unadopted(*other))
            session_ask_tending(*other);
    }
    session_tend_buffers(session);
}

void engine_collect_buffers(struct engine *engine)
{
    engine_find_buffers(engine);
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (has_unadopted(*session) || session_awaits_exits(*session))
            session_ask_tending(*session);
    }
}
