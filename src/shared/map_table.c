#include "shared/map_table.h"

#include "base/hash.h"

static struct map_table measure(uint32_t capacity, uint32_t part_count)
{
    const uint32_t histograms = capacity < MAP_MOST_HISTOGRAMS ? capacity : MAP_MOST_HISTOGRAMS;
    const uint32_t cells =
        MAP_MISS_COUNT + capacity + MAP_SPARE_KEYS + histograms * MAP_BUCKET_COUNT;

    /* No two parts share a cache line, and at most half of the slots are taken. */
    return (struct map_table){.capacity = capacity,
                              .slot_count = 4U << (31 - __builtin_clz(capacity + MAP_SPARE_KEYS)),
                              .part_count = part_count,
                              .part_size = (cells + 15) & -16U};
}

static uint64_t keys_offset(const struct map_table *table)
{
    return sizeof *table->header + table->slot_count * sizeof(uint32_t);
}

static uint64_t cells_offset(const struct map_table *table)
{
    return (keys_offset(table) + (table->capacity + MAP_SPARE_KEYS) * sizeof *table->keys + 127) &
           -UINT64_C(128);
}

uint64_t map_table_size(uint32_t capacity, uint32_t part_count)
{
    const struct map_table table = measure(capacity, part_count);

    return cells_offset(&table) + (uint64_t)part_count * table.part_size * sizeof *table.cells;
}

struct map_table map_table_at(void *memory, uint32_t capacity, uint32_t part_count)
{
    struct map_table table = measure(capacity, part_count);

    table.header = memory;
    table.keys = (struct map_key *)((char *)memory + keys_offset(&table));
    table.cells = (uint64_t *)((char *)memory + cells_offset(&table));
    return table;
}

/* Gives the first of so many, or `most` if they are not there. It never counts past that. */
static uint32_t take(uint32_t *used, uint32_t count, uint32_t most)
{
    uint32_t first = LOAD(used, RELAXED);

    do {
        if (first > most || count > most - first)
            return most;
    } while (!CAS(used, &first, first + count, RELAXED, RELAXED));
    return first;
}

/* Gives what goes in a slot, or 0 if there is no room. Nobody can find the key yet. */
static uint32_t draft(const struct map_table *table, const struct map_key *wanted)
{
    struct map_header *header = table->header;
    const uint32_t most_cells = table->part_size - MAP_MISS_COUNT;
    const uint32_t most_keys = table->capacity + MAP_SPARE_KEYS;

    if (LOAD(&header->key_count, RELAXED) >= table->capacity)
        return 0;

    const uint32_t cell = take(&header->cells_used, map_cell_count(wanted->operation), most_cells);
    const uint32_t index = cell < most_cells ? take(&header->keys_used, 1, most_keys) : most_keys;
    if (index == most_keys)
        return 0;
    memcpy(&table->keys[index], wanted, offsetof(struct map_key, text) + wanted->length);
    table->keys[index].cell = MAP_MISS_COUNT + cell;
    return index + 1;
}

static struct map_key *key_in(const struct map_table *table, uint32_t content)
{
    return content - 1 < table->capacity + MAP_SPARE_KEYS ? &table->keys[content - 1] : NULL;
}

struct map_key *map_table_find(const struct map_table *table, const struct map_key *wanted)
{
    const uint64_t hash = hash_bytes(wanted->text, wanted->length);
    uint32_t drafted = 0;

    for (uint32_t step = 0; step < table->slot_count; step++) {
        uint32_t *slot = &table->header->slots[(hash + step) & (table->slot_count - 1)];
        uint32_t content = LOAD(slot, ACQUIRE);

        if (!content) {
            if (!(drafted = drafted ?: draft(table, wanted)))
                return NULL;
            if (CAS(slot, &content, drafted, ACQ_REL, ACQUIRE)) {
                __atomic_fetch_add(&table->header->key_count, 1, __ATOMIC_RELAXED);
                return key_in(table, drafted);
            }
        }

        struct map_key *key = key_in(table, content);
        if (key && key->length == wanted->length && key->operation == wanted->operation &&
            key->is_duration == wanted->is_duration &&
            memcmp(key->text, wanted->text, wanted->length) == 0)
            return key;
    }
    return NULL;
}

struct map_key *map_table_read(const struct map_table *table, uint32_t slot, struct map_key *copy)
{
    struct map_key *key = key_in(table, LOAD(&table->header->slots[slot], ACQUIRE));

    if (!key)
        return NULL;
    memcpy(copy, key, sizeof *copy);
    copy->text[copy->length] = '\0';
    return copy->operation < MAP_OPERATION_COUNT && map_key_fits(table, copy->cell, copy->operation)
               ? key
               : NULL;
}
