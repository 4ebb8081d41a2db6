/* A hash table from 64-bit keys to values other than zero. A zeroed map is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value; /* 0 in a free entry */
};

struct map {
    struct map_entry *entries;
    size_t count, capacity; /* the capacity is a power of two, and never reached */
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return ((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

/* The entry that has the key, or else the free one where it would go. */
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t at = map_home(map, key);

    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value : 0;
}

void map_set(struct map *map, uint64_t key, uint64_t value);
/* Gives the value that the key had, or 0. */
uint64_t map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return (void *)(uintptr_t)map_get(map, key);
}

static inline void map_set_pointer(struct map *map, uint64_t key, void *pointer)
{
    map_set(map, key, (uintptr_t)pointer);
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
