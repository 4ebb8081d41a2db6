#include "shared/catalog.h"

#include "shared/registry.h"
#include "shared/ring/layout.h"

#include <string.h>

#define TABLE_SIZE (2 * CATALOG_CAPACITY)

#define STEPS_IN_FIRST_TABLE 4

static uint32_t *slot_at(struct event_catalog *catalog, uint64_t hash, uint32_t step)
{
    return step < STEPS_IN_FIRST_TABLE
               ? &catalog->first_by_hash[(hash + step) % CATALOG_FIRST_TABLE]
               : &catalog->by_hash[(hash + step) % TABLE_SIZE];
}

/* Takes `amount` from a counter that stops at `limit`. */
static bool take(uint32_t *counter, uint32_t amount, uint32_t limit, uint32_t *taken)
{
    *taken = LOAD(counter, RELAXED);
    do {
        if (*taken > limit - amount)
            return false;
    } while (!__atomic_compare_exchange_n(counter, taken, *taken + amount, true, __ATOMIC_SEQ_CST,
                                          __ATOMIC_RELAXED));
    return true;
}

static bool take_heap(struct event_catalog *catalog, uint32_t size, uint32_t *offset)
{
    return size <= DESCRIPTION_MAX_SIZE &&
           take(&catalog->heap_used, (size + 7) & -8U, CATALOG_HEAP_SIZE, offset);
}

uint32_t catalog_count(const struct event_catalog *catalog)
{
    const uint32_t count = LOAD(&catalog->count, SEQ_CST);

    return count < CATALOG_CAPACITY ? count : CATALOG_CAPACITY;
}

const void *catalog_entry(const struct event_catalog *catalog, uint32_t id, size_t *size)
{
    struct flat_description head;
    const uint32_t offset = id < CATALOG_CAPACITY ? LOAD(&catalog->places[id], ACQUIRE) - 1 : -1U;

    if (offset > CATALOG_HEAP_SIZE - sizeof head || offset % 8)
        return NULL;

    const struct flat_description *entry = (const void *)&catalog->heap[offset];
    *size = LOAD(&entry->size, RELAXED);
    return *size >= sizeof head && *size <= DESCRIPTION_MAX_SIZE &&
                   *size <= CATALOG_HEAP_SIZE - offset
               ? entry
               : NULL;
}

static uint32_t publish(struct event_catalog *catalog,
                        const struct sillage_description *description,
                        const struct flat_description *head, uint32_t *gates)
{
    uint32_t offset, id;

    if (!take_heap(catalog, head->size, &offset) ||
        !take(&catalog->count, 1, CATALOG_CAPACITY, &id))
        return CATALOG_FULL;
    description_flatten(description, head->context_count, &catalog->heap[offset]);
    if (gates)
        STORE(&gates[id], GATE_NEWBORN, RELAXED);
    STORE(&catalog->places[id], offset + 1, RELEASE);
    return id;
}

bool catalog_is_half_full(const struct event_catalog *catalog)
{
    return LOAD(&catalog->count, RELAXED) >= CATALOG_CAPACITY / 2 ||
           LOAD(&catalog->heap_used, RELAXED) >= CATALOG_HEAP_SIZE / 2;
}

/* Those that it found count too, or else a program would take more at each run. */
static bool take_share(struct catalog_share *share, uint32_t size)
{
    uint32_t taken;

    return !share || (take(&share->count, 1, CATALOG_CAPACITY / 32, &taken) &&
                      size <= CATALOG_HEAP_SIZE / 32 &&
                      take(&share->size, size, CATALOG_HEAP_SIZE / 32, &taken));
}

uint32_t catalog_add(struct event_catalog *catalog, const struct sillage_description *description,
                     unsigned context_count, struct catalog_share *share, uint32_t *gates)
{
    const struct flat_description head = description_flatten(description, context_count, NULL);
    const bool is_modest = take_share(share, head.size);
    uint32_t own = CATALOG_FULL;

    for (uint32_t step = 0; step < TABLE_SIZE; step++) {
        uint32_t *const slot = slot_at(catalog, head.hash, step);
        uint32_t found = LOAD(slot, ACQUIRE);
        size_t size;

        if (!found) {
            if (own == CATALOG_FULL && (is_modest || !catalog_is_half_full(catalog)))
                own = publish(catalog, description, &head, gates);
            if (own == CATALOG_FULL || CAS(slot, &found, own + 1, ACQ_REL, ACQUIRE))
                return own;
        }

        const void *entry = catalog_entry(catalog, found - 1, &size);
        if (entry && memcmp(entry, &head, sizeof head) == 0)
            return found - 1;
    }
    return CATALOG_FULL;
}

void catalog_restore(struct event_catalog *catalog, uint32_t id,
                     const struct flat_description *flat)
{
    uint32_t offset;

    if (id >= CATALOG_CAPACITY)
        return;
    if (id >= catalog->count)
        catalog->count = id + 1;
    if (!take_heap(catalog, flat->size, &offset))
        return;
    memcpy(&catalog->heap[offset], flat, flat->size);
    catalog->places[id] = offset + 1;
    for (uint32_t step = 0; step < TABLE_SIZE; step++) {
        uint32_t *const slot = slot_at(catalog, flat->hash, step);

        if (!*slot) {
            *slot = id + 1;
            return;
        }
    }
}
