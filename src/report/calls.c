/*
 * The stacks of functions and of spans. Each nanosecond of a thread is charged to the one frame
 * that is then on top, so self times add up to the time that passed, whatever events are missing.
 */
#include "report/handlers.h"
#include "report/locks.h"

#include <sys/param.h>

static inline void charge(struct analysis *analysis, struct stack *stack, int64_t until)
{
    if (stack->frames.count) {
        const struct frame *top = &stack->frames.items[stack->frames.count - 1];
        uint64_t elapsed = until - stack->charged_until;

        top->activity->self += elapsed;
        analysis->tree.nodes.items[top->node].self += elapsed;
    }
    stack->charged_until = until;
}

/* One more than the index of the activity's innermost frame, or 0. */
static size_t find_activity(const struct stack *stack, const struct activity *activity)
{
    size_t at = activity->open ? stack->frames.count : 0;

    while (at && stack->frames.items[at - 1].activity != activity)
        at--;
    return at;
}

static inline __attribute__((always_inline)) void
push(struct analysis *analysis, struct thread *thread, enum track track, struct frame frame)
{
    struct stack *stack = &thread->stacks[track];
    struct tree *tree = &analysis->tree;

    if (stack->frames.count == MOST_STACK_DEPTH)
        calls_cut(analysis, thread);
    charge(analysis, stack, analysis->now);

    uint32_t parent = track;
    if (stack->frames.count) {
        parent = stack->frames.items[stack->frames.count - 1].node;
        frame.depth = stack->frames.items[stack->frames.count - 1].depth + 1;
    }
    /* Below a call that found no room in the tree, a node would be on the wrong path. */
    frame.node = tree->nodes.items[parent].depth == frame.depth
                     ? tree_child(tree, parent, frame.activity)
                     : parent;
    /* The tree knows the ancestors unless it is full, or spans have ended out of order. */
    frame.is_outermost = track == TRACK_FUNCTIONS && frame.node != parent
                             ? !tree->nodes.items[frame.node].is_recursive
                             : !find_activity(stack, frame.activity);
    frame.begin = analysis->now;

    tree->nodes.items[frame.node].calls += frame.node != parent;
    analysis->lacks_thread_ids |= !thread->tid;
    frame.activity->count++;
    frame.activity->open++;
    *VECTOR_ADD(&stack->frames) = frame;
}

static inline void end_frame(struct analysis *analysis, struct thread *thread, enum track track,
                             const struct frame *frame, bool is_whole)
{
    int64_t end = thread->stacks[track].charged_until;

    frame->activity->open--;
    if (frame->is_outermost)
        frame->activity->total += end - frame->begin;
    if (is_whole)
        histogram_add(&frame->activity->durations, end - frame->begin);
    else
        analysis->unfinished_calls++;
    if (analysis->observer)
        observe_slice(analysis, &(struct slice){track, thread, frame->depth, frame->activity,
                                                frame->begin, end});
}

static inline void pop(struct analysis *analysis, struct thread *thread, enum track track,
                       bool is_whole)
{
    struct stack *stack = &thread->stacks[track];

    end_frame(analysis, thread, track, &stack->frames.items[--stack->frames.count], is_whole);
}

void calls_cut(struct analysis *analysis, struct thread *thread)
{
    for (enum track track = TRACK_FUNCTIONS; track <= TRACK_SPANS; track++) {
        struct stack *stack = &thread->stacks[track];

        charge(analysis, stack, MAX(thread->last_seen, stack->charged_until));
        while (stack->frames.count)
            pop(analysis, thread, track, false);
    }
    locks_forget_thread(analysis, thread);
}

void on_function_entry(struct analysis *analysis, struct thread *thread,
                       const struct meaning *meaning, const struct event *event)
{
    uint64_t address = integer_field(meaning, event, 0);
    struct activity *function =
        activity_at(&analysis->activities, ACTIVITY_FUNCTION, thread->pid, address, analysis->now);

    push(analysis, thread, TRACK_FUNCTIONS,
         (struct frame){function, address, .call_site = integer_field(meaning, event, 1)});
}

/* After a longjmp it is not the top one. The call site tells a recursion's levels apart. */
static size_t find_returning(const struct stack *stack, uint64_t address, uint64_t call_site)
{
    size_t innermost = 0;

    for (size_t at = stack->frames.count; at; at--) {
        const struct frame *frame = &stack->frames.items[at - 1];

        if (frame->address == address && frame->call_site == call_site)
            return at;
        if (frame->address == address && !innermost)
            innermost = at;
    }
    return innermost;
}

void on_function_exit(struct analysis *analysis, struct thread *thread,
                      const struct meaning *meaning, const struct event *event)
{
    struct stack *stack = &thread->stacks[TRACK_FUNCTIONS];
    size_t returning = meaning->fields[0] ? find_returning(stack, integer_field(meaning, event, 0),
                                                           integer_field(meaning, event, 1))
                                          : stack->frames.count;

    if (!returning) {
        analysis->unstarted_calls++;
        return;
    }
    charge(analysis, stack, analysis->now);
    while (stack->frames.count > returning)
        pop(analysis, thread, TRACK_FUNCTIONS, false);
    pop(analysis, thread, TRACK_FUNCTIONS, true);
}

void on_span_begin(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
                   const struct event *event)
{
    (void)event;
    push(analysis, thread, TRACK_SPANS, (struct frame){.activity = meaning->subject});
}

/* Spans need not nest, so those that began later stay open. */
void on_span_end(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
                 const struct event *event)
{
    struct stack *stack = &thread->stacks[TRACK_SPANS];
    size_t ending = find_activity(stack, meaning->subject);

    (void)event;
    if (!ending) {
        analysis->unstarted_calls++;
        return;
    }
    charge(analysis, stack, analysis->now);
    end_frame(analysis, thread, TRACK_SPANS, &stack->frames.items[ending - 1], true);
    VECTOR_REMOVE(&stack->frames, ending - 1);
}

struct activity *innermost_activity(const struct thread *thread)
{
    const struct stack *stack = &thread->stacks[TRACK_SPANS];

    if (!stack->frames.count)
        stack = &thread->stacks[TRACK_FUNCTIONS];
    return stack->frames.count ? stack->frames.items[stack->frames.count - 1].activity : NULL;
}

struct activity *calling_site(struct analysis *analysis, const struct thread *thread,
                              const struct meaning *meaning, const struct event *event)
{
    if (!meaning->ip)
        return activity_named(&analysis->activities, ACTIVITY_SITE, "(no ip context)");
    return activity_at(&analysis->activities, ACTIVITY_SITE, thread->pid,
                       event_value(event, meaning->ip)->integer, analysis->now);
}
