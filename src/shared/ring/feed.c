#include "shared/ring/feed.h"

bool ring_feed(const struct ring_map *map, uint32_t index, uint32_t id, uint64_t time,
               char *payload, size_t size)
{
    struct record_piece pieces[RECORD_SPARE_PIECES + 1];
    const struct ring_record record = {.id = id,
                                       .staged = payload,
                                       .staged_size = size,
                                       .piece_count = 1,
                                       .pieces = &pieces[RECORD_SPARE_PIECES],
                                       .size = size};
    const enum append_result result = ring_append(map, index, NULL, &record, time);

    if (result == APPENDED_IN_NEW_BLOCK)
        ring_wake_drain(map);
    else if (result == APPEND_TOO_LARGE)
        ring_feed_lost(map, index, 1);
    return result != APPEND_FULL;
}

void ring_feed_lost(const struct ring_map *map, uint32_t index, uint64_t count)
{
    __atomic_fetch_add(&map->set->rings[index].lost, count, __ATOMIC_RELAXED);
}
