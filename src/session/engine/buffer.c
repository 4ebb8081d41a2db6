#include "session/engine/buffer.h"

#include "base/units.h"
#include "ctf/packet.h"
#include "session/engine/engine.h"
#include "session/engine/free_memory.h"
#include "session/engine/idle_rules.h"
#include "session/engine/queue_reader.h"
#include "session/engine/ring_file.h"
#include "session/engine/source_channel.h"
#include "session/engine/trace_clock.h"
#include "session/engine/traces.h"
#include "shared/context/context.h"
#include "shared/prefault.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/param.h>
#include <time.h>

enum {
    /* A preempted writer holds its lane, so there must be more lanes than CPUs. */
    LEAST_LANES = 16,
    /* A larger ring gets larger blocks, so that it has no more notes than this. */
    MOST_BLOCKS = 1 << 16,
    LEAST_STACK_CAPACITY = 1 << 18,
    MOST_STACK_CAPACITY = 1 << 26,
};

/* It grows with the rings, so that one setting makes room for both. */
static uint32_t stack_capacity(const struct channel_config *config)
{
    const uint64_t wanted = config->block_size * config->block_count / 4;

    if (!contexts_have_stack(&config->contexts) && config->domain != DOMAIN_SAMPLES)
        return 0;
    return MIN(MAX(wanted, LEAST_STACK_CAPACITY), MOST_STACK_CAPACITY);
}

/* Under LTTng a packet is no larger than its sub-buffer, which a snapshot's size is counted in. */
static uint32_t block_margin(const struct session *session, const struct channel_config *config,
                             uint64_t block_size)
{
    const bool holds_header = session->config->imitates_lttng && session_keeps_buffers(session);

    return MAX(stream_block_margin(block_size, config->file_size, session->config->compresses),
               holds_header ? sizeof(struct ctf_packet) - RECORD_SLACK : 0);
}

struct ring_geometry channel_geometry(const struct session *session, size_t index)
{
    const struct channel_config *config = &session->config->channels.items[index];
    const uint32_t cpus = config->per_channel ? 0 : session->engine->cpu_count;
    const uint64_t ring_size = config->block_size * config->block_count;
    uint64_t block_size = config->block_size;

    if (block_size > RING_MAX_BLOCK_SIZE)
        block_size = RING_MAX_BLOCK_SIZE;
    if (block_size < ring_size / MOST_BLOCKS)
        block_size = ring_size / MOST_BLOCKS;

    const uint32_t lanes = session->state.counts_for ? 0
                           : 2 * cpus > LEAST_LANES  ? 2 * cpus
                                                     : LEAST_LANES;
    return (struct ring_geometry){block_size,
                                  ring_size / block_size,
                                  cpus,
                                  domain_is_in_programs(config->domain) ? lanes : 0,
                                  block_margin(session, config, block_size),
                                  stack_capacity(config),
                                  session->state.counts_for ? session->config->maps.items->most_keys
                                                            : 0};
}

/* One for each CPU that this process may run on, but for the leader's. */
static uint32_t most_helpers(const struct engine *engine)
{
    cpu_set_t cpus;
    const bool is_known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;

    return (is_known ? (uint32_t)CPU_COUNT(&cpus) : engine->cpu_count) - 1;
}

struct channel_buffer *buffer_adopt(struct session *session, size_t index,
                                    const struct channel_buffer *mapped)
{
    const struct channel_config *config = &session->config->channels.items[index];
    const struct ring_geometry geometry = channel_geometry(session, index);
    struct channel_buffer *buffer = copy_bytes(mapped, sizeof *mapped);
    struct trace_writer *trace = buffer_stands_alone(buffer)
                                     ? trace_of_process(session, index, buffer, buffer->creator)
                                     : trace_of_user(session, index, buffer->user);
    const struct history *history =
        buffer_stands_alone(buffer) ? NULL : history_find(session, index, buffer->user);

    buffer->ipc->buffers++;
    buffer->channel_name = copy_string(config->name);
    buffer->drain = (struct drain){
        .group = {.map = channel_rings(buffer->memory, &geometry, config->overwrite),
                  .output = &session->output,
                  .trace = trace,
                  .stream_id = index,
                  .channel = buffer->channel_name,
                  .file_size = config->file_size,
                  .file_count = config->file_count,
                  .padding = session->config->imitates_lttng ? PAD_FULL_FILES : PAD_NOTHING},
        .catalog = &buffer->memory->catalog,
        .stacks.table = channel_stacks(buffer->memory, &geometry),
        .read_period_ns = config->read_timer_us * 1000,
        .switch_period_ns = config->switch_timer_us * 1000,
        .life = buffer->ipc->life,
        .most_helpers = most_helpers(session->engine),
        .frees_stored = config->reclaim == RECLAIM_CONSUMED,
        .frees_spare_lanes = !buffer->file,
    };
    traces_describe_channel(session, index, trace);
    trace_learn(trace, index, buffer->drain.catalog);
    STORE(&buffer->drain.group.map.set->drain_life, buffer->ipc->life, RELAXED);
    STORE(&buffer->drain.group.map.set->stall_limit_ns, config->stall_limit_us * 1000, RELAXED);
    drain_open(&buffer->drain, history ? history->places.items : NULL,
               history ? history->places.count : 0, session->state.start_time);
    return *VECTOR_ADD(&session->channels.items[index].buffers) = buffer;
}

