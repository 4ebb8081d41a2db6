/*
 * The stacks of function calls. Each nanosecond of a thread is charged to the one call that is then
 * on top, so self times add up to the time that passed, whatever events are missing.
 */
#pragma once

#include "analysis/analysis.h"

struct call_frame {
    struct activity *activity;
    uint64_t address, call_site;
    uint64_t id;
    uint64_t self; /* which its activity and its node get when it ends */
    int64_t begin;
    uint64_t waited_before; /* its stack's `waited` when it began */
    uint32_t node, depth;   /* `depth` counts from 1, as the tree's does */
    bool is_outermost;      /* of its activity, so its duration adds to the total */
    bool is_selected;
    bool has_fields; /* so its slice takes more than this frame */
    enum beginning beginning;
};

/* A thread's own stack, or a fiber's, which may wait for its turn on no thread. */
struct call_stack {
    VECTOR(struct call_frame) frames;
    VECTOR(struct kept_event) entries; /* of the frames that have fields, by their index */
    struct traced_thread *thread;      /* that runs it, or ran it last */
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

struct tree_place {
    uint32_t node, depth;
    bool is_outermost;
};

/* Of a call that the stack's top one makes. */
struct tree_place call_place(struct analysis *analysis, const struct call_stack *stack,
                             struct activity *function);

/* Fills in the frame of a call that is selected, and whose beginning is known. */
static inline void call_frame_begin(struct analysis *analysis, const struct call_stack *stack,
                                    struct call_frame *frame, struct activity *function,
                                    struct tree_place place, int64_t time)
{
    function->open++;
    *frame = (struct call_frame){
        .activity = function,
        .id = ++analysis->latest_id,
        .begin = time,
        .waited_before = stack->waited,
        .node = place.node,
        .depth = place.depth,
        .is_outermost = place.is_outermost,
        .is_selected = true,
        .beginning = BEGINNING_KNOWN,
    };
}

/* The slow half of call_frame_count(), for a call that is observed or may be kept. */
void call_frame_show(struct analysis *analysis, const struct call_stack *stack, bool has_end,
                     const struct ctf_event *exit, bool is_first_of_bucket);

static inline uint64_t call_duration(const struct call_stack *stack, const struct call_frame *frame)
{
    return stack->charged_until - frame->begin - (stack->waited - frame->waited_before);
}

static inline void call_frame_add_totals(struct analysis *analysis, const struct call_frame *frame,
                                         uint64_t duration)
{
    struct node *node = &analysis->tree.nodes.items[frame->node];
    struct activity *function = frame->activity;

    node->calls += node->depth == frame->depth;
    node->self += frame->self;
    function->count++;
    function->self += frame->self;
    function->total += frame->is_outermost ? duration : 0;
}

/* Counts a whole call, which has just been taken off the stack. `exit` may be NULL. */
static inline __attribute__((always_inline)) void call_frame_count(struct analysis *analysis,
                                                                   const struct call_stack *stack,
                                                                   const struct call_frame *frame,
                                                                   const struct ctf_event *exit)
{
    const struct observer *observer = analysis->observer;
    struct activity *function = frame->activity;
    const uint64_t duration = call_duration(stack, frame);
    const bool is_first = histogram_add(&function->durations, duration);

    function->open--;
    call_frame_add_totals(analysis, frame, duration);
    if (observer && observer->on_call && !stack->is_fiber) {
        observer->on_call(observer->context, stack->thread, stack->frames.count, function,
                          frame->begin, stack->charged_until);
        observer = NULL;
    }
    if (__builtin_expect(observer || is_first || duration >= function->slow_from, 0))
        call_frame_show(analysis, stack, true, exit, is_first);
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
