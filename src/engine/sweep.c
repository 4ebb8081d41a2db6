/*
 * Programs make their own buffers where the engine cannot know them beforehand. The system's table
 * of segments is the only list of those, and of the buffers that a killed daemon left.
 */
#include "engine/delivery.h"
#include "engine/internal.h"
#include "ring/life.h"

#include <poll.h>
#include <sys/mman.h>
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

/*
 * A shortage of huge pages raises SIGBUS, so those are refused. Advice about one small page cannot
 * be given for them. It splits any other mapping into two attachments, so that is mapped afresh.
 */
void *segment_attach_untrusted(int id, struct shmid_ds *status)
{
    void *address = segment_attach(id, 0, status);

    if (address &&
        (madvise(address, 1, MADV_DONTFORK) != 0 || shmat(id, address, SHM_REMAP) == (void *)-1)) {
        shmdt(address);
        return NULL;
    }
    if (address)
        madvise(address, status->shm_segsz, MADV_DONTDUMP);
    return address;
}

static bool has_too_many(const struct channel *channel, uid_t user)
{
    size_t count = 0;

    VECTOR_FOR_EACH(buffer, &channel->buffers)
        count += (*buffer)->user == user;
    VECTOR_FOR_EACH(arrival, &channel->arrivals)
        count += (*arrival)->user == user;
    return count >= MOST_BUFFERS_OF_A_USER;
}

