/*
 * The critical path. At each moment an instance either runs or waits, and what it waits for is
 * often another thread, of which the same is true. The steps from the instance to whatever ends
 * that chain are the moment's path, and the paths of all its moments add up to a tree.
 */
#pragma once

#include "analysis/explain/witness.h"

enum path_step_kind {
    /* What a thread did. */
    PATH_CALL,    /* a span or a function */
    PATH_SAMPLED, /* a frame of a sampled stack */
    PATH_OWN,     /* none of the others, as far as the trace tells */
    PATH_RUNNING,
    PATH_SYSCALL,
    PATH_BLOCKED, /* in no system call that the trace has */
    PATH_LOCK,
    PATH_CPU,
    PATH_ASYNC,
    PATH_TRACER,
    /* The thread that it waited for, whose steps follow. */
    PATH_HOLDER,
    PATH_WAKER,
    PATH_WORKER,
    PATH_QUEUE, /* the thread that would work for it next */
    PATH_ENDER,
    /* Other ends of a chain. */
    PATH_INTERRUPT,
    PATH_RIVAL, /* the thread that had the CPU */
    PATH_HAND_OVER,
    PATH_UNTIED,
    PATH_CYCLE,
    PATH_OVERWRITTEN,
};

struct path_step {
    enum path_step_kind kind;
    const struct activity *activity;    /* of a call, or the place in the code of a lock's use */
    const struct traced_thread *thread; /* or NULL */
    const struct piece *piece;          /* or NULL */
    /*
     * For a call, the asynchronous span for which it worked. Waits for a lock or a CPU are summed
     * over all the calls that they are in, and this is the innermost. Or NULL.
     */
    const struct piece *context;
};

/* Why a path could go no further. */
enum blind_spot {
    BLIND_NONE,
    BLIND_STATE,     /* whether a thread was on a CPU */
    BLIND_FUNCTIONS, /* what it ran there */
    BLIND_LOCKS,
    BLIND_WAKE_UPS,
    BLIND_INTERRUPTS,
    BLIND_THREAD, /* one that was not traced */
    BLIND_FLOWS,
    BLIND_SPOT_COUNT,
};

enum {
    MOST_PATH_THREADS = 8,
    MOST_PATH_CALLS = 64, /* in each thread; they are the innermost */
};

struct path_of_moment {
    struct path_step steps[MOST_PATH_THREADS * (2 * MOST_PATH_CALLS + 4) + 2];
    size_t count;
    enum blind_spot blind_spot;
    bool is_left_out; /* the instance itself waited for the tracer, which is not in its duration */
};

/* Also brings `moment->until` forward to when the path may change. */
void path_follow(const struct analysis *analysis, struct excerpt_moment *moment,
                 struct path_of_moment *path);

struct path_node {
    struct path_step step; /* as it was for the longest */
    uint64_t time, count;
    uint64_t typical_time; /* the mean over the typical instances */
    double typical_count;
    bool has_several_threads;
    bool is_sampled; /* it is known only from samples, or is below a node that is */
    struct path_node *parent;
    VECTOR(struct path_node *) children;
    size_t index;

    const struct piece *latest_piece;
    int64_t latest_begin;
    uint64_t latest_time, longest_time;
};

struct path_tree {
    VECTOR(struct path_node *) nodes; /* the root is the first */
    uint64_t blind_time[BLIND_SPOT_COUNT];
};

/* From the subject's excerpt and the `typical_count` that follow it. */
void path_tree_build(struct path_tree *tree, struct analysis *analysis,
                     const struct excerpt *excerpts, size_t typical_count);
void path_tree_free(struct path_tree *tree);