struct error *buffer_start(struct session *session, struct channel_buffer *buffer)
{
    if (session->kind.open_reader && !buffer->reader)
        return session->kind.open_reader(session, buffer);
    if (!session->output.store || buffer->drain.has_thread)
        return NULL;
    TRY(drain_start(&buffer->drain));
    /* A process gets its folder with its first packet, but under LTTng with its buffers. */
    if (buffer_stands_alone(buffer) && !session->config->imitates_lttng)
        return NULL;
    return UNLOCKED(trace_declare(buffer->drain.group.trace, &session->output));
}

/* Pages are taken as they are first written, which is too late to tell the user. */
static struct error *check_memory(const struct session *session, size_t index)
{
    const struct channel_config *config = &session->config->channels.items[index];
    const uint32_t rings = config->per_channel ? 1 : session->engine->cpu_count;
    const uint64_t needed = config->block_size * config->block_count * rings;
    const struct free_memory available = free_memory_measure();

    if (needed <= available.bytes)
        return NULL;

    struct error *error =
        error_system(ENOMEM, "The buffers of channel %s need %s for %u CPUs, but %s is available%s",
                     config->name, show_size(needed).text, session->engine->cpu_count,
                     show_size(available.bytes).text,
                     available.is_cgroup_limited ? " within the cgroup's limit" : "");
    return error_remedy(
        error, "Ask for smaller buffers%s.",
        available.is_cgroup_limited ? ", or raise the limit of the container or service" : "");
}

static struct error *map_segment(const struct session *session, size_t index,
                                 struct channel_buffer *buffer)
{
    /* A program trusts only a segment that its own user created. */
    const struct segment_order order = {
        channel_key(session->state.channels.items[index].serial, buffer->user), buffer->size, 0600,
        buffer->user, session->engine->policy.segments_persist || buffer->user != geteuid()};

    buffer->memory = segment_table_create(&buffer->ipc->table, &order, &buffer->segment);
    if (buffer->memory)
        return NULL;

    const int number = errno;
    AUTO_FREE char *purpose =
        format_string("channel %s", session->config->channels.items[index].name);
    return shared_memory_error(number, purpose);
}

static struct error *create_buffer(struct session *session, size_t index, uid_t user)
{
    const struct ring_geometry geometry = channel_geometry(session, index);
    struct channel_buffer buffer = {.size = channel_memory_size(&geometry),
                                    .ipc = session->engine->namespaces.items[0],
                                    .segment = -1,
                                    .user = user};

    if (session->config->shm_path && user == geteuid()) {
        AUTO_FREE char *folder = ring_folder(session);

        TRY(ring_file_open(session, index, folder, O_RDWR | O_CREAT, &buffer));
    } else {
        TRY(map_segment(session, index, &buffer));
    }
    buffer.memory->tracer = session->engine->policy.identity;
    buffer.memory->created = time(NULL);
    buffer.memory->channel = session->state.channels.items[index].serial;
    trace_teach(trace_of_user(session, index, user), index, &buffer.memory->catalog);

    if (channel_preallocates(&session->config->channels.items[index])) {
        const struct ring_map map = channel_rings(buffer.memory, &geometry, false);

        prefault_pages(map.data, ring_main_count(&geometry) * map.ring_size);
    }
    return buffer_start(session, buffer_adopt(session, index, &buffer));
}

struct error *channel_open(struct session *session, size_t index)
{
    const struct channel_config *config = &session->config->channels.items[index];
    struct channel_state *state = &session->state.channels.items[index];