static int compare_ids(const void *one, const void *other)
{
    return (*(const int *)one > *(const int *)other) - (*(const int *)one < *(const int *)other);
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
static bool adopt(struct session *session, size_t index, struct channel_memory *memory, int segment,
                  const struct shmid_ds *status)
{
    const struct channel_config *config = &session->config->channels.items[index];
    const struct ring_geometry geometry = channel_geometry(session, index);
    const uid_t user = status->shm_perm.cuid;
    const key_t key = channel_key(session->state.channels.items[index].serial, user);
    struct channel_buffer buffer = {
        .memory = memory,
        .size = status->shm_segsz,
        .segment = segment,
        .user = user,
        .creator = status->shm_cpid,
        .is_private = config->per_process || status->shm_perm.__key != key ||
                      channel_user_buffer(session, index, user),
    };

    if (buffer.size != channel_memory_size(&geometry) ||
        (config->domain == DOMAIN_KERNEL && user != geteuid()))
        return false;
    buffer.drain.group.map = channel_rings(memory, &geometry, false);
    if (has_too_many(&session->channels.items[index], user)) {
        /* Its program would otherwise wait for room for ever. */
        ring_set_close(&buffer.drain.group.map);
        session_note(session,
                     error_remedy(error_new("Programs of user %u are not recorded in channel %s, "
                                            "which has %d of their buffers already",
                                            user, config->name, MOST_BUFFERS_OF_A_USER),
                                  "Use per-user buffers."));
        return false;
    }
    *VECTOR_ADD(&session->channels.items[index].arrivals) = copy_bytes(&buffer, sizeof buffer);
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

static void examine(struct engine *engine, int segment, bool is_abandoned)
{
    struct shmid_ds status;
    struct channel_memory *memory = segment_attach_untrusted(segment, &status);
    struct session *session;
    size_t index;

    if (!memory) {
        if (errno == ENOMEM)
            report_unmapped(engine);
        return;
    }
    if (looks_like_channel_memory(&status)) {
        const uint64_t serial = LOAD(&memory->channel, SEQ_CST);
        const bool is_ours = serial && LOAD(&memory->owner, RELAXED) == engine->identity;

        if (is_ours && find_channel(engine, serial, &session, &index) &&
            adopt(session, index, memory, segment, &status))
            return;
        if (is_ours || (!serial && is_abandoned))
            shmctl(segment, IPC_RMID, NULL);
    }
    shmdt(memory);
}

static bool should_end_with_its_users(const struct shmid_ds *status)
{
    return status->shm_perm.__key == IPC_PRIVATE &&
           (status->shm_segsz == LIFE_TOKEN_SIZE || status->shm_segsz == BELL_SIZE ||
            status->shm_segsz == HUB_SHARED_SIZE || status->shm_segsz == HUB_RECORDER_SIZE);
}

void engine_find_buffers(struct engine *engine)
{
    VECTOR(int) known = {0};

    *VECTOR_ADD(&known) = -1;
    VECTOR_FOR_EACH(session, &engine->sessions) {
        FOR_EACH_BUFFER(buffer, *session)
            *VECTOR_ADD(&known) = buffer->segment;
        VECTOR_FOR_EACH(channel, &(*session)->channels) {
            VECTOR_FOR_EACH(arrival, &channel->arrivals)
                *VECTOR_ADD(&known) = (*arrival)->segment;
        }
    }
    qsort(known.items, known.count, sizeof(int), compare_ids);

    for (struct segment_scan scan = {0}; segment_scan_next(&scan);) {
        const struct shmid_ds *status = &scan.status;

        /* One that is marked for removal is a recorder's, or has been finished already. */
        if ((status->shm_perm.mode & SHM_DEST) ||
            (engine->place != OWNER_SYSTEM_DAEMON && status->shm_perm.cuid != geteuid()))
            continue;
        if (looks_like_channel_memory(status) &&
            !bsearch(&scan.id, known.items, known.count, sizeof(int), compare_ids))
            examine(engine, scan.id, segment_is_abandoned(status));
        else if (should_end_with_its_users(status) && segment_is_abandoned(status))
            shmctl(scan.id, IPC_RMID, NULL);
    }
    VECTOR_FREE(&known);
}

static void end_streams(struct session *session, const struct channel_buffer *buffer)
{
    struct store *store = session->output.store;

    for (uint32_t ring = 0;
         store && store->kind->idle && ring < ring_count(&buffer->drain.group.map.geometry);
         ring++) {
        const struct stream *stream = &buffer->drain.streams[ring];
        AUTO_FREE char *path = stream_path(stream, &stream->state.place);

        if (stream->state.place.file_size)
            store->kind->idle(store, path, UINT64_MAX);
    }
}

/* Whether its programs have gone, and the store has all that they left. */
static bool is_spent(struct channel_buffer *buffer)
{
    buffer->has_ended = buffer->has_ended || (buffer->is_private && !buffer_users(buffer));
    if (!buffer->has_ended)
        return false;
    UNLOCKED(drain_pause(&buffer->drain));

    const bool is_complete = UNLOCKED(drain_flush(&buffer->drain));
    drain_resume(&buffer->drain);
    return is_complete;
}

static bool is_among(const trace_vector *traces, const struct trace *trace)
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

            if (!buffer->has_ended || is_among(&busy, buffer->drain.group.trace) ||
                (!session->output.store && kept++ < MOST_ENDED_BUFFERS))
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

static bool has_arrivals(const struct session *session)
{
    VECTOR_FOR_EACH(channel, &session->channels) {
        if (channel->arrivals.count)
            return true;
    }
    return false;
}

/* Each stays on the list until it is among the buffers, or a sweep would find it a second time. */
static void adopt_arrivals(struct session *session, size_t index)
{
    struct channel *channel = &session->channels.items[index];

    while (channel->arrivals.count) {
        AUTO_FREE struct channel_buffer *arrival = channel->arrivals.items[0];

        buffer_adopt(session, index, arrival);
        VECTOR_REMOVE(&channel->arrivals, 0);
    }
}

void session_tend_buffers(struct session *session)
{
    if (!session->engine->run_directory || !session->state.has_buffers)
        return;
    /* No drain starts before all are adopted, so that any metadata it writes is complete. */
    while (has_arrivals(session)) {
        for (size_t index = 0; index < session->channels.count; index++)
            adopt_arrivals(session, index);
    }
    FOR_EACH_BUFFER(buffer, session)
        session_note(session, buffer_start(session, buffer));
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

static bool awaits_exits(const struct session *session)
{
    FOR_EACH_BUFFER(buffer, session) {
        if (buffer->is_private && (!buffer->has_ended || session->output.store))
            return true;
    }
    return false;
}

void session_sweep(struct session *session)
{
    if (!session->engine->run_directory)
        return;
    engine_find_buffers(session->engine);
    VECTOR_FOR_EACH(other, &session->engine->sessions) {
        if (*other != session && has_arrivals(*other))
            session_ask_tending(*other);
    }
    session_tend_buffers(session);
}

void engine_sweep(struct engine *engine)
{
    if (!engine->run_directory)
        return;
    engine_find_buffers(engine);
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (has_arrivals(*session) || awaits_exits(*session))
            session_ask_tending(*session);
    }
}

bool engine_awaits_exits(const struct engine *engine)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (awaits_exits(*session))
            return true;
    }
    return false;
}
