#include "session/drain/drain.h"

#include "shared/ring/clock.h"
#include "shared/ring/futex.h"
#include "shared/ring/life.h"
#include "shared/ring/pages.h"

#include <sched.h>
#include <signal.h>

enum {
    THREAD_STACK_SIZE = 512 << 10,
    POLL_PERIOD_NS = 1000000,
    /* A writer that breaks the protocol must not keep the thread busy. */
    NONSENSE_PAUSE_US = 1000,
};

enum drain_progress {
    NOTHING_TO_DO,
    STORED,
    SKIPPED,
    NONSENSE,
};

static void note_failure(struct drain *drain, struct error *error)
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

void drain_open(struct drain *drain, const struct stream_place *places, size_t place_count,
                uint64_t start_time)
{
    const struct ring_map *map = &drain->group.map;

    pthread_mutex_init(&drain->lock, NULL);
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
        note_failure(drain, stream_recover(stream));
        if (drain->group.output->store)
            ring_release(map, index, stream->state.mark.position);
    }
}

void drain_take_over(struct drain *drain)
{
    const struct stream_group *group = &drain->group;

    pthread_mutex_init(&drain->lock, NULL);
    drain->has_thread = false;
    drain->stacks = (struct stack_list){.table = drain->stacks.table};
    trace_learn(group->trace, group->stream_id, drain->catalog);
    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct stream_writer *stream = &drain->streams[index];

        stream->revision = 0;
        stream->listed = (struct stream_place){0};
        note_failure(drain, stream_recover(stream));
        if (group->output->store)
            ring_release(&group->map, index, stream->state.mark.position);
    }
    if (LOAD(&group->map.set->closed, SEQ_CST) == RING_SET_DISCARDED)
        drain_clear(drain);
}

/* False if the run's descriptions could not be stored, and it is counted as lost. */
static bool describe_run(struct drain *drain, struct stream_writer *stream,
                         const struct ring_run *run)
{
    const struct stream_group *group = &drain->group;

    trace_learn(group->trace, group->stream_id, drain->catalog);

    struct error *error = trace_declare(group->trace, group->output)
                              ?: stack_list_store(&drain->stacks, group->trace, group->output);
    if (error)
        stream_drop(stream, run);
    note_failure(drain, error);
    return !error;
}

/* Stores the stream's next run, unless it is the head's and only whole blocks are wanted. */
static enum drain_progress take_run(struct drain *drain, struct stream_writer *stream,
                                    const struct ring_mark *head, bool to_the_head)
{
    const struct ring_map *map = &drain->group.map;
    const struct ring_mark from = stream->state.mark;
    struct ring_run run;

    if (to_the_head ? from.position == head->position
                    : ring_block_start(map, from.position) == ring_block_start(map, head->position))
        return NOTHING_TO_DO;

    bool intact = ring_read_run(map, stream->index, &from, head, &run);
    if (intact && map->overwrite) {
        drain->block_copy = drain->block_copy ?: allocate(1, map->geometry.block_size);
        run.bytes = memcpy(drain->block_copy, run.bytes, run.size);
        intact = ring_is_intact(map, stream->index, from.position);
    }
    if (intact) {
        if (describe_run(drain, stream, &run))
            note_failure(drain, stream_write(stream, &run));
    } else {
        const struct ring_mark oldest =
            ring_oldest(map, stream->index, &from, head, map->geometry.block_count);

        stream_skip(stream, &oldest);
    }
    drain_free_stored(drain, stream->index, from.position);
    ring_release(map, stream->index, stream->state.mark.position);
    return intact ? STORED : SKIPPED;
}

static bool owes_a_count(const struct stream_writer *stream)
{
    const struct stream_place *place = &stream->state.place;

    return place->discarded != place->discarded_stored &&
           place->epoch >= stream->group->output->cleared;
}

/* A packet with no records needs a moment of its own: see put_run(). Gives how long it may last. */
static uint64_t reserve_time(const struct drain *drain, const struct stream_writer *stream)
{
    struct ring *ring = &drain->group.map.set->rings[stream->index];
    const struct ring_mark *mark = &stream->state.mark;

    if (LOAD(&ring->floor, RELAXED) < mark->time + 2 * EMPTY_PACKET_NS)
        STORE(&ring->floor, mark->time + 2 * EMPTY_PACKET_NS, SEQ_CST);
    return !LOAD(&ring->holder, SEQ_CST) &&
                   head_position(LOAD(&ring->head, SEQ_CST), mark->position) == mark->position
               ? EMPTY_PACKET_NS
               : 0;
}

uint64_t drain_flush_records(struct drain *drain, struct stream_writer *stream)
{
    struct ring_mark head;

    if (!ring_read_head(&drain->group.map, stream->index, &head))
        return 0;
    /* Each turn takes at least a block, so more turns than this mean a tampered ring. */
    for (uint32_t turns = 2 * drain->group.map.geometry.block_count + 2;
         turns-- && take_run(drain, stream, &head, true) != NOTHING_TO_DO;) {
    }
    return head.lost;
}

static void flush_stream(struct drain *drain, struct stream_writer *stream)
{
    const uint64_t lost = drain_flush_records(drain, stream);
    struct ring_run empty = {.end = stream->state.mark};

    if (lost <= empty.end.lost && !owes_a_count(stream))
        return;
    empty.end.lost = lost;
    empty.end.time += reserve_time(drain, stream);
    if (describe_run(drain, stream, &empty))
        note_failure(drain, stream_end(stream, &empty.end));
}

bool drain_flush(struct drain *drain)
{
    bool is_complete = true;

    for (uint32_t index = 0; drain->group.output->store && index < stream_count(drain); index++) {
        flush_stream(drain, &drain->streams[index]);
        stream_list_file(&drain->streams[index]);
        is_complete &= !owes_a_count(&drain->streams[index]);
    }
    return is_complete;
}

