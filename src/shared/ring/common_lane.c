#include "shared/ring/common_lane.h"

#include "shared/ring/futex.h"
#include "shared/ring/life.h"

#include <sched.h>

enum {
    MOST_ROUNDS = 8,
    /* Some tens of microseconds: long for a holder that runs, short for a writer that waits. */
    MOST_SPINS = 1000,
    /* Of the writers that find a lane still held after one gave up, only every so many wait. */
    PASSES_BETWEEN_WAITS = 1024,
};

static bool take_if_free(struct ring *lane, uint32_t life)
{
    return !LOAD(&lane->holder, RELAXED) &&
           CAS(&lane->holder, &(uint32_t){0}, life, SEQ_CST, RELAXED);
}

static bool take_from_the_dead(struct ring *lane, uint32_t life)
{
    uint32_t holder = LOAD(&lane->holder, RELAXED);

    return holder != life && !LOAD(&system_calls_forbidden, RELAXED) &&
           (!holder || life_has_ended(holder)) &&
           CAS(&lane->holder, &holder, life, SEQ_CST, RELAXED);
}

static void rest_processor(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Each lane that is used takes memory, so a writer waits a little before it goes to the next. */
static bool wait_for_lane(struct ring *lane, uint32_t life)
{
    const uint32_t passes = LOAD(&lane->passes, RELAXED);

    if (passes % PASSES_BETWEEN_WAITS == 0) {
        for (int spins = 0; spins < MOST_SPINS; spins++) {
            rest_processor();
            if (take_if_free(lane, life))
                return true;
        }
        if (take_from_the_dead(lane, life))
            return true;
    }
    STORE(&lane->passes, passes + 1, RELAXED);
    return false;
}

/* A process may be frozen while its threads hold lanes, so one that holds any leaves the last. */
static bool claim_lane(const struct ring_map *map, uint32_t life, bool is_first_round,
                       uint32_t *index)
{
    bool process_holds_one = false;

    for (*index = 0; *index + process_holds_one < map->geometry.lane_count; ++*index) {
        struct ring *const lane = &map->set->rings[*index];

        if (take_if_free(lane, life) ||
            (is_first_round ? wait_for_lane(lane, life) : take_from_the_dead(lane, life)))
            return true;
        process_holds_one |= LOAD(&lane->holder, RELAXED) == life;
    }
    return false;
}

enum append_result common_lane_append(const struct ring_map *map, uint32_t life,
                                      struct ring_record *record, uint32_t *index)
{
    for (int round = 1; !claim_lane(map, life, round == 1, index); round++) {
        if (round == MOST_ROUNDS) {
            *index = 0;
            return APPEND_INTERRUPTED;
        }
        if (!LOAD(&system_calls_forbidden, RELAXED))
            sched_yield();
    }

    struct ring *const lane = &map->set->rings[*index];
    const enum append_result result = ring_append(map, *index, NULL, record, TIME_FROM_CLOCK);

    if (LOAD(&lane->passes, RELAXED))
        STORE(&lane->passes, 0, RELAXED);
    STORE(&lane->holder, 0, RELEASE);
    return result;
}
