#include "analysis/calls.h"

#include "analysis/unfinished.h"
#include "base/hash.h"

#include <sys/param.h>

enum {
    /* Fibers that start each other must not make the tree deeper and deeper. */
    MOST_FIBER_ROOT_DEPTH = 64,
    MOST_WAITING_FIBERS = 1000000,
};

static inline void charge(struct call_stack *stack, int64_t until)
{
    struct call_frame *top = top_of(stack);

    if (top && top->is_selected)
        top->self += until - stack->charged_until;
    stack->is_leaving &= until == stack->charged_until;
    stack->charged_until = until;
}

void calls_skip_wait(struct traced_thread *thread, uint64_t wait)
{
    thread->calls->charged_until += wait;
    thread->calls->waited += wait;
}

static bool is_on_stack(const struct call_stack *stack, const struct activity *activity)
{
    for (size_t at = activity->open ? stack->frames.count : 0; at--;) {
        if (stack->frames.items[at].activity == activity && stack->frames.items[at].is_selected)
            return true;
    }
    return false;
}

struct tree_place call_place(struct analysis *analysis, const struct call_stack *stack,
                             struct activity *function)
{
    const struct call_frame *top = top_of(stack);
    struct tree *tree = &analysis->tree;
    const uint32_t parent = top ? top->node : stack->root;
    const uint32_t parent_depth = top ? top->depth : stack->root_depth;
    /* Below a call that found no room in the tree, a node would be on the wrong path. */
    const uint32_t node = tree->nodes.items[parent].depth == parent_depth
                              ? tree_child(tree, parent, function)
                              : parent;

    /* The tree knows the ancestors, unless it is full or has some that do not count. */
    return (struct tree_place){node, parent_depth + 1,
                               node != parent && !stack->root_depth && !analysis->selects
                                   ? !tree->nodes.items[node].is_recursive
                                   : !is_on_stack(stack, function)};
}

static void take_values(struct analysis *analysis, struct call_stack *stack,
                        const struct ctf_event *entry)
{
    const struct field *began = event_class_field(entry->class, CALL_FIELD_BEGAN);

    if (field_if(began, FIELD_INTEGER) && event_value(entry, began)->integer)
        analysis->activities.modules.call_limits.has_late_entries = true;
    if (!class_has_call_values(entry->class))
        return;
    while (stack->entries.count < stack->frames.count)
        (void)VECTOR_ADD(&stack->entries);
    kept_event_set(&stack->entries.items[stack->frames.count - 1], entry);
    top_of(stack)->has_fields = true;
}

void on_function_entry(struct analysis *analysis, struct traced_thread *thread,
                       const struct class_info *info, const struct ctf_event *event)
{
    struct call_stack *stack = thread->calls;
    const uint64_t address = integer_field(info, event, 0);
    struct activity *function =
        activity_at(&analysis->activities, ACTIVITY_FUNCTION, thread->pid, address, event->time);
    struct tree_place place = {.node = FUNCTION_ROOT};

    if (stack->frames.count == MOST_STACK_DEPTH)
        calls_end_unfinished(analysis, thread, analysis->now);
    charge(stack, analysis->now);
    if (analysis->beginning != BEGINNING_DOUBTFUL)
        place = call_place(analysis, stack, function);
    analysis->lacks_thread_ids |= !thread->tid;

    struct call_frame *frame = VECTOR_ADD(&stack->frames);
    call_frame_begin(analysis, stack, frame, function, place, analysis->now);
    frame->address = address;
    frame->call_site = integer_field(info, event, 1);
    frame->is_selected = analysis->is_selected && analysis->beginning != BEGINNING_DOUBTFUL;
    frame->beginning = analysis->beginning;
    if (event->class->scopes[SCOPE_PAYLOAD]->member_count > 1u + !!info->fields[1])
        take_values(analysis, stack, event);
}

static struct slice slice_of(const struct call_stack *stack, size_t index)
{
    const struct call_frame *frame = &stack->frames.items[index];

    return (struct slice){TRACK_FUNCTIONS,
                          stack->thread,
                          index,
                          frame->activity,
                          frame->begin,
                          stack->charged_until,
                          .id = frame->id,
                          .parent_id = index ? frame[-1].id : 0,
                          .begin_event =
                              frame->has_fields ? &stack->entries.items[index].event : NULL,
                          .is_recursive = !frame->is_outermost};
}

