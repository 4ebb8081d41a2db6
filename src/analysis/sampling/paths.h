/* Adds sampled time to stacks, and from those to the trees, the functions and the places of waits.
 */
#pragma once

#include "analysis/sampling/sampling.h"

enum cpu_use {
    USE_OWN_CODE,
    USE_KERNEL,
    USE_HIDDEN_KERNEL, /* where the timer may take no samples */
    USE_UNSAMPLED,
};

/* Time of one thread in one stack, whose number may be STACK_NONE. */
struct stack_time {
    const struct traced_thread *thread;
    struct activity *program;
    uint64_t stack;
    int64_t time;
    uint64_t duration, count;
};

void paths_add_cpu_time(struct analysis *analysis, const struct stack_time *spent,
                        enum cpu_use use);
/* `call` is the system call, or NULL if the wait was not seen. `longest` is of one wait. */
void paths_add_wait(struct analysis *analysis, const struct stack_time *spent,
                    const struct activity *call, uint64_t longest);
void paths_finish(struct analysis *analysis);
