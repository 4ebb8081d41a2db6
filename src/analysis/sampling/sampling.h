/* What `record --sample` tells: where threads were on the CPU, and where they were blocked. */
#pragma once

#include "analysis/known_events.h"

/* For an observer. */
struct stack_sample {
    const struct traced_thread *thread;
    /* On the CPU, it stands for the time up to `time`. A wait begins then, and is told at its end.
     */
    int64_t time;
    /* A brief wait is told again later, with its share of the time of those that were not seen. */
    uint64_t duration;
    bool is_wait;
    /* The innermost. For a wait, the one that called the C library or the language's runtime. */
    const struct activity *function;
    /* Its stack is the path from this node up to the tree's root, which is node 0. */
    const struct tree *tree;
    uint32_t node;
};

/* The waits of one function in one call. */
struct blocking_site {
    const struct activity *function;
    const char *call;                /* or NULL */
    const struct named_stack *stack; /* of the longest, from the function outwards; or NULL */
    uint64_t total, count, longest;
};

/* A stack in one program. All samples of it are added up here. */
struct sampled_path {
    const struct named_stack *stack; /* or NULL */
    struct activity *innermost;      /* which may be a state beyond the stack, such as the kernel */
    const struct named_stack *caller; /* of a wait: the part of `stack` from its site outwards */
    uint32_t node;
    uint32_t site; /* of a wait, its index plus 1 */
    uint64_t time, count;
};

/* Functions have their times on the CPU in activities of the kind ACTIVITY_SAMPLED. */
struct sample_profile {
    struct tree on_cpu, off_cpu; /* the first level has the programs */
    VECTOR(struct blocking_site) sites;
    uint64_t cpu_time;
    uint64_t period_count; /* of the timer, with a sample or without */

    VECTOR(struct sampled_path) paths;
    struct map paths_by_key, sites_by_key, functions_by_frame;
    /* Parts of `cpu_time` about which the reader must be told. */
    uint64_t hidden_kernel_time, unsampled_time, cut_time, generated_time, nameless_time;
    const char *nameless_file; /* that has most of that */

    VECTOR(struct sampled_thread *) threads;
    struct map threads_by_tid;
    struct map runs; /* by the index of their trace */
    VECTOR(struct sampled_run *) all_runs;
    struct map
        unsampled; /* by program: what ended threads ran beyond their samples, or short of them */
    string_vector problems;
    bool kernel_tells_states; /* the trace has sched_switch too */
};

/* The caller of a stack, or NULL if that is only the C library starting a program or a thread. */
const struct named_stack *sampled_caller(const struct named_stack *stack);

extern const struct known_event sample_events[];

struct sample_profile *sampling_new(void);
/* Once the classes are known. */
void sampling_prepare(struct analysis *analysis);
bool sampling_owns_trace(const struct analysis *analysis, const struct opened_trace *trace);
/* For a reading that goes on somewhere else: nothing is known of what the threads are doing. */
void sampling_forget_states(struct analysis *analysis);
void sampling_finish(struct analysis *analysis);
void sampling_caveats(const struct analysis *analysis, string_vector *caveats);
void sampling_free(struct sample_profile *profile);
