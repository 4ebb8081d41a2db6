#include "shared/ring/append.h"

#include "shared/ring/clock.h"
#include "shared/ring/futex.h"
#include "shared/ring/plug_ins.h"

#include <errno.h>
#include <string.h>

/* Most pieces are so short that a call of memcpy would cost more than the copy. */
static void copy_piece(char *to, const char *from, size_t size)
{
    if (size >= 16 && size <= 32) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8 && size < 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else {
        memcpy(to, from, size);
    }
}

/* commit_pieces() for a ring that has one writer. */
static void commit_alone(const struct commit *commit, uint64_t next_head,
                         const struct record_piece *first, const struct record_piece *end)
{
    /* The previous head must be seen before the slot that it made spare is reused. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    STORE(commit->time_slot, commit->time, RELAXED);
    for (const struct record_piece *piece = first; piece < end; piece++) {
        char *const limit = piece->to + piece->size;

        copy_piece(piece->to, piece->from, piece->size);
        for (char *at = piece->to; piece->filler && (at = memchr(at, 0, limit - at));)
            *at++ = (char)piece->filler;
        if (piece == first)
            __atomic_thread_fence(__ATOMIC_RELEASE);
    }
    STORE(&commit->ring->head, next_head, RELEASE);
}

/* Writes the header just before the staged bytes and gives its size. */
static size_t stage_header(const struct ring_record *record, uint64_t time, uint64_t last_time)
{
    if (record->waited_ns) {
        memcpy(record->staged - 22, &(uint16_t){RECORD_WAITED_ID}, 2);
        memcpy(record->staged - 20, &record->id, 4);
        memcpy(record->staged - 16, &(uint64_t){time - record->waited_ns}, 8);
        memcpy(record->staged - 8, &time, 8);
        return RECORD_WAITED_HEADER;
    }
    if (record->id < RECORD_WAITED_ID && time - last_time <= UINT32_MAX) {
        memcpy(record->staged - 6, &(uint16_t){record->id}, 2);
        memcpy(record->staged - 4, &(uint32_t){time}, 4);
        return RECORD_COMPACT_HEADER;
    }
    memcpy(record->staged - 14, &(uint16_t){RECORD_EXTENDED_ID}, 2);
    memcpy(record->staged - 12, &record->id, 4);
    memcpy(record->staged - 8, &time, 8);
    return RECORD_EXTENDED_HEADER;
}

static uint64_t later(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

bool ring_can_open_block(const struct ring_map *map, uint32_t index, uint64_t head)
{
    /* Acquire: the drain has finished reading whatever lies before the tail. */
    const uint64_t oldest = ring_block_start(map, LOAD(&map->set->rings[index].tail, ACQUIRE));

    return map->overwrite ||
           ring_distance(oldest, ring_next_block(map, head_position(head, oldest))) <
               map->ring_size;
}

/* A packet names one CPU, so all the records of a lane's block must come from one. */
static bool block_suits_cpu(const struct ring_map *map, uint32_t index, uint64_t head,
                            uint64_t cpu_tag)
{
    uint64_t *const word = &ring_note(map, index, head)->previous_end;

    /* No record opens a ring's first block. */
    if (!head)
        STORE(word, cpu_tag << RING_CPU_TAG_SHIFT, RELAXED);
    return LOAD(word, RELAXED) >> RING_CPU_TAG_SHIFT == cpu_tag;
}

enum append_result ring_append(const struct ring_map *map, uint32_t index, struct rseq_area *area,
                               const struct ring_record *record, uint64_t time)
{
    struct ring *const ring = &map->set->rings[index];
    const uint64_t head = LOAD(&ring->head, ACQUIRE);
    const uint64_t last_time = LOAD(&ring->last_time[head_parity(head)], RELAXED);
    const struct anchor *const anchor = &ring->anchors[head_anchor(head)];
    uint64_t position = head & RING_POSITION_MASK;
    uint64_t upper_bits = head - position + (UINT64_C(1) << RING_COUNT_SHIFT);
    struct record_piece *first = record->pieces, *const end = first + record->piece_count;
    struct anchor next_anchor;
    struct block_note note;

    if (time == TIME_FROM_CLOCK) {
        time = map->has_plug_in_clock ? plug_in_time() : monotonic_now() + map->clock_shift;
    } else if (time == TIME_FROM_COUNTER && !anchor_time(anchor, read_cycles(), &time) &&
               anchor_renew(anchor, map->clock_shift, &next_anchor, &time)) {
        *--first = (struct record_piece){(char *)&ring->anchors[!head_anchor(head)],
                                         (const char *)&next_anchor, sizeof next_anchor, 0};
        upper_bits ^= UINT64_C(1) << RING_ANCHOR_SHIFT;
    }
    time = later(time, later(last_time, LOAD(&ring->floor, RELAXED)));

    const size_t header_size = stage_header(record, time, last_time);
    const uint64_t size = header_size + record->size;
    const uint32_t block_size = map->geometry.block_size;
    const uint64_t reach = size + RECORD_SLACK + map->geometry.block_margin;
    const bool opens_block =
        (position & (block_size - 1)) + reach > block_size ||
        (record->cpu_tag && !block_suits_cpu(map, index, head, record->cpu_tag));

    if (opens_block) {
        if (reach > block_size)
            return APPEND_TOO_LARGE;
        /* A stale head may lie behind the tail, which would look like a full ring. */
        if (!ring_can_open_block(map, index, head))
            return LOAD(&ring->head, RELAXED) == head ? APPEND_FULL : APPEND_INTERRUPTED;

        const struct block_note *const current = ring_note(map, index, position);
        const uint64_t cpu_tag = record->cpu_tag ?: LOAD(&ring->lane_cpu_tag, RELAXED);
        note = (struct block_note){
            .position =
                ring_next_block(map, head_position(head, LOAD(&current->position, RELAXED))),
            .previous_end = position | cpu_tag << RING_CPU_TAG_SHIFT,
            .time = time,
            .count = head_count(head, LOAD(&current->count, RELAXED)),
            .lost = LOAD(&ring->lost, RELAXED),
        };
        position = note.position & RING_POSITION_MASK;

        char *const shared = (char *)ring_note(map, index, position);
        const size_t word = sizeof note.position;
        *--first =
            (struct record_piece){shared + word, (char *)&note + word, sizeof note - word, 0};
        *--first = (struct record_piece){shared, (char *)&note, word, 0};
    }

    char *out = ring_bytes(map, index, position);
    record->pieces[0] = (struct record_piece){NULL, record->staged - header_size,
                                              header_size + record->staged_size, 0};
    for (struct record_piece *piece = record->pieces; piece < end; out += piece++->size)
        piece->to = out;

    const struct commit commit = {area, index, ring,
                                  head, time,  &ring->last_time[!head_parity(head)]};
    const uint64_t next_head = upper_bits | (position + size);
    if (!area) {
        commit_alone(&commit, next_head, first, end);
        return opens_block ? APPENDED_IN_NEW_BLOCK : APPENDED;
    }

    /* Pairs with reclaim_cpu_ring(), which may be freeing the next block's pages. */
    const bool is_barred =
        opens_block && __atomic_fetch_add(&ring->openers, 1, __ATOMIC_SEQ_CST) & RING_IS_RECLAIMING;
    const bool is_committed = !is_barred && commit_pieces(&commit, next_head, first, end);

    if (!opens_block)
        return is_committed ? APPENDED : APPEND_INTERRUPTED;
    __atomic_fetch_sub(&ring->openers, 1, __ATOMIC_RELEASE);
    return is_committed ? APPENDED_IN_NEW_BLOCK : APPEND_INTERRUPTED;
}

bool system_calls_forbidden;

void ring_wake_drain(const struct ring_map *map)
{
    /* Pairs with the fence in ring_prepare_sleep(). */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (LOAD(&map->set->drain_asleep, RELAXED) && !LOAD(&system_calls_forbidden, RELAXED)) {
        const int saved = errno;

        futex_ring(&map->set->bell);
        errno = saved;
    }
}

void ring_wake_listener(const struct ring_map *map)
{
    /* Pairs with the fence in listen_to_writers(). */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);

    uint32_t sleep = LOAD(&map->set->drain_asleep, RELAXED);
    if (!sleep || LOAD(&system_calls_forbidden, RELAXED))
        return;
    ring_wake_drain(map);
    /* That sleep will end now, so later records need not ring while the reader waits for a CPU. */
    CAS(&map->set->drain_asleep, &sleep, 0, RELAXED, RELAXED);
}
