#include "session/drain/crew.h"

#include "session/drain/drain.h"
#include "session/drain/next_pages.h"
#include "shared/ring/clock.h"
#include "shared/ring/futex.h"

#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>

enum {
    THREAD_STACK_SIZE = 512 << 10,
    POLL_PERIOD_NS = 1000000,
    /*
     * Ringing the bell costs a writer tens of microseconds. So while blocks come this often, the
     * leader polls, if the rings hold what a writer at 4 GB/s adds meanwhile with room to spare.
     */
    BUSY_GAP_NS = 4 * POLL_PERIOD_NS,
    LEAST_ROOM_FOR_NAPS = 6 << 20,
    /* A writer that breaks the protocol must not keep a thread busy. */
    NONSENSE_PAUSE_NS = 10000000,
    /* A helper leaves when it has spent less than an eighth of this time in turns. */
    REVIEW_PERIOD_NS = 1000000000,
    LEAST_BUSY_SHARE = 8,
    /*
     * A longer turn was held up by the store, which more threads would only share out until each
     * of them looked like a stall.
     */
    SLOW_TURN_NS = 500000000,
};

/* What one thread keeps to itself. */
struct crew_member {
    struct drain *drain;
    char *block_copy;
    uint64_t now; /* as of its last search */
    uint64_t busy_ns;
    bool may_hire, was_slow;
};

struct ring_turn {
    uint32_t ring;
    bool to_the_head;
    uint64_t blocks_elsewhere; /* the most that wait in any other ring which nobody has */
};

void crew_init(struct drain_crew *crew, uint32_t ring_count)
{
    free(crew->duties);
    *crew = (struct drain_crew){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_work = PTHREAD_COND_INITIALIZER,
                                .has_changed = PTHREAD_COND_INITIALIZER,
                                .duties = allocate(ring_count, sizeof *crew->duties)};
    TAILQ_INIT(&crew->turns);
}

void crew_destroy(struct drain_crew *crew)
{
    pthread_cond_destroy(&crew->has_changed);
    pthread_cond_destroy(&crew->has_work);
    pthread_mutex_destroy(&crew->lock);
    free(crew->duties);
}

static struct timespec to_timespec(uint64_t time)
{
    return (struct timespec){(time_t)(time / 1000000000), (long)(time % 1000000000)};
}

/*
 * Writers must give up on a ring whose turn hangs, however well the other threads do. So the
 * drain's progress is only that of its oldest turn.
 */
static void note_progress(struct drain *drain, uint64_t now)
{
    const struct ring_duty *oldest = TAILQ_FIRST(&drain->crew.turns);

    ring_note_progress(&drain->group.map, oldest ? oldest->turn_began : now);
}

static uint64_t switch_round(const struct drain *drain, uint64_t now)
{
    return drain->switch_period_ns ? (now - drain->crew.started_at) / drain->switch_period_ns : 0;
}

/* A ring with this many whole blocks shows that the present threads do not keep up. */
static uint64_t blocks_when_behind(const struct ring_geometry *geometry)
{
    return MIN(MAX(geometry->block_count / 8, 2), geometry->block_count - 1);
}

static bool find_turn(struct crew_member *member, struct ring_turn *turn)
{
    struct drain *drain = member->drain;
    const struct ring_geometry *geometry = &drain->group.map.geometry;
    const uint32_t count = ring_count(geometry);
    const uint64_t round = switch_round(drain, member->now = monotonic_now());
    /* Reading a head takes its cache line from a writer, so no more are read than could matter. */
    const bool can_hire = !drain->crew.resting_helpers && member->may_hire &&
                          drain->crew.helpers < drain->most_helpers;
    const uint64_t enough = can_hire ? blocks_when_behind(geometry) : 1;
    bool is_found = false;

    for (uint32_t step = 0; step < count && !(is_found && turn->blocks_elsewhere >= enough);
         step++) {
        const uint32_t ring = (drain->crew.next_ring + step) % count;
        struct ring_duty *duty = &drain->crew.duties[ring];

        if (duty->turn_began || duty->retry_at > member->now)
            continue;

        const uint64_t bytes = stream_backlog(&drain->streams[ring]);
        const uint64_t offset = drain->streams[ring].state.mark.position % geometry->block_size;
        const uint64_t blocks = (offset + bytes) / geometry->block_size;

        if (!bytes) {
            duty->switch_round = round;
        } else if (is_found) {
            turn->blocks_elsewhere = MAX(turn->blocks_elsewhere, blocks);
        } else if (blocks || duty->switch_round != round) {
            *turn = (struct ring_turn){.ring = ring, .to_the_head = !blocks};
            is_found = true;
        }
    }
    return is_found;
}

