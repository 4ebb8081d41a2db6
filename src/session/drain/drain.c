#include "session/drain/drain.h"

#include "shared/ring/clock.h"
#include "shared/ring/pages.h"

#include <sched.h>

void drain_note_failure(struct drain *drain, struct error *error)
{
    if (error)
        error_free(__atomic_exchange_n(&drain->failure, error, __ATOMIC_ACQ_REL));
}

struct error *drain_take_failure(struct drain *drain)
{
    return __atomic_exchange_n(&drain->failure, NULL, __ATOMIC_ACQ_REL);
}

static uint32_t stream_count(const struct drain *drain)
{
    return ring_count(&drain->group.map.geometry);
}

static void release_stored(struct drain *drain, const struct stream_writer *stream)
{
    ring_note_progress(&drain->group.map, monotonic_now());
    ring_release(&drain->group.map, stream->index, stream->state.mark.position);
}

void drain_open(struct drain *drain, const struct stream_place *places, size_t place_count,
                uint64_t start_time)
{
    const struct ring_map *map = &drain->group.map;

    crew_init(&drain->crew, stream_count(drain));
    pthread_mutex_init(&drain->stacks_lock, NULL);
    drain->streams = allocate(stream_count(drain), sizeof *drain->streams);
    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct stream_writer *stream = &drain->streams[index];

        *stream = (struct stream_writer){.group = &drain->group,
                                         .index = index,
                                         .notes = map->set->rings[index].drain_notes,
                                         .state.mark.time = start_time};
        /* A program whose clock is behind must not stamp a record before its packet. */
        STORE(&map->set->rings[index].floor, start_time, RELAXED);
        ring_end_reclaim(map, index);
        if (index < place_count)
            stream->state.place = places[index];
        drain_note_failure(drain, stream_recover(stream));
        if (drain->group.output->store)
            release_stored(drain, stream);
    }
}

void drain_take_over(struct drain *drain)
{
    const struct stream_group *group = &drain->group;

    crew_init(&drain->crew, stream_count(drain));
    pthread_mutex_init(&drain->stacks_lock, NULL);
    drain->has_thread = false;
    group->output->helpers = 0;
    drain->stacks = (struct stack_list){.table = drain->stacks.table};
    trace_learn(group->trace, group->stream_id, drain->catalog);
    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct stream_writer *stream = &drain->streams[index];

        stream->revision = 0;
        stream->listed = (struct stream_place){0};
        drain_note_failure(drain, stream_recover(stream));
        if (group->output->store)
            release_stored(drain, stream);
    }
    if (LOAD(&group->map.set->closed, SEQ_CST) == RING_SET_DISCARDED)
        drain_clear(drain);
}

/* Whoever finds another thread at it waits, as its own records may need the same stacks. */
static struct error *store_stacks(struct drain *drain)
{
    pthread_mutex_lock(&drain->stacks_lock);

    struct error *error = stack_list_store(&drain->stacks, drain->group.trace, drain->group.output);
    pthread_mutex_unlock(&drain->stacks_lock);
    return error;
}

/* False if the run's descriptions could not be stored, and it is counted as lost. */
static bool describe_run(struct drain *drain, struct stream_writer *stream,
                         const struct ring_run *run)
{
    const struct stream_group *group = &drain->group;

    trace_learn(group->trace, group->stream_id, drain->catalog);

    struct error *error = trace_declare(group->trace, group->output) ?: store_stacks(drain);
    if (error)
        stream_drop(stream, run);
    drain_note_failure(drain, error);
    return !error;
}

static bool has_run(const struct stream_writer *stream, const struct ring_mark *head,
                    bool to_the_head)
{
    const struct ring_map *map = &stream->group->map;
    const uint64_t position = stream->state.mark.position;

    return to_the_head ? position != head->position
                       : ring_block_start(map, position) != ring_block_start(map, head->position);
}

/* False if the run was not intact, and has been skipped. The caller moves the tail. */
static bool take_run(struct drain *drain, struct stream_writer *stream,
                     const struct ring_mark *head, char **block_copy)
{
    const struct ring_map *map = &drain->group.map;
    const struct ring_mark from = stream->state.mark;
    struct ring_run run;
    bool intact = ring_read_run(map, stream->index, &from, head, &run);
    if (intact && map->overwrite) {
        *block_copy = *block_copy ?: allocate(1, map->geometry.block_size);
        run.bytes = memcpy(*block_copy, run.bytes, run.size);
        intact = ring_is_intact(map, stream->index, from.position);
    }
    if (intact) {
        if (describe_run(drain, stream, &run))
            drain_note_failure(drain, stream_write(stream, &run));
    } else {
        const struct ring_mark oldest =
            ring_oldest(map, stream->index, &from, head, map->geometry.block_count);

        stream_skip(stream, &oldest);
    }
    drain_free_stored(drain, stream->index, from.position);
    return intact;
}

