/* What an event does to a map: each of its rules that matches gives a key, and adds to that. */
#pragma once

#include "probe/binding.h"
#include "probe/emitted_event.h"
#include "probe/thread.h"
#include "shared/map_table.h"

struct planned_update;

struct map_target {
    struct map_table table;
    const struct planned_update *updates;
    uint32_t update_count;
    bool counts_each_match;
    /* If the event only ever adds one to one cell: that, in the first part. */
    uint64_t *only_cell;
};

/* Each of a map's rules that matches is added in turn. False if the binding has no room. */
bool map_target_add(struct map_target *map, struct binding *binding,
                    const struct bound_channel *channel, const struct rule *rule,
                    const struct sillage_description *description,
                    const struct linked_filter *filter, uint32_t *context_bits);
/* Safe in a signal handler. The thread's cache must hold the plan's contexts. */
void map_target_apply(const struct map_target *map, const struct emitted_event *event);

/* For a target with an `only_cell`. False, with nothing done, if the CPU is not known at once. */
static inline bool map_target_count(const struct map_target *map)
{
    const uint32_t cpu = LOAD(&this_thread.area->cpu_id, RELAXED);

    if (__builtin_expect(cpu >= map->table.part_count, 0))
        return false;
    __atomic_fetch_add(map->only_cell + (size_t)cpu * map->table.part_size, 1, __ATOMIC_RELAXED);
    return true;
}
