/* Writes what a session's buffers hold now, be they in memory or left in files by a crash. */
#include "session/drain/snapshot.h"
#include "base/units.h"
#include "session/engine/chunk.h"
#include "session/engine/collect.h"
#include "session/engine/output.h"
#include "session/engine/source_channel.h"
#include "session/engine/trace_clock.h"
#include "shared/context/runtime.h"
#include "shared/ring/clock.h"

#include <ctype.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <time.h>

/* The most that the rings in use hold in their newest `blocks` blocks. */
static uint64_t size_with(const struct session *session, uint64_t blocks)
{
    uint64_t size = 0;

    FOR_EACH_BUFFER(buffer, session) {
        const struct ring_map *map = &buffer->drain.group.map;
        const uint64_t taken =
            blocks < map->geometry.block_count ? blocks : map->geometry.block_count;

        for (uint32_t ring = 0; ring < ring_count(&map->geometry); ring++)
            size +=
                LOAD(&map->set->rings[ring].head, RELAXED) ? taken * map->geometry.block_size : 0;
    }
    return size;
}

static struct error *blocks_within(const struct session *session, uint64_t max_size,
                                   uint32_t *blocks)
{
    *blocks = max_size ? 0 : UINT32_MAX;
    for (uint32_t bit = 1U << 31; max_size && bit; bit >>= 1) {
        if (size_with(session, *blocks | bit) <= max_size)
            *blocks |= bit;
    }
    if (*blocks)
        return NULL;
    return error_remedy(error_new("A snapshot of %s cannot hold a sub-buffer of each stream",
                                  show_size(max_size).text),
                        "Allow at least %s.", show_size(size_with(session, 1)).text);
}

static void put_running(struct buffer *out, const struct engine *engine)
{
    arrival_vector arrivals = {0};
    AUTO_BUFFER struct buffer pids = {0};

    engine_list_arrivals(engine, &arrivals);
    VECTOR_FOR_EACH(arrival, &arrivals) {
        if (arrival_is_present(arrival))
            buffer_printf(&pids, " %d", arrival->pid);
    }
    ctf_write_text(out, "sillage_snapshot_running", pids.data ?: "");
    VECTOR_FREE(&arrivals);
}

static void put_span(struct buffer *out, const struct snapshot_cause *cause, int64_t clock_offset)
{
    AUTO_FREE char *name = copy_string(cause->span);

    /* A program chose the name. */
    for (char *at = name; *at; at++)
        *at = isascii(*at) && isprint(*at) && !strchr("\"\\", *at) ? *at : '_';
    ctf_write_text(out, "sillage_cause_span", name);
    ctf_write_number(out, "sillage_cause_begin", cause->begin + clock_offset);
    ctf_write_number(out, "sillage_cause_ended", cause->has_ended);
    ctf_write_number(out, "sillage_cause_tid", cause->tid);
    ctf_write_number(out, "sillage_cause_pid_ns", cause->pid_ns);
}

/* Entries for the metadata's `env`, on when and why it was taken: see docs/reports.md. */
static char *snapshot_moment(const struct session *session, const struct snapshot_cause *cause)
{
    AUTO_BUFFER struct buffer out = {0};

    ctf_write_number(&out, "sillage_snapshot_time", monotonic_now() + session->state.clock_offset);
    ctf_write_number(&out, "sillage_snapshot_pid_ns", context_pid_namespace());
    put_running(&out, session->engine);
    if (cause->pid) {
        ctf_write_number(&out, "sillage_cause_pid", cause->pid);
        ctf_write_number(&out, "sillage_cause_end", cause->end + session->state.clock_offset);
    }
    if (*cause->span)
        put_span(&out, cause, session->state.clock_offset);
    return buffer_take(&out);
}

/* A program with the library of an older release leaves no name, but does describe its events. */
static bool has_had_writers(const struct session *session, const struct trace_writer *trace)
{
    FOR_EACH_BUFFER(buffer, session) {
        if (buffer->drain.group.trace == trace &&
            (trace->identity.is_kernel || *buffer->memory->program ||
             catalog_count(&buffer->memory->catalog)))
            return true;
    }
    return false;
}

typedef VECTOR(struct snapshot) snapshot_vector;

static struct error *write_trace(struct trace_writer *original, snapshot_vector *snapshots,
                                 const char *moment, struct drain_output *output)
{
    struct trace_writer *trace = trace_copy(original, random_number());

    trace->identity.more_environment = moment;

    struct error *error = trace_declare(trace, output);

    VECTOR_FOR_EACH(snapshot, snapshots) {
        if (!error && snapshot->group.trace == original)
            error = snapshot_write(snapshot, trace, output);
    }
    trace_free(trace);
    return error;
}

/* A packet is larger than its block by a header, unless the session's blocks leave room for it. */
static void shorten_to(snapshot_vector *snapshots, uint64_t max_size)
{
    for (bool can_shorten = true; can_shorten;) {
        uint64_t size = 0;

        VECTOR_FOR_EACH(snapshot, snapshots)
            size += snapshot_size(snapshot);
        if (size <= max_size)
            return;
        can_shorten = false;
        VECTOR_FOR_EACH(snapshot, snapshots)
            can_shorten |= snapshot_shorten(snapshot);
    }
}