    if (config->per_process && session->config->shm_path)
        return error_remedy(error_new("--shm-path does not support --buffers-pid"),
                            "Use per-user buffers, with the vpid context to tell processes apart.");
    TRY(session_check_clock(session, config));
    TRY(check_memory(session, index));
    state->serial = random_number();
    state->file_layout = RING_FILE_LAYOUT;
    if (!state->has_begun)
        state->common_contexts = config->contexts.count;
    state->has_begun = true;
    if (config->per_process)
        return NULL;

    TRY(create_buffer(session, index, geteuid()));
    /* Users who were traced before must go on with the same event ids. */
    VECTOR_FOR_EACH(history, &state->histories) {
        if (history->user != geteuid())
            TRY(create_buffer(session, index, history->user));
    }
    return NULL;
}

struct error *channel_adopt_file(struct session *session, size_t index, const char *folder,
                                 int flags)
{
    const struct ring_geometry geometry = channel_geometry(session, index);
    struct channel_buffer buffer = {.size = channel_memory_size(&geometry),
                                    .ipc = session->engine->namespaces.items[0],
                                    .segment = -1,
                                    .user = geteuid()};

    TRY(ring_file_open(session, index, folder, flags, &buffer));
    return buffer_start(session, buffer_adopt(session, index, &buffer));
}

void buffer_finish(struct session *session, struct channel_buffer *buffer)
{
    struct drain *drain = &buffer->drain;

    ring_set_close(&drain->group.map);
    UNLOCKED(drain_halt(drain));
    UNLOCKED(drain_flush(drain));
    buffer->is_finished = true;
    trace_learn(drain->group.trace, drain->group.stream_id, drain->catalog);
    for (uint32_t index = 0; index < ring_count(&drain->group.map.geometry); index++)
        stream_totals_add(&session->state.channels.items[drain->group.stream_id].totals,
                          &drain->streams[index].state.totals);
    drain_count_waits(drain, &session->channels.items[drain->group.stream_id].waits);
    session_note(session, drain_take_failure(drain));
    note_fired_rules(session, buffer);
    if (!buffer_stands_alone(buffer))
        history_note(session, buffer);
}

void buffer_detach(struct channel_buffer *buffer)
{
    if (buffer->reader)
        queue_reader_close(buffer->reader);
    drain_close(&buffer->drain);
    if (buffer->file)
        ring_file_unmap(buffer);
    else if (buffer->memory)
        shmdt(buffer->memory);
    namespace_let_go(buffer->ipc);
    free(buffer->file);
    free(buffer->channel_name);
    free(buffer);
}

void buffer_remove(struct channel_buffer *buffer)
{
    const struct spent_memory spent = {buffer->memory, buffer->drain.group.map,
                                       buffer->drain.stacks.table};

    ring_set_close(&spent.rings);
    UNLOCKED(drain_halt(&buffer->drain));
    if (buffer->file) {
        FILE_CALL("remove", buffer->file, (spent_memory_drop_pages(&spent), unlink(buffer->file)));
    } else {
        if (buffer->disposal) {
            *VECTOR_ADD(&buffer->disposal->segments) = spent;
            buffer->memory = NULL;
        } else {
            spent_memory_drop_pages(&spent);
        }
        segment_table_remove(&buffer->ipc->table, buffer->segment);
    }
    buffer_detach(buffer);
}

void channel_drop_unadopted(struct channel *channel)
{
    VECTOR_FOR_EACH(found, &channel->unadopted) {
        shmdt((*found)->memory);
        namespace_let_go((*found)->ipc);
        free(*found);
    }
    VECTOR_FREE(&channel->unadopted);
}

void channel_remove_buffers(struct channel *channel)
{
    source_channel_end(channel);
    for (; channel->buffers.count; channel->buffers.count--)
        buffer_remove(channel->buffers.items[channel->buffers.count - 1]);
    VECTOR_FREE(&channel->buffers);
    VECTOR_FOR_EACH(found, &channel->unadopted) {
        ring_set_close(&(*found)->drain.group.map);
        segment_table_remove(&(*found)->ipc->table, (*found)->segment);
    }
    channel_drop_unadopted(channel);
}

unsigned buffer_users(const struct channel_buffer *buffer)
{
    return namespace_count_users(buffer->ipc, buffer->segment, 1 + buffer->has_standby);
}
