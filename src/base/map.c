#include "base/map.h"

#include "base/alloc.h"

static void grow(struct map *map)
{
    struct map old = *map;

    map->capacity = old.capacity * 2 ?: 8;
    map->entries = allocate(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *map_probe(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

void map_set(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity / 2)
        grow(map);

    struct map_entry *entry = map_probe(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

uint64_t map_remove(struct map *map, uint64_t key)
{
    const struct map_entry *entry = map->count ? map_probe(map, key) : NULL;
    const uint64_t value = entry ? entry->value : 0;

    if (!value)
        return 0;

    /* A later entry moves into the hole if the hole lies on its way from its home. */
    size_t mask = map->capacity - 1, hole = entry - map->entries;
    for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - map_home(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
