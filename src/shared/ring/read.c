#include "shared/ring/read.h"

#include "shared/ring/futex.h"

/* The head and its time share a cache line, so even a writer at full speed spoils few readings. */
enum {
    MOST_READINGS = 10000
};

bool ring_is_intact(const struct ring_map *map, uint32_t index, uint64_t position)
{
    /* Whatever was read of the block or its note must be read before the word that guards it. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return LOAD(&ring_note(map, index, position)->position, RELAXED) ==
           ring_block_start(map, position);
}

static bool read_note(const struct ring_map *map, uint32_t index, uint64_t position,
                      struct ring_mark *start, uint64_t *previous_end)
{
    const struct block_note *note = ring_note(map, index, position);

    *start = (struct ring_mark){ring_block_start(map, position), LOAD(&note->count, RELAXED),
                                LOAD(&note->lost, RELAXED), LOAD(&note->time, RELAXED)};
    *previous_end = head_position(LOAD(&note->previous_end, RELAXED),
                                  start->position - map->geometry.block_size);
    return ring_is_intact(map, index, position);
}

bool ring_read_head(const struct ring_map *map, uint32_t index, struct ring_mark *head)
{
    const struct ring *ring = &map->set->rings[index];

    for (int reading = 0; reading < MOST_READINGS; reading++) {
        /* First, so that no note beyond this head can have a smaller count. */
        const uint64_t lost = LOAD(&ring->lost, ACQUIRE);
        const uint64_t word = LOAD(&ring->head, ACQUIRE);
        const uint64_t time = LOAD(&ring->last_time, ACQUIRE);
        /* An unused ring's notes stay untouched, and so take no memory. */
        const uint64_t position =
            word ? head_position(word, LOAD(&ring_note(map, index, word)->position, ACQUIRE)) : 0;
        struct ring_mark block = {0};
        uint64_t previous_end;

        if (LOAD(&ring->head, RELAXED) != word ||
            (word && !read_note(map, index, position, &block, &previous_end)))
            continue;
        *head = (struct ring_mark){position, head_count(word, block.count), lost, time};
        return true;
    }
    return false;
}

static uint32_t cpu_of_block(const struct ring_map *map, uint32_t index, uint64_t block)
{
    const uint32_t tag =
        LOAD(&ring_note(map, index, block)->previous_end, RELAXED) >> RING_CPU_TAG_SHIFT;

    return tag && index >= map->geometry.cpu_count ? tag - 1 : ring_usual_cpu(map, index);
}

bool ring_read_run(const struct ring_map *map, uint32_t index, const struct ring_mark *from,
                   const struct ring_mark *head, struct ring_run *run)
{
    const uint64_t block = ring_block_start(map, from->position);
    uint64_t end = head->position;

    run->end = *head;
    if (ring_distance(block, head->position) >= map->ring_size ||
        (ring_block_start(map, head->position) != block &&
         !read_note(map, index, ring_next_block(map, block), &run->end, &end)))
        return false;

    const uint64_t size = ring_distance(from->position, end);
    run->bytes = ring_bytes(map, index, from->position);
    run->size = size;
    run->cpu = cpu_of_block(map, index, block);
    return size <= map->geometry.block_size - ring_distance(block, from->position) &&
           run->end.count - from->count <= size / RECORD_COMPACT_HEADER;
}

struct ring_mark ring_oldest(const struct ring_map *map, uint32_t index,
                             const struct ring_mark *from, const struct ring_mark *head,
                             uint32_t most_blocks)
{
    const uint64_t block_size = map->geometry.block_size;
    const uint64_t newest = ring_block_start(map, head->position);
    uint64_t blocks = ring_distance(ring_block_start(map, from->position), newest) / block_size;
    uint64_t previous_end;
    struct ring_mark start;

    if (blocks > most_blocks)
        blocks = most_blocks;
    while (blocks--) {
        if (read_note(map, index, newest - blocks * block_size, &start, &previous_end))
            return start;
    }
    return *head;
}

void ring_release(const struct ring_map *map, uint32_t index, uint64_t position)
{
    struct ring *ring = &map->set->rings[index];

    /* Pairs with wait_for_room(). */
    STORE(&ring->tail, position, SEQ_CST);
    if (__atomic_exchange_n(&ring->writers_waiting, 0, __ATOMIC_SEQ_CST))
        futex_ring(&ring->room);
}

void ring_note_progress(const struct ring_map *map, uint64_t time)
{
    STORE(&map->set->drain_progress, time, RELAXED);
}

void ring_prepare_sleep(const struct ring_map *map)
{
    /* Pairs with the fence in ring_wake_drain(). */
    STORE(&map->set->drain_asleep, 1, RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void ring_set_close(const struct ring_map *map)
{
    STORE(&map->set->closed, RING_SET_CLOSED, SEQ_CST);
    for (uint32_t index = 0; index < ring_count(&map->geometry); index++) {
        if (LOAD(&map->set->rings[index].writers_waiting, SEQ_CST))
            futex_ring(&map->set->rings[index].room);
    }
}
