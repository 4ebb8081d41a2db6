#include "shared/ring/wait.h"

#include "shared/ring/futex.h"
#include "shared/ring/life.h"

/* For a program that has left its IPC namespace, and so can't tell a dead drain from a slow one. */
#define UNSEEN_DRAIN_LIMIT_NS UINT64_C(5000000000)

enum {
    DRAIN_CHECK_NS = 100000000,
    /* A sleep that took longer was suspended, as by Ctrl-Z, and maybe the drain was too. */
    LONGEST_SLEEP_NS = 1000000000,
};

/* When a thread of this process last found that a drain had stalled, or 0. */
static uint64_t gave_up_at;

static void count_time(struct room_wait *wait)
{
    const uint64_t now = monotonic_now(), passed = now - (wait->checked_at ?: now);
    const uint64_t counted = passed > LONGEST_SLEEP_NS ? DRAIN_CHECK_NS : passed;

    wait->checked_at = now;
    wait->waited_ns += counted;
    wait->stalled_ns += counted;
}

/*
 * The limit is on time that a writer has itself spent waiting, not on the age of the drain's last
 * progress: after Ctrl-Z and `fg` that is old, and a writer may run before the drain does.
 */
static bool drain_has_stalled(const struct ring_map *map, struct room_wait *wait)
{
    const uint64_t limit = LOAD(&map->set->stall_limit_ns, RELAXED)
                               ?: life_can_be_seen() ? 0
                                                     : UNSEEN_DRAIN_LIMIT_NS;
    const uint64_t progress = LOAD(&map->set->drain_progress, RELAXED);

    if (!limit)
        return false;
    if (ring_is_given_up(map->set))
        return true;
    if (progress != wait->drain_progress) {
        const uint64_t earlier = LOAD(&gave_up_at, RELAXED);
        const int64_t overlap = (int64_t)(earlier + map->clock_shift - progress);

        /* A recorder that is stuck for several channels costs the limit once, not once for each. */
        wait->stalled_ns = earlier && overlap > 0 ? overlap : 0;
        wait->drain_progress = progress;
    }
    if (wait->stalled_ns < limit)
        return false;
    STORE(&map->set->stalled_progress, ~progress, RELAXED);
    STORE(&gave_up_at, monotonic_now(), RELAXED);
    return true;
}

bool wait_for_room(const struct ring_writer *writer, uint32_t index, struct room_wait *wait)
{
    struct ring_set *const set = writer->map.set;
    struct ring *const ring = &set->rings[index];
    const uint32_t room = LOAD(&ring->room, SEQ_CST);

    if (LOAD(&set->closed, SEQ_CST) || LOAD(&system_calls_forbidden, RELAXED) ||
        drain_has_stalled(&writer->map, wait))
        return false;
    count_time(wait);
    if (wait->waited_ns >= writer->patience_ns || life_has_ended(LOAD(&set->drain_life, RELAXED)))
        return false;

    /* Pairs with ring_release(): either the drain sees the flag, or this sees the new tail. */
    STORE(&ring->writers_waiting, 1, RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (ring_can_open_block(&writer->map, index, LOAD(&ring->head, ACQUIRE)))
        return true;

    const uint64_t left = writer->patience_ns - wait->waited_ns;
    futex_ring(&set->bell);
    futex_wait(&ring->room, room, left < DRAIN_CHECK_NS ? left : DRAIN_CHECK_NS);
    count_time(wait);
    return true;
}
