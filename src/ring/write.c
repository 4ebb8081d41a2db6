/* The choice between a CPU's ring and a lane, and what to do when there is no room. */
#include "ring/write.h"

#include "ring/futex.h"
#include "ring/life.h"

#include <errno.h>
#include <sched.h>

enum {
    MOST_INTERRUPTIONS = 16,
    MOST_LANE_SEARCHES = 8,
    DRAIN_CHECK_NS = 100000000,
    LOSSES_BETWEEN_WAKES = 1024,
};

/*
 * From glibc 2.35. The library never registers an area itself: a thread can have only one, and
 * the program may want it.
 */
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));

struct rseq_area no_rseq_area = {.cpu_id = UINT32_MAX};

struct rseq_area *rseq_area_of_thread(void)
{
#if ARCH_HAS_SEQUENCES
    if (&__rseq_size && __rseq_size && kernel_restarts_sequences())
        return (struct rseq_area *)((char *)__builtin_thread_pointer() + __rseq_offset);
#endif
    return &no_rseq_area;
}

static uint32_t own_life(const struct ring_writer *writer)
{
    uint32_t token = LOAD(writer->life, RELAXED);

    if (token)
        return token;
    if (LOAD(&system_calls_forbidden, RELAXED))
        return LIFE_UNKNOWN;

    /* A thread that loses this race keeps a spare token, which is as true as the winner's. */
    token = life_token_create();
    STORE(writer->life, token, RELAXED);
    return token;
}

/*
 * Starts at a lane that belongs to the caller's CPU, so that CPUs seldom meet. It passes only so
 * many of its own process's lanes, which leaves the last to others even if this one is frozen.
 */
static bool claim_lane(const struct ring_writer *writer, bool from_the_dead, uint32_t *index)
{
    const struct ring_geometry *geometry = &writer->map.geometry;
    const uint32_t life = own_life(writer), start = (uint32_t)sched_getcpu() % geometry->cpu_count;
    uint32_t share = geometry->lane_count - geometry->cpu_count;

    for (uint32_t step = 0; share && step < geometry->lane_count; step++) {
        *index = geometry->cpu_count + (start + step) % geometry->lane_count;

        uint32_t *const word = &writer->map.set->rings[*index].holder;
        uint32_t holder = LOAD(word, RELAXED);
        if ((!holder || (from_the_dead && holder != life && life_has_ended(holder))) &&
            __atomic_compare_exchange_n(word, &holder, life, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
            return true;
        share -= holder == life;
    }
    return false;
}

/* Gives APPEND_INTERRUPTED if living writers hold every lane that the process may take. */
static enum append_result append_to_lane(const struct ring_writer *writer,
                                         const struct record *record, uint32_t *index)
{
    for (int search = 0; !claim_lane(writer, search > 0, index); search++) {
        if (search == MOST_LANE_SEARCHES || LOAD(&system_calls_forbidden, RELAXED))
            return APPEND_INTERRUPTED;
        if (search)
            sched_yield();
    }

    const enum append_result result =
        ring_append(&writer->map, *index, NULL, record, TIME_FROM_CLOCK);
    STORE(&writer->map.set->rings[*index].holder, 0, RELEASE);
    return result;
}

static enum append_result append_anywhere(const struct ring_writer *writer, struct rseq_area *area,
                                          const struct record *record, uint32_t *index)
{
    const uint64_t source = writer->use_counter ? TIME_FROM_COUNTER : TIME_FROM_CLOCK;
    enum append_result result;

    for (int attempt = 0; attempt < MOST_INTERRUPTIONS; attempt++) {
        *index = LOAD(&area->cpu_id, RELAXED);
        if (*index >= writer->map.geometry.cpu_count)
            break;
        result = ring_append(&writer->map, *index, area, record, source);
        if (result != APPEND_INTERRUPTED)
            return result;
    }

    const int saved = errno;
    result = append_to_lane(writer, record, index);
    errno = saved;
    return result;
}

/* False if the writer should give up. `*since` is 0 before the record's first wait. */
static bool wait_for_room(const struct ring_writer *writer, uint32_t index, uint64_t *since)
{
    struct ring_set *const set = writer->map.set;
    struct ring *const ring = &set->rings[index];
    const uint64_t now = monotonic_now();
    const uint32_t room = LOAD(&ring->room, SEQ_CST);

    *since = *since ?: now;
    if (now - *since >= writer->patience_ns || LOAD(&set->closed, SEQ_CST) ||
        LOAD(&system_calls_forbidden, RELAXED) || life_has_ended(LOAD(&set->drain_life, RELAXED)))
        return false;

    /* Pairs with ring_release(): either the drain sees the flag, or this sees the new tail. */
    STORE(&ring->writers_waiting, 1, RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (ring_can_open_block(&writer->map, index, LOAD(&ring->head, ACQUIRE)))
        return true;

    const uint64_t left = writer->patience_ns - (now - *since);
    futex_ring(&set->bell);
    futex_wait(&ring->room, room, left < DRAIN_CHECK_NS ? left : DRAIN_CHECK_NS);
    return true;
}

static void count_lost(const struct ring_map *map, uint32_t index)
{
    /* The writer that filled the ring may have died before it woke the drain. */
    if (!(__atomic_fetch_add(&map->set->rings[index].lost, 1, __ATOMIC_RELAXED) %
          LOSSES_BETWEEN_WAKES))
        ring_wake_drain(map);
}

void ring_count_lost(const struct ring_writer *writer, const struct rseq_area *area)
{
    count_lost(&writer->map, LOAD(&area->cpu_id, RELAXED) % writer->map.geometry.cpu_count);
}

bool ring_write(const struct ring_writer *writer, struct rseq_area *area,
                const struct record *record)
{
    for (uint64_t waiting_since = 0;;) {
        uint32_t index = 0;
        const enum append_result result = append_anywhere(writer, area, record, &index);

        if (result == APPENDED)
            return true;
        if (result == APPENDED_IN_NEW_BLOCK) {
            ring_wake_drain(&writer->map);
            return true;
        }

        const int saved = errno;
        const bool again = result != APPEND_TOO_LARGE && writer->patience_ns &&
                           wait_for_room(writer, index, &waiting_since);
        errno = saved;
        if (!again) {
            count_lost(&writer->map, index);
            return result != APPEND_TOO_LARGE;
        }
    }
}
