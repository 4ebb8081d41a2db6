/*
 * The counters of a map, in a buffer's memory: keys that are only ever added, and for each CPU a
 * part with their cells. Nothing takes a lock, and a writer that is killed or frozen in the middle
 * of adding a key costs only that key's room. Zeroed memory is an empty table.
 */
#pragma once

#include "shared/ring/layout.h"

enum {
    MAP_MOST_KEY_BYTES = 255,
    /* A bucket is an eighth of its values wide. */
    MAP_BUCKET_BITS = 3,
    MAP_BUCKET_COUNT = (65 - MAP_BUCKET_BITS) << MAP_BUCKET_BITS,
    MAP_MOST_HISTOGRAMS = 256,
    /* Room for the keys of writers that lost a race to add the same one. */
    MAP_SPARE_KEYS = 256,
};

/* These numbers, and the next ones, are part of the shared-memory format. */
enum map_operation {
    MAP_COUNT,
    MAP_SUM,
    MAP_HISTOGRAM, /* its cells are the sum, and then the buckets */
    MAP_OPERATION_COUNT,
};

/* The first cells of each part count the events that changed no key's. */
enum map_miss {
    MAP_MISS_FULL,
    MAP_MISS_NO_FIELD,
    MAP_MISS_UNPAIRED,
    MAP_MISS_COUNT,
};

struct map_key {
    uint32_t cell; /* its first */
    uint8_t operation;
    uint8_t is_duration; /* its values are spans' lengths, in nanoseconds */
    uint8_t has_overflowed;
    uint8_t length;
    char text[MAP_MOST_KEY_BYTES + 1];
};

struct map_header {
    uint32_t key_count;             /* that can be found */
    uint32_t keys_used, cells_used; /* also by those that are being added, or never were */
    _Alignas(64) uint32_t slots[];  /* one more than a key's index, by its hash */
};

/* A process's private knowledge of where a table's parts are. */
struct map_table {
    struct map_header *header;
    struct map_key *keys;
    uint64_t *cells;
    uint32_t capacity, slot_count, part_count, part_size; /* the last in cells */
};

uint64_t map_table_size(uint32_t capacity, uint32_t part_count);
struct map_table map_table_at(void *memory, uint32_t capacity, uint32_t part_count);

/* Adds the key, without its cell, if it is new. NULL if there is no room. */
struct map_key *map_table_find(const struct map_table *table, const struct map_key *wanted);
/* The key in a slot, or NULL. Programs can write anything here, so it is checked and copied. */
struct map_key *map_table_read(const struct map_table *table, uint32_t slot, struct map_key *copy);

static inline uint32_t map_cell_count(enum map_operation operation)
{
    return operation == MAP_HISTOGRAM ? 1 + MAP_BUCKET_COUNT : 1;
}

/* Whether the cells that a key claims are inside a part. */
static inline bool map_key_fits(const struct map_table *table, uint32_t cell,
                                enum map_operation operation)
{
    return cell >= MAP_MISS_COUNT && cell <= table->part_size - map_cell_count(operation);
}

static inline uint64_t *map_cells(const struct map_table *table, uint32_t part, uint32_t cell)
{
    return &table->cells[(size_t)part * table->part_size + cell];
}

/* A value below zero is in the first. */
static inline uint32_t map_bucket(int64_t value)
{
    const uint64_t size = value < 0 ? 0 : value;
    const int shift = 63 - MAP_BUCKET_BITS - __builtin_clzll(size | 1 << MAP_BUCKET_BITS);

    return (shift << MAP_BUCKET_BITS) + (size >> shift);
}

/* The least value that goes into a bucket. */
static inline uint64_t map_bucket_floor(uint32_t bucket)
{
    const uint32_t shift = ((bucket >> MAP_BUCKET_BITS) ?: 1) - 1;

    return (uint64_t)(bucket - (shift << MAP_BUCKET_BITS)) << shift;
}

/* Adds to a key's first cell. */
static inline void map_add(struct map_key *key, uint64_t *cell, int64_t amount)
{
    if (__builtin_add_overflow((int64_t)__atomic_fetch_add(cell, amount, __ATOMIC_RELAXED), amount,
                               &amount))
        STORE(&key->has_overflowed, true, RELAXED);
}