/* A fiber's call is shown for each stretch in which it ran, below the thread's own calls. */
static void observe_frame(struct analysis *analysis, const struct call_stack *stack,
                          struct slice *slice)
{
    const bool is_selected = stack->frames.items[slice->level].is_selected;

    if (stack->is_fiber) {
        slice->level += stack->thread->own_depth;
        slice->begin = MAX(slice->begin, stack->running_since);
    }
    if (is_selected && !analysis->is_before_range && stack->running_since != INT64_MAX)
        observe_slice(analysis, slice);
}

static bool is_whole(const struct call_frame *frame, bool has_end)
{
    return frame->beginning == BEGINNING_KNOWN && frame->is_selected && has_end;
}

void call_frame_show(struct analysis *analysis, const struct call_stack *stack, bool has_end,
                     const struct ctf_event *exit, bool is_first_of_bucket)
{
    const struct call_frame *frame = &stack->frames.items[stack->frames.count];
    const struct observer *observer = analysis->observer;
    struct slice slice = slice_of(stack, stack->frames.count);

    slice.duration = call_duration(stack, frame);
    slice.self = frame->self;
    slice.end_event = exit;
    /* It is by its `begin_event` that a function is known to have fields. */
    if (!slice.begin_event && exit && class_has_call_values(exit->class))
        slice.begin_event = exit;
    slice.is_whole = is_whole(frame, has_end);
    slice.is_unfinished = !has_end;
    if (slice.is_whole)
        instances_consider(analysis, frame->activity, &slice, is_first_of_bucket);
    if (observer && !(observer->on_call && slice.is_whole && !stack->is_fiber))
        observe_frame(analysis, stack, &slice);
}

/* `exit` is NULL unless an event says that this very call has returned. */
static inline __attribute__((always_inline)) void
pop(struct analysis *analysis, struct call_stack *stack, bool has_end, const struct ctf_event *exit)
{
    const struct call_frame *frame = &stack->frames.items[--stack->frames.count];
    const uint64_t duration = call_duration(stack, frame);

    if (__builtin_expect(is_whole(frame, has_end), 1)) {
        call_frame_count(analysis, stack, frame, exit);
        return;
    }
    frame->activity->open--;
    if (count_partial(analysis, frame->beginning, frame->is_selected, has_end, duration)) {
        call_frame_add_totals(analysis, frame, duration);
        call_frame_show(analysis, stack, has_end, exit, false);
    }
}

/* After a longjmp it is not the top one. The call site tells a recursion's levels apart. */
static size_t find_returning(const struct call_stack *stack, uint64_t address, uint64_t call_site)
{
    size_t innermost = 0;

    for (size_t at = stack->frames.count; at; at--) {
        const struct call_frame *frame = &stack->frames.items[at - 1];

        if (frame->address == address && frame->call_site == call_site)
            return at;
        if (frame->address == address && !innermost)
            innermost = at;
    }
    return innermost;
}

void on_function_exit(struct analysis *analysis, struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    struct call_stack *stack = thread->calls;
    size_t returning = info->fields[0] ? find_returning(stack, integer_field(info, event, 0),
                                                        integer_field(info, event, 1))
                                       : stack->frames.count;

    if (!returning) {
        analysis->unstarted_calls +=
            analysis->beginning == BEGINNING_KNOWN && analysis->is_selected;
        return;
    }
    charge(stack, analysis->now);
    while (stack->frames.count > returning)
        pop(analysis, stack, false, NULL);
    analysis->is_selected |= top_of(stack)->is_selected;
    pop(analysis, stack, true, event);
}

static void end_all(struct analysis *analysis, struct call_stack *stack)
{
    while (stack->frames.count)
        pop(analysis, stack, stack->is_leaving, NULL);
    stack->is_leaving = false;
}

void on_program_end(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    (void)info, (void)event;
    charge(thread->calls, analysis->now);
    thread->calls->is_leaving = true;
}

void calls_end_unfinished(struct analysis *analysis, struct traced_thread *thread, int64_t until)
{
    charge(thread->calls, MAX(until, thread->calls->charged_until));
    end_all(analysis, thread->calls);
}