/* True if the caller is to start a helper, which is counted already. */
static bool call_for_help(struct crew_member *member, uint64_t blocks_elsewhere)
{
    struct drain *drain = member->drain;
    uint32_t *in_session = &drain->group.output->helpers;

    if (drain->crew.resting_helpers) {
        if (blocks_elsewhere)
            pthread_cond_signal(&drain->crew.has_work);
        return false;
    }
    if (!member->may_hire || member->now < drain->crew.hire_after ||
        blocks_elsewhere < blocks_when_behind(&drain->group.map.geometry))
        return false;
    for (uint32_t seen = LOAD(in_session, RELAXED); seen < drain->most_helpers;) {
        if (CAS(in_session, &seen, seen + 1, RELAXED, RELAXED)) {
            drain->crew.helpers++;
            return true;
        }
    }
    return false;
}

static void count_helper_out(struct drain *drain)
{
    __atomic_sub_fetch(&drain->group.output->helpers, 1, __ATOMIC_RELAXED);
    drain->crew.helpers--;
    pthread_cond_broadcast(&drain->crew.has_changed);
}

static void *help(void *argument);

/* Without the helper, the others carry on as they were. */
static void hire(struct drain *drain)
{
    pthread_t thread;

    if (start_quiet_thread(&thread, help, drain) == 0) {
        pthread_detach(thread);
        return;
    }
    pthread_mutex_lock(&drain->crew.lock);
    drain->crew.hire_after = monotonic_now() + REVIEW_PERIOD_NS;
    count_helper_out(drain);
    pthread_mutex_unlock(&drain->crew.lock);
}

static void note_whole_block(struct drain *drain, uint64_t now)
{
    const struct ring_map *map = &drain->group.map;

    if (now - drain->crew.last_block_at < BUSY_GAP_NS &&
        map->ring_size - map->geometry.block_size >= LEAST_ROOM_FOR_NAPS)
        drain->crew.naps_until = now + BUSY_GAP_NS;
    drain->crew.last_block_at = now;
}

/* Only with time to spare: where rings are waiting, the writers' own CPUs do it sooner. */
static void make_next_pages(struct drain *drain, const struct ring_turn *turn)
{
    const struct ring_map *map = &drain->group.map;
    const struct stream_writer *stream = &drain->streams[turn->ring];
    const uint64_t backlog = stream_backlog(stream);

    if (!turn->to_the_head && !turn->blocks_elsewhere && backlog < map->geometry.block_size &&
        turn->ring < map->geometry.cpu_count && !drain->frees_stored)
        next_pages_make(map, turn->ring, stream->state.mark.position + backlog,
                        &drain->crew.duties[turn->ring].pages_made);
}

/* Lets go of the lock meanwhile. The caller must search again, as others passed this ring over. */
static void take_turn(struct crew_member *member, const struct ring_turn *turn)
{
    struct drain *drain = member->drain;
    struct drain_crew *crew = &drain->crew;
    struct ring_duty *duty = &crew->duties[turn->ring];
    const bool hires = call_for_help(member, turn->blocks_elsewhere);

    duty->turn_began = member->now;
    if (turn->to_the_head)
        duty->switch_round = switch_round(drain, member->now);
    else
        note_whole_block(drain, member->now);
    TAILQ_INSERT_TAIL(&crew->turns, duty, link);
    note_progress(drain, member->now);
    crew->next_ring = turn->ring + 1;
    pthread_mutex_unlock(&crew->lock);
    if (hires)
        hire(drain);

    const bool made_sense =
        drain_store_run(drain, &drain->streams[turn->ring], turn->to_the_head, &member->block_copy);
    make_next_pages(drain, turn);
    pthread_mutex_lock(&crew->lock);

    const uint64_t now = monotonic_now(), spent = now - duty->turn_began;
    member->busy_ns += spent;
    member->was_slow = spent >= SLOW_TURN_NS;
    member->may_hire = made_sense && !member->was_slow;
    duty->turn_began = 0;
    duty->retry_at = made_sense ? 0 : now + NONSENSE_PAUSE_NS;
    TAILQ_REMOVE(&crew->turns, duty, link);
    note_progress(drain, now);
    if (crew->pausers && TAILQ_EMPTY(&crew->turns))
        pthread_cond_broadcast(&crew->has_changed);
    /* The leader sees to the retry. */
    if (!made_sense)
        futex_ring(&drain->group.map.set->bell);
}

/* Waits out any pause. False if the thread must end. */
static bool may_go_on(struct drain_crew *crew)
{
    while (crew->pausers && !crew->must_end)
        pthread_cond_wait(&crew->has_changed, &crew->lock);
    return !crew->must_end;
}