/* A writer in a lane may be stopped after it has read the clock, and is not made to start again. */
uint64_t drain_flush_up_to(struct drain *drain, uint64_t floor)
{
    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct stream_writer *stream = &drain->streams[index];
        const uint32_t holder = LOAD(&drain->group.map.set->rings[index].holder, SEQ_CST);

        drain_flush_records(drain, stream);
        if (holder && stream->state.mark.time < floor && !life_has_ended(holder))
            floor = stream->state.mark.time;
    }
    return floor;
}

/* One block from each ring that has one, so that a busy ring starves no other. */
static enum drain_progress take_whole_blocks(struct drain *drain)
{
    const struct ring_map *map = &drain->group.map;
    enum drain_progress progress = NOTHING_TO_DO;

    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct stream_writer *stream = &drain->streams[index];
        const uint64_t word = LOAD(&map->set->rings[index].head, RELAXED);
        const uint64_t position = stream->state.mark.position;
        struct ring_mark head;

        if (ring_block_start(map, head_position(word, position)) == ring_block_start(map, position))
            continue;

        const enum drain_progress step =
            ring_read_head(map, index, &head) ? take_run(drain, stream, &head, false) : NONSENSE;
        if (step != NOTHING_TO_DO && progress != STORED)
            progress = step;
    }
    return progress;
}

static enum drain_progress make_pass(struct drain *drain, uint64_t *next_switch)
{
    /* A mutex is not fair, and a busy drain would win it every time. */
    while (LOAD(&drain->pausers, RELAXED))
        sched_yield();
    pthread_mutex_lock(&drain->lock);

    const enum drain_progress progress = take_whole_blocks(drain);
    if (drain->switch_period_ns && monotonic_now() >= *next_switch) {
        for (uint32_t index = 0; index < stream_count(drain); index++)
            drain_flush_records(drain, &drain->streams[index]);
        *next_switch = monotonic_now() + drain->switch_period_ns;
    }
    pthread_mutex_unlock(&drain->lock);
    return progress;
}

static uint64_t longest_sleep(const struct drain *drain, uint64_t next_switch)
{
    const uint64_t now = monotonic_now();
    const uint64_t until_switch = !drain->switch_period_ns ? WAIT_FOREVER
                                  : next_switch > now      ? next_switch - now
                                                           : 0;
    const bool must_poll = LOAD(&drain->group.map.set->must_poll, SEQ_CST);
    const uint64_t period = drain->read_period_ns ?: must_poll ? POLL_PERIOD_NS : WAIT_FOREVER;

    return period < until_switch ? period : until_switch;
}

static void *run_drain(void *argument)
{
    struct drain *drain = argument;
    struct ring_set *set = drain->group.map.set;
    uint64_t next_switch = monotonic_now() + drain->switch_period_ns;

    for (;;) {
        const uint32_t bell = LOAD(&set->bell, SEQ_CST);

        if (LOAD(&drain->must_end, SEQ_CST))
            return NULL;

        enum drain_progress progress = make_pass(drain, &next_switch);
        if (progress == NOTHING_TO_DO && !drain->read_period_ns) {
            ring_prepare_sleep(&drain->group.map);
            progress = make_pass(drain, &next_switch);
        }
        if (progress == NOTHING_TO_DO)
            futex_wait(&set->bell, bell, longest_sleep(drain, next_switch));
        else if (progress == NONSENSE || (progress == SKIPPED && !drain->group.map.overwrite))
            usleep(NONSENSE_PAUSE_US);
        STORE(&set->drain_asleep, 0, RELAXED);
    }
}

int start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t blocked;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &blocked);

    const int failure = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return failure;
}

struct error *drain_start(struct drain *drain)
{
    const int failure = start_quiet_thread(&drain->thread, run_drain, drain);

    drain->has_thread = !failure;
    /* Nobody should wait for room that nothing will make. */
    if (failure)
        ring_set_close(&drain->group.map);
    else
        STORE(&drain->group.map.set->closed, RING_SET_OPEN, SEQ_CST);
    return failure ? error_remedy(error_system(failure, "Cannot start a thread for channel %s",
                                               drain->group.channel),
                                  "Raise `ulimit -u`, or stop another session.")
                   : NULL;
}

void drain_halt(struct drain *drain)
{
    STORE(&drain->must_end, true, SEQ_CST);
    /* A program can put the bell back as it was, so one ring may not be enough. */
    while (drain->has_thread) {
        const uint64_t deadline = clock_read(CLOCK_REALTIME) + 10000000;

        futex_ring(&drain->group.map.set->bell);
        drain->has_thread = pthread_timedjoin_np(
            drain->thread, NULL,
            &(struct timespec){(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)});
    }
}

void drain_close(struct drain *drain)
{
    drain_halt(drain);
    pthread_mutex_destroy(&drain->lock);
    error_free(drain->failure);
    stack_list_free(&drain->stacks);
    free(drain->block_copy);
    free(drain->streams);
}

void drain_pause(struct drain *drain)
{
    __atomic_add_fetch(&drain->pausers, 1, __ATOMIC_RELAXED);
    pthread_mutex_lock(&drain->lock);
    __atomic_sub_fetch(&drain->pausers, 1, __ATOMIC_RELAXED);
}

void drain_resume(struct drain *drain)
{
    pthread_mutex_unlock(&drain->lock);
}

void drain_clear(struct drain *drain)
{
    for (uint32_t index = 0; index < stream_count(drain); index++) {
        struct ring_mark head;

        if (ring_read_head(&drain->group.map, index, &head)) {
            stream_clear(&drain->streams[index], &head);
            ring_release(&drain->group.map, index, head.position);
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
