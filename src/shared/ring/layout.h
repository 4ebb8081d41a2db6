/* The shared memory of a ring set. docs/ring.md says who may write each word, and when. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RING_POSITION_MASK ((UINT64_C(1) << 40) - 1)
#define RING_ANCHOR_SHIFT 40
#define RING_CPU_TAG_SHIFT 40
#define RING_COUNT_SHIFT 41
#define RING_COUNT_MASK ((UINT64_C(1) << 23) - 1)
/* A block this large still holds fewer records than the head can count. */
#define RING_MAX_BLOCK_SIZE (UINT32_C(16) << 20)
/* A multiple of every page size, so that the data can be freed or prefaulted ring by ring. */
#define RING_DATA_ALIGNMENT 65536
#define RING_IS_RECLAIMING (UINT32_C(1) << 31)

enum {
    RECORD_COMPACT_HEADER = 6,
    RECORD_EXTENDED_HEADER = 14,
    RECORD_WAITED_HEADER = 22,
    RECORD_WAITED_ID = 65534,
    RECORD_EXTENDED_ID = 65535,
    RECORD_SLACK = 8,
};

struct anchor {
    uint64_t cycles;
    uint64_t time;
    uint64_t scale; /* nanoseconds a cycle, times 2^32 */
    uint64_t span;  /* cycles for which the anchor holds; 0 while the scale is not trusted */
};

#define CLOCK_WINDOW_SHIFT 22

/*
 * What is left of an anchor's span, in the form that takes a sequence the fewest instructions. It
 * holds a counter whose high half is `upper` and whose low half is below `end`. The time is then
 * offset + (low half * scale >> CLOCK_WINDOW_SHIFT).
 */
struct clock_window {
    uint32_t end, upper;
    uint64_t scale, offset;
};

struct block_note {
    uint64_t position;
    uint64_t previous_end; /* 40 bits; in a lane, the CPU tag of this block's records is above */
    uint64_t time;         /* of the block's first record */
    uint64_t count;        /* of records before the block */
    uint64_t lost;
};

struct ring {
    uint64_t head;
    uint64_t last_time; /* of the last record, or of a later attempt that failed */
    uint64_t floor;
    struct clock_window window;
    uint64_t recorded_time; /* of a recent record, which need not be the last */
    uint32_t holder;
    uint32_t lane_cpu_tag; /* the CPU of the head's block plus 1, or 0 if only its note can tell */
    _Alignas(64) struct anchor anchors[2];
    _Alignas(64) uint64_t tail;
    uint32_t room;
    uint32_t writers_waiting;
    uint64_t lost;
    uint32_t openers; /* the writers that may be opening a block, and RING_IS_RECLAIMING */
    uint32_t passes;  /* writers that found a common lane held, since it was last free */
    _Alignas(64) uint64_t drain_notes[40];
};
_Static_assert(sizeof(struct ring) == 512, "the ring's layout is shared between releases");

enum ring_set_closing {
    RING_SET_OPEN,
    RING_SET_CLOSED,    /* writers do not wait for room */
    RING_SET_DISCARDED, /* and the pages of the data were given back, with any records in them */
};

struct ring_set {
    uint32_t bell;
    uint32_t drain_asleep;
    uint32_t drain_life; /* a life token */
    uint32_t closed;     /* enum ring_set_closing */
    uint32_t must_poll;  /* some writer can't ring the bell */
    uint32_t is_stopped; /* for writers that can't read new rules */
    /* If not 0, writers give up on a drain that makes no progress while they wait this long. */
    uint64_t stall_limit_ns;
    uint64_t drain_progress;   /* when the drain last made room, or found nothing to do */
    uint64_t stalled_progress; /* the complement of a value of that on which writers gave up */
    uint64_t waited_ns;        /* for room, by all writers together */
    struct ring rings[];       /* then the notes of each ring, then the data of each */
};

struct ring_geometry {
    uint32_t block_size, block_count; /* powers of two; at least two blocks */
    uint32_t cpu_count, lane_count;   /* with no CPUs, the lanes are common to all */
    uint32_t block_margin;            /* bytes at the end of each block that writers leave unused */
    uint32_t stack_capacity;          /* of the table of stacks that follows the set, or 0 */
    uint32_t map_capacity;            /* of the map's table that follows that, or 0 */
};

