/* What a writer hands to the sequences that store and commit a record. */
#pragma once

#include "ring/layout.h"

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

#define WORD_SHAPE_MAX_VALUES 38

/* A record with a compact header, whose contexts lie side by side and whose fields are scalars. */
struct word_shape {
    uint64_t head_increment;
    uint32_t reach; /* the record's size, with the slack */
    uint32_t context_size;
    uint32_t value_count;
    uint16_t id;
    uint8_t sizes[WORD_SHAPE_MAX_VALUES]; /* how many low bytes of each 8-byte value are kept */
};

struct piece {
    char *to;
    const char *from;
    size_t size;
    /*
     * If not 0, it replaces each NUL. A string that another thread shortens after it was measured
     * would otherwise end early, and nothing after it in the packet could be decoded.
     */
    size_t filler;
};