static void *help(void *argument)
{
    struct crew_member member = {.drain = argument};
    struct drain_crew *crew = &member.drain->crew;
    uint64_t review_at = monotonic_now() + REVIEW_PERIOD_NS;

    prctl(PR_SET_NAME, "drain-helper");
    pthread_mutex_lock(&crew->lock);
    while (!member.was_slow && may_go_on(crew)) {
        struct ring_turn turn;

        if (find_turn(&member, &turn)) {
            take_turn(&member, &turn);
        } else if (member.now < review_at) {
            const struct timespec deadline = to_timespec(review_at);

            crew->resting_helpers++;
            pthread_cond_clockwait(&crew->has_work, &crew->lock, CLOCK_MONOTONIC, &deadline);
            crew->resting_helpers--;
        } else if (member.busy_ns >= REVIEW_PERIOD_NS / LEAST_BUSY_SHARE) {
            member.busy_ns = 0;
            review_at = member.now + REVIEW_PERIOD_NS;
        } else {
            break;
        }
    }
    /* It leaves to the leader the search that it owes after a turn. */
    if (member.was_slow)
        futex_ring(&member.drain->group.map.set->bell);
    free(member.block_copy);
    count_helper_out(member.drain);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

static uint64_t longest_sleep(const struct drain *drain, uint64_t now, bool naps)
{
    const bool must_poll = naps || LOAD(&drain->group.map.set->must_poll, SEQ_CST);
    const uint64_t period = drain->switch_period_ns;
    uint64_t longest = drain->read_period_ns ?: must_poll ? POLL_PERIOD_NS : WAIT_FOREVER;

    if (period)
        longest = MIN(longest, period - (now - drain->crew.started_at) % period);
    for (uint32_t ring = 0; ring < ring_count(&drain->group.map.geometry); ring++) {
        if (drain->crew.duties[ring].retry_at > now)
            longest = MIN(longest, drain->crew.duties[ring].retry_at - now);
    }
    return longest;
}

static void *lead(void *argument)
{
    struct crew_member member = {.drain = argument, .may_hire = true};
    struct drain *drain = member.drain;
    struct ring_set *set = drain->group.map.set;

    pthread_mutex_lock(&drain->crew.lock);
    while (may_go_on(&drain->crew)) {
        const uint32_t bell = LOAD(&set->bell, SEQ_CST);
        struct ring_turn turn;
        bool has_turn = find_turn(&member, &turn);
        const bool naps = member.now < drain->crew.naps_until;

        if (!has_turn && !drain->read_period_ns && !naps) {
            ring_prepare_sleep(&drain->group.map);
            has_turn = find_turn(&member, &turn);
        }
        if (!has_turn) {
            const uint64_t longest = longest_sleep(drain, member.now, naps);

            note_progress(drain, member.now);
            pthread_mutex_unlock(&drain->crew.lock);
            futex_wait(&set->bell, bell, longest);
            pthread_mutex_lock(&drain->crew.lock);
        }
        STORE(&set->drain_asleep, 0, RELAXED);
        if (has_turn)
            take_turn(&member, &turn);
    }
    pthread_mutex_unlock(&drain->crew.lock);
    free(member.block_copy);
    return NULL;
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
    drain->crew.started_at = monotonic_now();

    const int failure = start_quiet_thread(&drain->crew.leader, lead, drain);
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
    struct drain_crew *crew = &drain->crew;

    pthread_mutex_lock(&crew->lock);
    crew->must_end = true;
    pthread_cond_broadcast(&crew->has_work);
    pthread_cond_broadcast(&crew->has_changed);
    while (crew->helpers)
        pthread_cond_wait(&crew->has_changed, &crew->lock);
    pthread_mutex_unlock(&crew->lock);

    /* A program can put the bell back as it was, so one ring may not be enough. */
    while (drain->has_thread) {
        const struct timespec deadline = to_timespec(clock_read(CLOCK_REALTIME) + 10000000);

        futex_ring(&drain->group.map.set->bell);
        drain->has_thread = pthread_timedjoin_np(crew->leader, NULL, &deadline);
    }
}

void drain_pause(struct drain *drain)
{
    struct drain_crew *crew = &drain->crew;

    pthread_mutex_lock(&crew->lock);
    crew->pausers++;
    while (crew->is_paused || !TAILQ_EMPTY(&crew->turns))
        pthread_cond_wait(&crew->has_changed, &crew->lock);
    crew->is_paused = true;
    pthread_mutex_unlock(&crew->lock);
}

void drain_resume(struct drain *drain)
{
    struct drain_crew *crew = &drain->crew;

    pthread_mutex_lock(&crew->lock);
    crew->is_paused = false;
    crew->pausers--;
    pthread_cond_broadcast(&crew->has_changed);
    pthread_mutex_unlock(&crew->lock);
}
