/*
 * The stacks of function calls. Each nanosecond of a thread is charged to the one call that is then
 * on top, so self times add up to the time that passed, whatever events are missing.
 */
#pragma once

#include "analysis/analysis.h"

struct call_frame {
    struct activity *activity;
    uint64_t address, call_site;
    uint64_t id, self;
    int64_t begin;
    uint64_t waited_before; /* its stack's `waited` when it began */
    uint32_t node, depth;   /* `depth` counts from 1, as the tree's does */
    bool is_outermost;      /* of its activity, so its duration adds to the total */
    bool is_selected;
    enum beginning beginning;
};

/* A thread's own stack, or a fiber's, which may wait for its turn on no thread. */
struct call_stack {
    VECTOR(struct call_frame) frames;
    struct traced_thread *thread; /* that runs it, or ran it last */
    int64_t charged_until, running_since;
    uint64_t waited;     /* for room in the tracer's buffers */
    uint32_t root;       /* the node below which its calls are in the tree */
    uint32_t root_depth; /* of that node, unless the tree had no room for it */
    bool is_fiber;
    bool is_leaving; /* its latest event was of _exit() or exec(), which ends its calls */
};

static inline struct call_frame *top_of(const struct call_stack *stack)
{
    return stack->frames.count ? &stack->frames.items[stack->frames.count - 1] : NULL;
}

event_handler on_function_entry, on_function_exit, on_stack_switch, on_program_end;

/* The thread has just waited for so long, which was no call's time. */
void calls_skip_wait(struct traced_thread *thread, uint64_t wait);
/* Ends a thread's open calls, which are known to have lasted until then. */
void calls_end_unfinished(struct analysis *analysis, struct traced_thread *thread, int64_t until);
/* The same for the fibers that no thread is running, of one process or, with NULL, of all. */
void calls_end_fibers(struct analysis *analysis, const struct traced_thread *process);
/* Adds to `analysis->open`. */
void calls_list_open(struct analysis *analysis);
void calls_free_fibers(struct analysis *analysis);
void call_stack_free(struct call_stack *stack);
