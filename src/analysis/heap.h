/* What each place and each path in the code allocated, and how much of it was held when. */
#pragma once

#include "analysis/known_events.h"

enum {
    MOST_LIVE_BLOCKS = 20000000,
    MOST_HEAP_PATHS = 4000000,
    MOST_HEAP_STEPS = 128,
};

/* The blocks that one process allocated while it ran one program. */
struct process_heap {
    uint32_t index; /* dense, from 0 */
    uint32_t pid;   /* as threads have it */
    char *label;    /* "NAME PID" */
    uint64_t live, peak;
    int64_t begin, end; /* of its changes */
    int64_t peak_time;
    uint64_t peaks; /* how often `peak` has risen */
    /* The most that it held in each stretch of 2^step_shift nanoseconds from `begin`. */
    VECTOR(uint64_t) steps;
    unsigned step_shift;
};

struct heap_amount {
    uint64_t bytes, blocks;
};

/* What one heap allocated from one stack, or from one site where events have no stacks. */
struct heap_path {
    struct process_heap *heap;
    struct activity *site;
    uint64_t stack;
    struct heap_amount allocated,
        live;                   /* a call that failed counts as a block that was allocated */
    struct heap_amount at_peak; /* right once the analysis has finished */
    uint64_t peaks;             /* its heap's, when `at_peak` was last set */
};

/* What an observer is told of a block, when it is freed or the trace has ended. */
struct heap_block {
    const struct traced_thread *thread; /* that allocated it */
    const struct activity *site;
    uint64_t stack;
    uint64_t address, size;
    int64_t allocated, freed;
    bool is_freed;
};

struct heap_usage {
    VECTOR(struct process_heap *) heaps;
    struct map heaps_by_pid;
    struct process_heap *latest;
    VECTOR(struct heap_path) paths;
    struct map paths_by_stack;
    struct map blocks;  /* that are allocated, from heap and address to path and size */
    struct map details; /* from the same to a heap_block, if an observer wants those */
    /* From the same to the last time that a block was found in another's place. */
    struct map displacements;
    bool overflowed, has_merged_paths;
};

extern const struct known_event heap_events[];

/* The process has begun another program, which has a heap of its own. */
void heap_replace(struct analysis *analysis, uint32_t pid);
void heap_finish(struct analysis *analysis);
/* The heap with the highest peak, or NULL. */
const struct process_heap *heap_largest(const struct heap_usage *usage);
void heap_caveats(const struct analysis *analysis, string_vector *caveats);
void heap_usage_free(struct heap_usage *usage);
