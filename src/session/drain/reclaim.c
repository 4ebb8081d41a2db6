/* Decides how much of each ring a drain can do without. */
#include "session/drain/drain.h"

#include "shared/ring/pages.h"

/* The latest start of a block, or the head, before which no record is later than `time`. */
static bool find_old_end(const struct ring_map *map, uint32_t index, const struct ring_mark *head,
                         uint64_t time, struct ring_mark *end)
{
    const struct ring_mark lap_ago = {.position = head->position - map->ring_size};

    *end = *head;
    for (uint32_t blocks = 1; end->time > time; blocks++) {
        if (blocks > map->geometry.block_count)
            return false;
        *end = ring_oldest(map, index, &lap_ago, head, blocks);
    }
    return true;
}

void drain_reclaim(struct drain *drain, uint64_t time, struct drain_reclaimed *reclaimed)
{
    const struct ring_map *map = &drain->group.map;

    for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
        struct stream_writer *stream = &drain->streams[index];
        const struct stream_state *state = &stream->state;
        const uint64_t overwritten = state->totals.overwritten;
        struct ring_mark head, end;

        if (!ring_read_head(map, index, &head) || !find_old_end(map, index, &head, time, &end))
            continue;
        if (end.position > state->mark.position && drain->group.output->store)
            drain_store_all(drain, stream, &drain->block_copy);
        else if (end.position > state->mark.position && map->overwrite)
            stream_skip(stream, &end);
        reclaimed->dropped_events += state->totals.overwritten - overwritten;
        reclaimed->bytes +=
            ring_reclaim(map, index, drain->life,
                         end.position < state->mark.position ? end.position : state->mark.position);
    }
}

void drain_free_stored(struct drain *drain, uint32_t index, uint64_t from)
{
    const struct ring_map *map = &drain->group.map;
    const uint64_t stored = drain->streams[index].state.mark.position;
    /* Without a ring for each CPU, the lanes after the first only bridge a writer's absence. */
    const bool is_spare = !map->geometry.cpu_count && index && drain->frees_spare_lanes &&
                          !LOAD(&map->set->must_poll, RELAXED);

    if (!drain->frees_stored && !is_spare)
        return;
    /* Unless the ring overwrites, no writer enters a block until the tail has left it. */
    if (map->overwrite)
        ring_reclaim(map, index, drain->life, stored);
    else
        ring_free_pages(map, index, ring_block_start(map, from), stored);
}
