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
};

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
