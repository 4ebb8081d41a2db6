#include "shared/ring/pages.h"

#include "shared/ring/life.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGES_AT_ONCE = 4096,
};

typedef uint64_t page_action(char *start, size_t size, size_t page_size);

static uint64_t count_resident(char *start, size_t size, size_t page_size)
{
    unsigned char states[PAGES_AT_ONCE];
    uint64_t pages = 0;

    for (size_t done = 0, step; done < size; done += step) {
        step = size - done < sizeof states * page_size ? size - done : sizeof states * page_size;
        if (mincore(start + done, step, states) != 0)
            break;
        for (size_t page = 0; page < step / page_size; page++)
            pages += states[page] & 1;
    }
    return pages * page_size;
}

static uint64_t remove_pages(char *start, size_t size, size_t page_size)
{
    const uint64_t resident = count_resident(start, size, page_size);

    return madvise(start, size, MADV_REMOVE) == 0 ? resident : 0;
}

/* A range that runs backwards or is longer than the ring, as a false head may give, is empty. */
static uint64_t for_whole_pages(const struct ring_map *map, uint32_t index, uint64_t start,
                                uint64_t end, page_action *action)
{
    const uintptr_t page_size = sysconf(_SC_PAGESIZE);
    uint64_t sum = 0;

    while (start != end && ring_distance(start, end) <= map->ring_size) {
        const uint64_t to_wrap = map->ring_size - (start & map->ring_mask);
        const uint64_t size = ring_distance(start, end) < to_wrap ? end - start : to_wrap;
        const uintptr_t address = (uintptr_t)ring_bytes(map, index, start);
        const uintptr_t first = (address + page_size - 1) & -page_size;
        const uintptr_t last = (address + size) & -page_size;

        if (first < last)
            sum += action((char *)first, last - first, page_size);
        start += size;
    }
    return sum;
}

uint64_t ring_resident(const struct ring_map *map, uint32_t index)
{
    return for_whole_pages(map, index, 0, map->ring_size, count_resident);
}

void ring_free_pages(const struct ring_map *map, uint32_t index, uint64_t start, uint64_t end)
{
    for_whole_pages(map, index, start, end, remove_pages);
}

/* Of the oldest byte that lies in no block which writers have opened. */
static uint64_t oldest_unopened(const struct ring_map *map, const struct ring *ring, uint64_t end)
{
    return ring_next_block(map, head_position(LOAD(&ring->head, SEQ_CST), end)) - map->ring_size;
}

static uint64_t reclaim_cpu_ring(const struct ring_map *map, uint32_t index, uint64_t end)
{
    struct ring *const ring = &map->set->rings[index];

    if (!for_whole_pages(map, index, oldest_unopened(map, ring, end), end, count_resident))
        return 0;

    /*
     * Pairs with ring_append(). A writer that was counted before this read its head earlier still,
     * so it opens no block but the one after the head that is read below.
     */
    const bool has_openers =
        __atomic_fetch_or(&ring->openers, RING_IS_RECLAIMING, __ATOMIC_SEQ_CST) &
        ~RING_IS_RECLAIMING;
    const uint64_t start =
        oldest_unopened(map, ring, end) + (has_openers ? map->geometry.block_size : 0);
    const uint64_t freed = for_whole_pages(map, index, start, end, remove_pages);

    ring_end_reclaim(map, index);
    return freed;
}

static uint64_t reclaim_lane(const struct ring_map *map, uint32_t index, uint32_t life,
                             uint64_t end)
{
    struct ring *const lane = &map->set->rings[index];
    uint32_t holder = LOAD(&lane->holder, RELAXED);

    if (!ring_resident(map, index) || (holder && !life_has_ended(holder)) ||
        !CAS(&lane->holder, &holder, life, SEQ_CST, RELAXED))
        return 0;

    const uint64_t head = head_position(LOAD(&lane->head, RELAXED), end);
    const uint64_t freed =
        head == end ? for_whole_pages(map, index, 0, map->ring_size, remove_pages)
                    : for_whole_pages(map, index, head - map->ring_size, end, remove_pages);

    STORE(&lane->holder, 0, RELEASE);
    return freed;
}

uint64_t ring_reclaim(const struct ring_map *map, uint32_t index, uint32_t life, uint64_t end)
{
    return index < map->geometry.cpu_count ? reclaim_cpu_ring(map, index, end)
                                           : reclaim_lane(map, index, life, end);
}

void ring_end_reclaim(const struct ring_map *map, uint32_t index)
{
    __atomic_fetch_and(&map->set->rings[index].openers, ~RING_IS_RECLAIMING, __ATOMIC_SEQ_CST);
}
