#include "shared/ring/lane.h"

#include "shared/ring/common_lane.h"
#include "shared/ring/futex.h"
#include "shared/ring/life.h"
#include "shared/ring/plug_ins.h"

enum {
    /* That a block's note has room to name. */
    HIGHEST_CPU = (1 << (64 - RING_CPU_TAG_SHIFT)) - 2,
    MOST_SEARCHES = 8,
    /* Taking another CPU's lane wastes the rest of a block, so only the last searches do. */
    SEARCHES_AMONG_OWN_LANES = 5,
    /* Where a ring overwrites, it also costs the lane's oldest block, so it is put off longer. */
    SEARCHES_BEFORE_OVERWRITING = 250,
};

struct lane_search {
    const struct ring_map *map;
    uint32_t life;
    uint32_t cpu_tag;
    bool takes_from_the_dead, takes_from_other_cpus;
    bool process_holds_one;
    bool has_seen_free_lane; /* of another CPU */
};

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
 * A process may be frozen while its threads hold lanes. So that others can still write, the last
 * lanes go only to a process that was not seen to hold any. There are up to as many as CPUs.
 */
static bool is_reserved(const struct ring_geometry *geometry, uint32_t lane)
{
    return lane + 1 == geometry->lane_count ||
           (lane >= 2 * geometry->cpu_count && lane + geometry->cpu_count >= geometry->lane_count);
}

static bool try_lane(struct lane_search *search, uint32_t lane)
{
    const struct ring_geometry *geometry = &search->map->geometry;
    struct ring *const ring = &search->map->set->rings[geometry->cpu_count + lane];
    const uint32_t tag = LOAD(&ring->lane_cpu_tag, RELAXED);
    uint32_t holder = LOAD(&ring->holder, RELAXED);

    search->process_holds_one |= holder == search->life;
    if (search->process_holds_one && is_reserved(geometry, lane))
        return false;
    if (tag != search->cpu_tag && tag && !search->takes_from_other_cpus) {
        search->has_seen_free_lane |= !holder;
        return false;
    }
    if (holder &&
        (!search->takes_from_the_dead || holder == search->life || !life_has_ended(holder)))
        return false;
    return CAS(&ring->holder, &holder, search->life, SEQ_CST, RELAXED);
}

/* The lane that is least used up, so that the blocks which changes of CPU cost are spread. */
static uint32_t least_used_lane(const struct ring_map *map)
{
    const struct ring *lanes = &map->set->rings[map->geometry.cpu_count];
    uint64_t least = UINT64_MAX;
    uint32_t best = 0;

    for (uint32_t lane = 0; lane < map->geometry.lane_count; lane++) {
        const uint64_t position = LOAD(&lanes[lane].head, RELAXED) & RING_POSITION_MASK;

        if (position < least && !LOAD(&lanes[lane].holder, RELAXED)) {
            least = position;
            best = lane;
        }
    }
    return best;
}

/* Each CPU has lanes that it tries first, so that CPUs seldom meet. */
static bool claim_lane(struct lane_search *search, uint32_t cpu, uint32_t *lane)
{
    const struct ring_geometry *geometry = &search->map->geometry;
    const bool takes_from_other_cpus = search->takes_from_other_cpus;

    search->process_holds_one = search->takes_from_other_cpus = false;
    for (*lane = cpu; *lane < geometry->lane_count; *lane += geometry->cpu_count) {
        if (try_lane(search, *lane))
            return true;
    }
    for (*lane = 0; *lane < geometry->lane_count; ++*lane) {
        if (try_lane(search, *lane))
            return true;
    }
    if (!takes_from_other_cpus)
        return false;
    search->takes_from_other_cpus = true;
    for (uint32_t first = least_used_lane(search->map), i = 0; i < geometry->lane_count; i++) {
        if (try_lane(search, *lane = (first + i) % geometry->lane_count))
            return true;
    }
    return false;
}

static uint32_t own_cpu(void)
{
    const int cpu = current_cpu();

    return cpu < 0 || cpu > HIGHEST_CPU ? 0 : cpu;
}

