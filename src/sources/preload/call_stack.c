#include "sources/preload/call_stack.h"

#include "probe/private.h"
#include "sources/preload/call_values.h"

#include <sys/mman.h>

enum {
    PAGE_BITS = 12,
    BUCKET_BITS = 15,
    WAYS = 8,
    /* Values of `left_at` that are no address. */
    FREE = 0,
    CHANGING = 1,
};

/* Whoever changes `left_at` to CHANGING owns the place until it stores another value. */
struct waiting_place {
    uintptr_t left_at;
    struct open_calls *calls;
};

#define TABLE_SIZE (sizeof(struct waiting_place) * WAYS << BUCKET_BITS)

static struct waiting_place *table;
size_t waiting_stack_count;

struct mapping {
    void *memory;
    size_t size;
};

static void change_mapping(void *argument)
{
    struct mapping *mapping = argument;

    if (mapping->memory)
        munmap(mapping->memory, mapping->size);
    else
        mapping->memory = mmap(NULL, mapping->size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void *call_memory_map(size_t size)
{
    struct mapping mapping = {NULL, size};

    sillage_private_make_system_calls(change_mapping, &mapping);
    return mapping.memory == MAP_FAILED ? NULL : mapping.memory;
}

static void unmap(void *memory, size_t size)
{
    sillage_private_make_system_calls(change_mapping, &(struct mapping){memory, size});
}

static size_t size_for(size_t capacity)
{
    return sizeof(struct open_calls) + capacity * sizeof(struct open_call);
}

struct open_calls *open_calls_new(size_t capacity)
{
    struct open_calls *calls = call_memory_map(size_for(capacity));

    if (calls)
        calls->capacity = capacity;
    return calls;
}

struct entry_values *open_calls_values(struct open_calls *calls, size_t index)
{
    if (!calls->values)
        calls->values = call_memory_map(calls->capacity * sizeof *calls->values);
    return calls->values ? &calls->values[index] : NULL;
}

void open_calls_free(struct open_calls *calls)
{
    if (calls && calls->values)
        unmap(calls->values, calls->capacity * sizeof *calls->values);
    if (calls)
        unmap(calls, size_for(calls->capacity));
}

static struct waiting_place *bucket_of(uintptr_t page)
{
    return __atomic_load_n(&table, __ATOMIC_ACQUIRE) +
           WAYS * (page * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS));
}

static bool claim(struct waiting_place *place, uintptr_t seen)
{
    return seen != CHANGING && __atomic_compare_exchange_n(&place->left_at, &seen, CHANGING, false,
                                                           __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static bool has_table(void)
{
    if (__atomic_load_n(&table, __ATOMIC_RELAXED))
        return true;

    struct waiting_place *fresh = call_memory_map(TABLE_SIZE), *none = NULL;
    if (fresh && !__atomic_compare_exchange_n(&table, &none, fresh, false, __ATOMIC_RELEASE,
                                              __ATOMIC_RELAXED))
        unmap(fresh, TABLE_SIZE);
    return fresh;
}

void waiting_stacks_put(struct open_calls *calls)
{
    const uintptr_t page = calls->left_at >> PAGE_BITS;
    struct waiting_place *bucket = has_table() ? bucket_of(page) : NULL;

    /* First the place of its predecessor, then a free one. */
    for (int turn = 0; bucket && turn < 2 * WAYS; turn++) {
        struct waiting_place *place = &bucket[turn % WAYS];
        const uintptr_t seen = __atomic_load_n(&place->left_at, __ATOMIC_RELAXED);

        if ((turn < WAYS ? seen >> PAGE_BITS != page : seen != FREE) || !claim(place, seen))
            continue;
        if (seen == FREE)
            __atomic_add_fetch(&waiting_stack_count, 1, __ATOMIC_RELEASE);
        else
            open_calls_free(place->calls);
        place->calls = calls;
        __atomic_store_n(&place->left_at, calls->left_at, __ATOMIC_RELEASE);
        return;
    }
    /* Its calls then have no end in the trace, which reports say. */
    open_calls_free(calls);
}

struct open_calls *waiting_stacks_take(uintptr_t address, uintptr_t below, uintptr_t above)
{
    struct waiting_place *nearest = NULL;
    uintptr_t nearest_at = 0, least = UINTPTR_MAX;

    if (!__atomic_load_n(&waiting_stack_count, __ATOMIC_ACQUIRE))
        return NULL;
    for (uintptr_t page = (address - below) >> PAGE_BITS; page <= (address + above) >> PAGE_BITS;
         page++) {
        struct waiting_place *bucket = bucket_of(page);

        for (struct waiting_place *place = bucket; place < bucket + WAYS; place++) {
            const uintptr_t seen = __atomic_load_n(&place->left_at, __ATOMIC_RELAXED);
            const uintptr_t distance = seen > address ? seen - address : address - seen;

            if (seen - (address - below) <= below + above && distance < least) {
                nearest = place;
                nearest_at = seen;
                least = distance;
            }
        }
    }
    if (!nearest || !claim(nearest, nearest_at))
        return NULL;

    struct open_calls *calls = nearest->calls;
    __atomic_store_n(&nearest->left_at, FREE, __ATOMIC_RELEASE);
    __atomic_sub_fetch(&waiting_stack_count, 1, __ATOMIC_RELAXED);
    return calls;
}
