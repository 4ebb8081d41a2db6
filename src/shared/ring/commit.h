/* What a writer hands to the sequences that store and commit a record. */
#pragma once

#include "shared/ring/layout.h"

/* The start of the kernel's struct rseq. */
struct rseq_area {
    uint32_t cpu_id_start;
    uint32_t cpu_id; /* beyond any CPU if the area is not registered */
    uint64_t sequence;
};

/* What a commit checks before it stores anything, and the record's time. */
struct commit {
    struct rseq_area *area;
    uint32_t cpu;
    struct ring *ring;
    uint64_t head;
    uint64_t time;
    uint64_t *time_slot;
};

#define WORD_SHAPE_MAX_VALUES 37

/* In place of a value's size. Only an architecture with ARCH_WRITES_WORDS takes a string. */
enum {
    WORD_END = -1,
    WORD_STRING = -2,
};

/* A record with a compact header, whose contexts lie side by side and whose fields are values. */
struct word_shape {
    uint64_t head_increment;
    uint32_t reach; /* the record's size but for its strings, with the slack */
    uint32_t context_size;
    uint32_t value_count;
    uint16_t id;
    int8_t sizes[WORD_SHAPE_MAX_VALUES + 1]; /* how many low bytes of each 8-byte value are kept */
};

/* A shape and the rings that it goes to, in the form that takes the fewest instructions. */
struct word_route {
    struct word_shape shape;
    uint32_t context_offset;
    uint32_t cpu_count;
    uint32_t block_mask;
    uint32_t last_offset; /* in a block, from which there is room for the shape and a vector */
    struct ring *rings;
    uint64_t ring_mask;
    /* A ring's data is at its own address times the factor, plus the bias, modulo 2^64. */
    uint64_t data_factor, data_bias;
    /* Before each value and before the end: the size of what precedes it, or 0 for a string. */
    uint16_t steps[WORD_SHAPE_MAX_VALUES + 1];
};

/* Added to a step that leads to no scalar, so that one addition both advances and tests. */
#define WORD_STEP_STOP 0x8000

#define WORD_VECTOR_SIZE 16

/* Completes a route whose shape is set. */
static inline void word_route_aim(struct word_route *route, const struct ring_map *map)
{
    route->cpu_count = map->geometry.cpu_count;
    route->block_mask = map->geometry.block_size - 1;
    route->last_offset = map->geometry.block_size - map->geometry.block_margin -
                         route->shape.reach - WORD_VECTOR_SIZE;
    route->rings = map->set->rings;
    route->ring_mask = map->ring_mask;
    route->data_factor = map->ring_size / sizeof(struct ring);
    route->data_bias = (uintptr_t)map->data - (uintptr_t)route->rings * route->data_factor;

    int preceding = RECORD_COMPACT_HEADER + route->shape.context_size;
    for (uint32_t index = 0; index <= route->shape.value_count; index++) {
        const int8_t size = route->shape.sizes[index];

        route->steps[index] = preceding + (size < 0 ? WORD_STEP_STOP : 0);
        preceding = size < 0 ? 0 : size;
    }
}

struct record_piece {
    char *to;
    const char *from;
    size_t size;
    /*
     * If not 0, it replaces each NUL. A string that another thread shortens after it was measured
     * would otherwise end early, and nothing after it in the packet could be decoded.
     */
    size_t filler;
};