bool drain_store_run(struct drain *drain, struct stream_writer *stream, bool to_the_head,
                     char **block_copy)
{
    const struct ring_map *map = &drain->group.map;
    struct ring_mark head;

    if (!ring_read_head(map, stream->index, &head) || !has_run(stream, &head, to_the_head))
        return false;

    const bool was_intact = take_run(drain, stream, &head, block_copy);
    ring_release(map, stream->index, stream->state.mark.position);
    return was_intact || map->overwrite;
}

uint64_t drain_store_all(struct drain *drain, struct stream_writer *stream, char **block_copy)
{
    struct ring_mark head;

    if (!ring_read_head(&drain->group.map, stream->index, &head))
        return 0;
    /* Each run takes at least a block, so more runs than this mean a tampered ring. */
    for (uint32_t runs = 2 * drain->group.map.geometry.block_count + 2;
         runs-- && has_run(stream, &head, true);) {
        take_run(drain, stream, &head, block_copy);
        release_stored(drain, stream);
    }
    return head.lost;
}

void drain_close(struct drain *drain)
{
    drain_halt(drain);
    crew_destroy(&drain->crew);
    pthread_mutex_destroy(&drain->stacks_lock);
    error_free(drain->failure);
    stack_list_free(&drain->stacks);
    free(drain->block_copy);
    free(drain->streams);
}

void drain_clear(struct drain *drain)
{
    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct ring_mark head;

        if (ring_read_head(&drain->group.map, index, &head)) {
            stream_clear(&drain->streams[index], &head);
            release_stored(drain, &drain->streams[index]);
        }
    }
    error_free(drain_take_failure(drain));
}

/* A head is only comparable with the state that the stream had when the head was read. */
static bool read_stream_and_head(const struct stream_writer *stream, struct stream_writer *copy,
                                 struct ring_mark *head)
{
    for (;; sched_yield()) {
        const uint32_t revision = LOAD(&stream->revision, ACQUIRE);

        *copy = (struct stream_writer){
            .group = stream->group, .index = stream->index, .state = stream->state};
        __atomic_thread_fence(__ATOMIC_ACQUIRE);

        const bool has_head = ring_read_head(&stream->group->map, stream->index, head);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (revision % 2 == 0 && revision == LOAD(&stream->revision, RELAXED))
            return has_head;
    }
}

unsigned drain_count(struct drain *drain, struct stream_totals *totals)
{
    const struct ring_map *map = &drain->group.map;
    uint64_t fullest = 0;

    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct stream_writer ahead;
        const struct ring_mark *mark = &ahead.state.mark;
        struct ring_mark head;

        if (read_stream_and_head(&drain->streams[index], &ahead, &head)) {
            if (ring_distance(ring_block_start(map, mark->position), head.position) >=
                map->ring_size) {
                const struct ring_mark oldest =
                    ring_oldest(map, index, mark, &head, map->geometry.block_count);

                stream_skip(&ahead, &oldest);
            }

            const uint64_t held = ring_distance(mark->position, head.position);
            fullest = held > fullest ? held : fullest;
            totals->recorded += head.count - mark->count <= held ? head.count - mark->count : 0;
            totals->refused += head.lost > mark->lost ? head.lost - mark->lost : 0;
        }
        stream_totals_add(totals, &ahead.state.totals);
    }
    return (unsigned)((100 * fullest + map->ring_size / 2) / map->ring_size);
}

void drain_count_waits(const struct drain *drain, struct drain_waits *waits)
{
    const struct ring_set *set = drain->group.map.set;

    waits->total_ns += LOAD(&set->waited_ns, RELAXED);
    waits->gave_up |= LOAD(&set->stalled_progress, RELAXED) != 0;
}

void drain_raise_floor(struct drain *drain, uint64_t time)
{
    for (uint32_t index = 0; index < stream_count(drain); index++)
        STORE(&drain->group.map.set->rings[index].floor, time, SEQ_CST);
}