/* A process's private knowledge of where a set's parts are. */
struct ring_map {
    struct ring_set *set;
    struct block_note *notes;
    char *data;
    uint64_t ring_mask;
    uint64_t ring_size;
    int64_t clock_shift; /* from this process's CLOCK_MONOTONIC to the drain's */
    struct ring_geometry geometry;
    bool overwrite;
    bool has_plug_in_clock; /* for writers: its times are in that clock's ticks */
};

#define LOAD(word, order) __atomic_load_n(word, __ATOMIC_##order)
#define STORE(word, value, order) __atomic_store_n(word, value, __ATOMIC_##order)
/* Compare-and-swap. It fails only if the word is not `*expected`, which it then updates. */
#define CAS(word, expected, value, order, failure_order)                        \
    __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_##order, \
                                __ATOMIC_##failure_order)

static inline uint32_t ring_count(const struct ring_geometry *geometry)
{
    return geometry->cpu_count + geometry->lane_count;
}

/* Those that take nearly all the records. They come first. */
static inline uint32_t ring_main_count(const struct ring_geometry *geometry)
{
    return geometry->cpu_count ?: 1;
}

/* Each ring has room for a multiple of 8 notes, so that no two rings' share a cache line. */
static inline uint64_t ring_note_room(const struct ring_geometry *geometry)
{
    return geometry->block_count < 8 ? 8 : geometry->block_count;
}

static inline uint64_t ring_data_offset(const struct ring_geometry *geometry)
{
    const uint64_t each =
        sizeof(struct ring) + ring_note_room(geometry) * sizeof(struct block_note);

    return (sizeof(struct ring_set) + ring_count(geometry) * each + RING_DATA_ALIGNMENT - 1) &
           -(uint64_t)RING_DATA_ALIGNMENT;
}

static inline uint64_t ring_set_size(const struct ring_geometry *geometry)
{
    return ring_data_offset(geometry) +
           (uint64_t)ring_count(geometry) * geometry->block_size * geometry->block_count;
}

static inline struct ring_map ring_map(void *memory, const struct ring_geometry *geometry,
                                       bool overwrite)
{
    struct ring_set *set = memory;
    const uint64_t ring_size = (uint64_t)geometry->block_size * geometry->block_count;

    return (struct ring_map){
        .set = set,
        .notes = (struct block_note *)&set->rings[ring_count(geometry)],
        .data = (char *)memory + ring_data_offset(geometry),
        .ring_mask = ring_size - 1,
        .ring_size = ring_size,
        .geometry = *geometry,
        .overwrite = overwrite,
    };
}

static inline char *ring_bytes(const struct ring_map *map, uint32_t index, uint64_t position)
{
    return map->data + index * map->ring_size + (position & map->ring_mask);
}

static inline struct block_note *ring_note(const struct ring_map *map, uint32_t index,
                                           uint64_t position)
{
    return &map->notes[index * ring_note_room(&map->geometry) +
                       ((position & map->ring_mask) >> __builtin_ctz(map->geometry.block_size))];
}

static inline uint64_t ring_block_start(const struct ring_map *map, uint64_t position)
{
    return position & -(uint64_t)map->geometry.block_size;
}

static inline uint64_t ring_next_block(const struct ring_map *map, uint64_t position)
{
    return ring_block_start(map, position + map->geometry.block_size);
}

static inline uint64_t ring_distance(uint64_t from, uint64_t to)
{
    return to - from;
}

/* A head holds only the low 40 bits of its position. Any position not far before gives the rest. */
static inline uint64_t head_position(uint64_t head, uint64_t earlier)
{
    return earlier + ((head - earlier) & RING_POSITION_MASK);
}

/* The records before a head, given their number before its block. */
static inline uint64_t head_count(uint64_t head, uint64_t count_before_block)
{
    return count_before_block +
           (((head >> RING_COUNT_SHIFT) - count_before_block) & RING_COUNT_MASK);
}

static inline unsigned head_anchor(uint64_t head)
{
    return head >> RING_ANCHOR_SHIFT & 1;
}
