/* Empties all the rings of a drain that is paused or halted, side by side if they hold much. */
#include "session/drain/drain.h"

#include "shared/ring/life.h"

enum {
    /* Storing less takes hardly longer than starting a thread. */
    LEAST_BYTES_FOR_THREAD = 256 << 10,
};

struct ring_sweep {
    struct drain *drain;
    void (*visit)(struct ring_sweep *sweep, struct stream_writer *stream, char **block_copy);
    uint32_t next_ring;
    uint64_t floor;
    bool owes_a_count;
};

static void visit_rings(struct ring_sweep *sweep, char **block_copy)
{
    const uint32_t count = ring_count(&sweep->drain->group.map.geometry);

    for (uint32_t ring;
         (ring = __atomic_fetch_add(&sweep->next_ring, 1, __ATOMIC_RELAXED)) < count;)
        sweep->visit(sweep, &sweep->drain->streams[ring], block_copy);
}

static void *help_sweep(void *sweep)
{
    AUTO_FREE char *block_copy = NULL;

    visit_rings(sweep, &block_copy);
    return NULL;
}

static void sweep_rings(struct ring_sweep *sweep)
{
    struct drain *drain = sweep->drain;
    AUTO_FREE pthread_t *threads = NULL;
    uint32_t heavy_rings = 0, started = 0;

    for (uint32_t ring = 0; ring < ring_count(&drain->group.map.geometry); ring++)
        heavy_rings += stream_backlog(&drain->streams[ring]) >= LEAST_BYTES_FOR_THREAD;
    for (; started + 1 < heavy_rings && started < drain->most_helpers; started++) {
        threads = threads ?: allocate(heavy_rings, sizeof *threads);
        if (start_quiet_thread(&threads[started], help_sweep, sweep) != 0)
            break;
    }
    visit_rings(sweep, &drain->block_copy);
    while (started--)
        pthread_join(threads[started], NULL);
}

static void flush_stream(struct ring_sweep *sweep, struct stream_writer *stream, char **block_copy)
{
    const uint64_t lost = drain_store_all(sweep->drain, stream, block_copy);

    drain_note_failure(sweep->drain, stream_end(stream, lost));
    stream_list_file(stream);
    if (stream_owes_a_count(stream))
        STORE(&sweep->owes_a_count, true, RELAXED);
}

bool drain_flush(struct drain *drain)
{
    struct ring_sweep sweep = {.drain = drain, .visit = flush_stream};

    if (drain->group.output->store)
        sweep_rings(&sweep);
    return !sweep.owes_a_count;
}

/* A writer in a lane may be stopped after it has read the clock, and is not made to start again. */
static void flush_to_floor(struct ring_sweep *sweep, struct stream_writer *stream,
                           char **block_copy)
{
    const uint32_t holder = LOAD(&stream->group->map.set->rings[stream->index].holder, SEQ_CST);

    drain_store_all(sweep->drain, stream, block_copy);

    const uint64_t time = stream->state.mark.time;
    uint64_t floor = LOAD(&sweep->floor, RELAXED);
    if (!holder || time >= floor || life_has_ended(holder))
        return;
    while (time < floor && !CAS(&sweep->floor, &floor, time, RELAXED, RELAXED)) {
    }
}

uint64_t drain_flush_up_to(struct drain *drain, uint64_t floor)
{
    struct ring_sweep sweep = {.drain = drain, .visit = flush_to_floor, .floor = floor};

    sweep_rings(&sweep);
    return sweep.floor;
}