/*
 * Every ring is copied before any is written, so that they all end at nearly the same moment. With
 * a wanted name the snapshot gets a new folder in the destination, and `*name` is that folder's.
 */
static struct error *take_snapshot(struct session *session, const char *destination,
                                   const char *wanted, uint64_t max_size,
                                   const struct snapshot_cause *cause, char **name)
{
    struct drain_output output = {.prefix = "", .epoch = 1};
    snapshot_vector snapshots = {0};
    uint32_t blocks;

    session_collect_buffers(session);
    source_channels_flush(session);
    TRY(blocks_within(session, max_size, &blocks));

    /* Before the copies, so that a call which has no end in them was still open then. Its times are
     * the machine's. */
    AUTO_FREE char *moment =
        cause && !session_has_plug_in_clock(session) ? snapshot_moment(session, cause) : NULL;
    FOR_EACH_BUFFER(buffer, session) {
        UNLOCKED(drain_pause(&buffer->drain));
        UNLOCKED(snapshot_take(VECTOR_ADD(&snapshots), &buffer->drain, blocks));
        drain_resume(&buffer->drain);
        if (max_size && session->config->imitates_lttng)
            snapshots.items[snapshots.count - 1].group.padding = PAD_TO_PAGES;
    }
    if (max_size && !session->config->imitates_lttng)
        shorten_to(&snapshots, max_size);

    struct error *error = wanted ? destination_claim(session, destination, wanted, name) : NULL;
    error = error ?: destination_open(session, destination, wanted ? *name : NULL, &output.store);
    VECTOR_FOR_EACH(trace, &session->traces) {
        if (!error && (!session->config->imitates_lttng || has_had_writers(session, *trace)))
            error = UNLOCKED(write_trace(*trace, &snapshots, moment, &output));
    }
    error = error ?: output_settle(&output);
    VECTOR_FOR_EACH(snapshot, &snapshots)
        snapshot_free(snapshot);
    VECTOR_FREE(&snapshots);
    if (output.store && output.store->kind->finish)
        output.store->kind->finish(output.store);
    if (output.store)
        store_close(output.store);
    return error;
}

struct error *session_snapshot_into(struct session *session, const char *folder,
                                    const struct snapshot_cause *cause)
{
    return take_snapshot(session, folder, NULL, 0, cause, NULL);
}

struct error *session_snapshot(struct session *session, const struct snapshot_output *output,
                               const struct snapshot_cause *cause, char **path)
{
    const struct shown date = show_stamp(time(NULL));
    AUTO_FREE char *name = NULL;
    AUTO_FREE char *wanted = format_string("%s-%s-%" PRIu64, output->name ?: "snapshot", date.text,
                                           session->state.snapshots_taken);
    TRY(take_snapshot(session, output->destination, wanted, output->max_size, cause, &name));
    session->state.snapshots_taken++;
    session_note(session, session_save(session));
    *path = destination_below(output->destination, name);
    return NULL;
}

static struct error *salvage_session(const char *state_path, const char *output)
{
    AUTO_FREE char *folder = copy_bytes(state_path, strrchr(state_path, '/') - state_path);
    struct ipc_namespace *no_namespace = &(struct ipc_namespace){.table = segment_table_own()};
    struct engine engine = {.cpu_count = 1, .namespaces = {&no_namespace, 1, 1}, .alarm = -1};
    struct session *session;

    TRY(session_load(&engine, state_path, true, &session));
    session->config->owner_uid = 0;
    chunk_point_output(session);

    AUTO_FREE char *name = NULL;
    struct error *error = NULL;
    for (size_t index = 0; index < session->channels.count; index++)
        error = error ?: channel_adopt_file(session, index, folder, O_RDONLY);
    error = error ?: take_snapshot(session, output, strrchr(folder, '/') + 1, 0, NULL, &name);
    session_free(session);
    return error;
}

struct error *engine_salvage(const char *shm_path, const char *output)
{
    AUTO_FREE char *root = realpath(shm_path, NULL);
    AUTO_FREE char *target = NULL;
    struct error *error = NULL;
    bool found = false;

    if (!root)
        return error_system(errno, "Cannot open %s", shm_path);
    TRY(make_folders(output, 0770));
    if (!(target = realpath(output, NULL)))
        return error_system(errno, "Cannot open %s", output);

    FTS *walk = fts_open((char *[]){root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && !error && (entry = fts_read(walk));) {
        if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
            strcmp(entry->fts_name, SALVAGE_FILE) == 0) {
            found = true;
            error = salvage_session(entry->fts_path, target);
        }
    }
    if (walk)
        fts_close(walk);
    if (!found)
        return error_remedy(error_new("There are no buffers in %s", shm_path),
                            "Name the --shm-path of a session that was running, or a copy of it.");
    return error;
}