static void suspend(struct analysis *analysis, struct call_stack *stack, uint64_t key)
{
    struct call_stack *abandoned = map_get_pointer(&analysis->fibers, key);

    if (abandoned) {
        end_all(analysis, abandoned);
        call_stack_free(abandoned);
    }
    if (!stack->is_fiber)
        stack->thread->own_depth = stack->frames.count;
    if (!stack->frames.count || analysis->fibers.count == MOST_WAITING_FIBERS) {
        end_all(analysis, stack);
        call_stack_free(stack);
        map_remove(&analysis->fibers, key);
        return;
    }
    if (stack->is_fiber) {
        for (size_t index = stack->frames.count; analysis->observer && index--;) {
            struct slice stretch = slice_of(stack, index);

            stretch.is_continued = true;
            observe_frame(analysis, stack, &stretch);
        }
        stack->running_since = INT64_MAX;
    }
    map_set_pointer(&analysis->fibers, key, stack);
}

void on_stack_switch(struct analysis *analysis, struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    const uint64_t from = integer_field(info, event, 0), to = integer_field(info, event, 1);
    const bool is_inferred = integer_field(info, event, 2);
    const struct call_frame *top = top_of(thread->calls);
    struct call_stack fresh = {.is_fiber = true};

    /* It may be no fiber, but a signal handler's stack or a very large frame. */
    if (is_inferred && top && top->depth < MOST_FIBER_ROOT_DEPTH) {
        fresh.root = top->node;
        fresh.root_depth = top->depth;
    }
    /* A stack whose last call has returned is left at once, though that is only seen now. */
    const int64_t resumed_at = top || !is_inferred ? analysis->now : thread->calls->charged_until;
    charge(thread->calls, analysis->now);
    suspend(analysis, thread->calls, hash_pair(thread->pid, from));

    struct call_stack *next =
        (void *)(uintptr_t)map_remove(&analysis->fibers, hash_pair(thread->pid, to));
    if (!next)
        *(next = NEW(struct call_stack)) = fresh;
    next->is_fiber |= next->thread != thread;
    next->thread = thread;
    next->charged_until = next->running_since = MAX(resumed_at, next->charged_until);
    thread->calls = next;
}

void calls_end_fibers(struct analysis *analysis, const struct traced_thread *process)
{
    struct map others = {0};

    for (size_t i = 0; i < analysis->fibers.capacity; i++) {
        const struct map_entry *entry = &analysis->fibers.entries[i];
        struct call_stack *stack = (void *)(uintptr_t)entry->value;

        if (stack && process && stack->thread->pid != process->pid) {
            map_set(&others, entry->key, entry->value);
        } else if (stack) {
            stack->charged_until = MAX(stack->charged_until, stack->thread->last_seen);
            end_all(analysis, stack);
            call_stack_free(stack);
        }
    }
    map_free(&analysis->fibers);
    analysis->fibers = others;
}

static void list_stack(struct analysis *analysis, const struct call_stack *stack, const char *kind)
{
    if (stack->is_leaving && stack->charged_until == stack->thread->last_seen)
        return;
    VECTOR_FOR_EACH(frame, &stack->frames) {
        if (frame->is_selected || frame->beginning == BEGINNING_DOUBTFUL)
            list_open(analysis,
                      (struct still_open){stack->thread, frame->activity, kind,
                                          .beginning = frame->beginning},
                      frame->begin + (stack->waited - frame->waited_before));
    }
}

void calls_list_open(struct analysis *analysis)
{
    VECTOR_FOR_EACH(thread, &analysis->threads)
        list_stack(analysis, (*thread)->calls, "call");
    for (size_t i = 0; i < analysis->fibers.capacity; i++) {
        if (analysis->fibers.entries[i].value)
            list_stack(analysis, (void *)(uintptr_t)analysis->fibers.entries[i].value,
                       "suspended call");
    }
}

void calls_free_fibers(struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->fibers.capacity; i++) {
        if (analysis->fibers.entries[i].value)
            call_stack_free((void *)(uintptr_t)analysis->fibers.entries[i].value);
    }
    map_free(&analysis->fibers);
}

void call_stack_free(struct call_stack *stack)
{
    VECTOR_FOR_EACH(entry, &stack->entries)
        kept_event_free(entry);
    VECTOR_FREE(&stack->entries);
    VECTOR_FREE(&stack->frames);
    free(stack);
}