/* The caller may be on another CPU by the time it has a lane. */
static bool search_for_lane(const struct ring_map *map, uint32_t life, uint32_t *cpu,
                            uint32_t *lane)
{
    struct lane_search search = {.map = map, .life = life};

    for (int searches = 1;; searches++) {
        search.cpu_tag = *cpu + 1;
        if (claim_lane(&search, *cpu, lane))
            return true;

        const bool may_yield = !LOAD(&system_calls_forbidden, RELAXED);
        const int patience =
            map->overwrite && (search.has_seen_free_lane || search.process_holds_one)
                ? SEARCHES_BEFORE_OVERWRITING
                : 0;
        if (may_yield ? searches >= MOST_SEARCHES + patience : search.takes_from_other_cpus)
            return false;
        /* The holders of this CPU's lanes were most likely preempted on it. */
        if (may_yield && searches > 1)
            sched_yield();
        /* A plug-in is asked once for each record, as under LTTng. */
        if (!LOAD(&plug_ins.read_cpu, RELAXED))
            *cpu = own_cpu();
        search.takes_from_the_dead = may_yield;
        search.takes_from_other_cpus =
            !may_yield || searches >= SEARCHES_AMONG_OWN_LANES + patience;
    }
}

static enum append_result append_and_release(const struct ring_map *map, uint32_t index,
                                             struct ring_record *record, uint32_t cpu_tag)
{
    struct ring *const ring = &map->set->rings[index];
    const bool changes_cpu = LOAD(&ring->lane_cpu_tag, RELAXED) != cpu_tag;
    /* A writer that is killed after its commit must not leave the old CPU's tag on its block. */
    if (changes_cpu) {
        STORE(&ring->lane_cpu_tag, 0, RELAXED);
        record->cpu_tag = cpu_tag;
    }

    const enum append_result result = ring_append(map, index, NULL, record, TIME_FROM_CLOCK);
    if (changes_cpu && (result == APPENDED || result == APPENDED_IN_NEW_BLOCK))
        STORE(&ring->lane_cpu_tag, cpu_tag, RELEASE);
    record->cpu_tag = 0;
    STORE(&ring->holder, 0, RELEASE);
    return result;
}

enum append_result lane_search_and_append(const struct ring_writer *writer,
                                          struct ring_record *record, uint32_t *index)
{
    const struct ring_map *map = &writer->map;
    const uint32_t life = own_life(writer);
    uint32_t cpu = own_cpu(), lane;

    if (!map->geometry.cpu_count)
        return common_lane_append(map, life, record, index);
    if (!search_for_lane(map, life, &cpu, &lane)) {
        *index = cpu % map->geometry.cpu_count;
        return APPEND_INTERRUPTED;
    }
    *index = map->geometry.cpu_count + lane;

    return append_and_release(map, *index, record, cpu + 1);
}

static bool take_state_lane(struct ring *lane, uint32_t life)
{
    const bool may_yield = !LOAD(&system_calls_forbidden, RELAXED);

    for (int searches = 0; searches < SEARCHES_BEFORE_OVERWRITING; searches++) {
        uint32_t holder = LOAD(&lane->holder, RELAXED);

        if ((!holder || (may_yield && holder != life && life_has_ended(holder))) &&
            CAS(&lane->holder, &holder, life, SEQ_CST, RELAXED))
            return true;
        if (may_yield)
            sched_yield();
    }
    return false;
}

bool lane_write_state(const struct ring_writer *writer, struct ring_record *record)
{
    const struct ring_map *map = &writer->map;
    const uint32_t index = ring_count(&map->geometry);

    if (!writer->has_state_lane || !take_state_lane(&map->set->rings[index], own_life(writer)))
        return false;

    /* All pass for the first CPU's, since a change of CPU would cost a block. */
    const enum append_result result =
        append_and_release(map, index, record, map->geometry.cpu_count > 0);
    if (result == APPENDED_IN_NEW_BLOCK)
        ring_wake_drain(map);
    return result == APPENDED || result == APPENDED_IN_NEW_BLOCK;
}
