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
    /* A reader that sees this time must also see the previous head. */
    STORE(&commit->ring->last_time, commit->time, RELEASE);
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
static size_t stage_header(const struct ring_record *record, uint64_t time, uint64_t recorded)
{
    if (record->waited_ns) {
        memcpy(record->staged - 22, &(uint16_t){RECORD_WAITED_ID}, 2);
        memcpy(record->staged - 20, &record->id, 4);
        memcpy(record->staged - 16, &(uint64_t){time - record->waited_ns}, 8);
        memcpy(record->staged - 8, &time, 8);
        return RECORD_WAITED_HEADER;
    }
    if (record->id < RECORD_WAITED_ID && time - recorded <= UINT32_MAX) {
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

/* What a reading of the counter has to store in the ring, before the record. */
struct clock_update {
    struct anchor anchor;
    struct clock_window window;
    bool has_anchor, has_window;
};

static uint64_t read_counter(const struct anchor *anchor, int64_t shift,
                             struct clock_update *update)
{
    const uint64_t cycles = read_cycles();
    uint64_t time;

    if (anchor_time(anchor, cycles, &time))
        update->has_window = anchor_window(anchor, cycles, time, &update->window);
    else if ((update->has_anchor = anchor_renew(anchor, shift, &update->anchor, &time)))
        update->has_window =
            anchor_window(&update->anchor, update->anchor.cycles, time, &update->window);
    return time;
}

/* The window is closed while it changes, since a commit may be cut short after any piece. */
static struct record_piece *add_window(struct record_piece *first, struct ring *ring,
                                       const struct clock_window *window)
{
    static const struct clock_window closed;
    const size_t bounds = offsetof(struct clock_window, scale);
    char *const shared = (char *)&ring->window;

    if (LOAD(&ring->window.end, RELAXED) == window->end &&
        LOAD(&ring->window.upper, RELAXED) == window->upper)
        return first;
    *--first = (struct record_piece){shared, (const char *)window, bounds, 0};
    *--first = (struct record_piece){shared + bounds, (const char *)window + bounds,
                                     sizeof *window - bounds, 0};
    *--first = (struct record_piece){shared, (const char *)&closed, bounds, 0};
    return first;
}

static bool commit_record(const struct commit *commit, uint64_t next_head,
                          const struct record_piece *first, const struct record_piece *end,
                          bool opens_block)
{
    uint32_t *const openers = &commit->ring->openers;

    if (!commit->area) {
        commit_alone(commit, next_head, first, end);
        return true;
    }

    /* Pairs with reclaim_cpu_ring(), which may be freeing the next block's pages. */
    const bool is_barred =
        opens_block && __atomic_fetch_add(openers, 1, __ATOMIC_SEQ_CST) & RING_IS_RECLAIMING;
    const bool is_committed = !is_barred && commit_pieces(commit, next_head, first, end);

    if (opens_block)
        __atomic_fetch_sub(openers, 1, __ATOMIC_RELEASE);
    return is_committed;
}

enum append_result ring_append(const struct ring_map *map, uint32_t index, struct rseq_area *area,
                               const struct ring_record *record, uint64_t time)
{
    struct ring *const ring = &map->set->rings[index];
    const uint64_t head = LOAD(&ring->head, ACQUIRE);
    const uint64_t recorded = LOAD(&ring->recorded_time, RELAXED);
    uint64_t position = head & RING_POSITION_MASK;
    uint64_t upper_bits = head - position + (UINT64_C(1) << RING_COUNT_SHIFT);
    struct record_piece *first = record->pieces, *const end = first + record->piece_count;
    struct clock_update update;
    struct block_note note;

    update.has_anchor = update.has_window = false;
    if (time == TIME_FROM_CLOCK)
        time = map->has_plug_in_clock ? plug_in_time() : monotonic_now() + map->clock_shift;
    else if (time == TIME_FROM_COUNTER)
        time = read_counter(&ring->anchors[head_anchor(head)], map->clock_shift, &update);
    time = later(time, later(LOAD(&ring->last_time, RELAXED), LOAD(&ring->floor, RELAXED)));

    if (update.has_anchor) {
        *--first = (struct record_piece){(char *)&ring->anchors[!head_anchor(head)],
                                         (const char *)&update.anchor, sizeof update.anchor, 0};
        upper_bits ^= UINT64_C(1) << RING_ANCHOR_SHIFT;
    }
    /* Records in a window have compact headers, and it may stay open though this one fails. */
    if (update.has_window && time - recorded <= INT32_MAX)
        first = add_window(first, ring, &update.window);

    const size_t header_size = stage_header(record, time, recorded);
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

    if (!commit_record(&(struct commit){area, index, ring, head, time},
                       upper_bits | (position + size), first, end, opens_block))
        return APPEND_INTERRUPTED;
    STORE(&ring->recorded_time, time, RELAXED);
    return opens_block ? APPENDED_IN_NEW_BLOCK : APPENDED;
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
