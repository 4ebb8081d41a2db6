/*
 * What the wrapper of patched functions calls: see wrapper.h. It is a part of the library's
 * functions.c, and keeps its calls among those of the hooks.
 *
 * An exit names no function, so a call is known by its `stack` alone, which is one less than its
 * caller's stack pointer. A tail call gets the next lower number, and so nests in the call that
 * made it, as it does in the source. They all end at one return.
 */
#pragma once

#include "probe/private.h"
#include "sources/patch/hooked_calls.h"

/* One more takes the place of the last. No caller's stack pointer is nearer to another's. */
enum {
    MOST_CHAINED_CALLS = 8
};

ALWAYS_INLINE uintptr_t stack_of_caller(const struct wrapper_frame *frame)
{
    return (uintptr_t)(frame + 1);
}

ALWAYS_INLINE const struct patch_stub *stub_of(const struct wrapper_frame *frame)
{
    return (const void *)(frame->moved - offsetof(struct patch_stub, moved));
}

ALWAYS_INLINE bool is_off(const struct sillage_site *site)
{
    return !LOAD(LOAD(&site->gate, RELAXED), RELAXED);
}

ALWAYS_INLINE struct open_call patched_call(const struct patch_stub *stub, uintptr_t stack)
{
    return (struct open_call){stack, function_of_stub(stub), .treatment = stub->treatment,
                              .is_patched = true};
}

ALWAYS_INLINE uintptr_t give_up_entry(const struct patch_stub *stub)
{
    return (is_off(&entered) && is_off(&left)) || is_outside_roots(stub->treatment)
               ? ENTRY_KEEPS_RETURN
               : ENTRY_NEEDS_MORE;
}

/* Apart, so that a call with no signature saves no register for it. */
static __attribute__((noinline)) uintptr_t enter_with_arguments(const struct wrapper_frame *frame,
                                                                uintptr_t stack, uintptr_t next)
{
    const struct open_call call = patched_call(stub_of(frame), stack);
    const size_t depth = thread.depth;

    if (!has_signature(&call) || call.treatment & TREATMENT_HOOKED || depth >= thread.capacity ||
        thread.calls[depth - 1].stack - stack - 1 >= thread.reach || is_too_deep(depth + 1) ||
        !write_arguments_quickly(call.function, call.treatment, frame->integers))
        return give_up_entry(stub_of(frame));
    push_quickly(&thread.calls[depth], depth, &call);
    return next;
}

static __attribute__((noinline)) bool leave_with_result(const struct wrapper_frame *frame,
                                                        const struct open_call *top)
{
    const bool is_outermost = top->stack == stack_of_caller(frame) - 1;

    if (!has_signature(top) || top->is_held || top->verdict || is_too_deep(thread.depth) ||
        is_last_of_excursion(thread.depth) ||
        !(has_result(top->treatment) ? write_result_quickly(top->treatment, frame->result)
                                     : write_exit_quickly()))
        return false;
    STORE(&thread.depth, thread.depth - 1, RELAXED);
    return is_outermost || patch_leave_quickly(frame);
}

static uintptr_t enter_outermost(const struct wrapper_frame *frame)
{
    const uintptr_t next = thread.depth || is_return_point(frame->return_address)
                               ? 0
                               : return_point_find(frame->return_address);

    return next && enter_quickly(patched_call(stub_of(frame), stack_of_caller(frame) - 1))
               ? next
               : give_up_entry(stub_of(frame));
}

static __attribute__((noinline)) uintptr_t enter_patched(const struct wrapper_frame *frame)
{
    const struct patch_stub *stub = stub_of(frame);
    const struct open_call *top = innermost_call();
    uintptr_t stack = stack_of_caller(frame) - 1, next = ENTRY_KEEPS_RETURN;

    if (UNLIKELY(!top))
        return enter_outermost(frame);
    /* With no return point, it has no exit to follow. */
    if (UNLIKELY(call_choice.has_limits) && is_too_deep(thread.depth + 1) &&
        top->stack - stack - 1 < thread.reach)
        return ENTRY_KEEPS_RETURN;
    if (UNLIKELY(is_return_point(frame->return_address))) {
        if (stack - top->stack >= MOST_CHAINED_CALLS - 1)
            return ENTRY_NEEDS_MORE;
        stack = top->stack - 1;
    } else if (UNLIKELY(!(next = return_point_find(frame->return_address)))) {
        return give_up_entry(stub);
    }
    return UNLIKELY(!enter_quickly(patched_call(stub, stack)))
               ? enter_with_arguments(frame, stack, next)
               : next;
}

uintptr_t patch_enter_quickly(const struct wrapper_frame *frame)
{
    const uintptr_t stack = stack_of_caller(frame) - 1;
    uintptr_t next;

    if (UNLIKELY(stub_of(frame)->treatment != TREATMENT_PLAIN) || !is_plain_entry(stack) ||
        UNLIKELY(is_return_point(frame->return_address)) ||
        UNLIKELY(!(next = return_point_find(frame->return_address))) ||
        UNLIKELY(!write_address(&entered, function_of_stub(stub_of(frame)))))
        return enter_patched(frame);

    const struct open_call call = patched_call(stub_of(frame), stack_of_caller(frame) - 1);
    push_plainly(&call);
    return next;
}

static __attribute__((noinline)) bool leave_patched(const struct wrapper_frame *frame)
{
    const uintptr_t outermost = stack_of_caller(frame) - 1;

    for (const struct open_call *top; (top = innermost_call());) {
        const uintptr_t tail_calls = outermost - top->stack;

        if (UNLIKELY(tail_calls >= MOST_CHAINED_CALLS))
            break;
        if (UNLIKELY(!leave_quickly(top)))
            return leave_with_result(frame, top);
        if (!UNLIKELY(tail_calls))
            return true;
    }
    return false;
}

bool patch_leave_quickly(const struct wrapper_frame *frame)
{
    const struct open_call *top;

    if (!has_plain_exit(&top) || UNLIKELY(top->stack != stack_of_caller(frame) - 1))
        return leave_patched(frame);
    return leave_plainly();
}

static struct call_registers registers_of(const struct wrapper_frame *frame)
{
    struct call_registers registers = {.stack = (const uint64_t *)stack_of_caller(frame)};

    memcpy(registers.integers, frame->integers, sizeof registers.integers);
    memcpy(registers.floats, frame->floats, sizeof registers.floats);
    return registers;
}

/* The depth of the innermost call that will return to that stack pointer, or 0. */
static size_t find_chain(const struct open_call *calls, size_t depth, uintptr_t stack)
{
    while (depth && calls[depth - 1].stack < stack - MOST_CHAINED_CALLS)
        depth--;
    return depth && calls[depth - 1].stack < stack && calls[depth - 1].is_patched ? depth : 0;
}

/* As find_chain(), on the stack that was running, or else on one that waited and now runs. */
static size_t place_chain(uintptr_t stack)
{
    size_t depth = find_chain(thread.calls, known_depth(), stack);
    struct open_calls *other =
        depth || is_switching() ? NULL : waiting_stacks_take(stack, SWITCH_DEPTH, NEAR);

    if (other && (depth = find_chain(other->calls, MIN(other->depth, other->capacity), stack)))
        switch_to(other, 0);
    else if (other)
        waiting_stacks_put(other);
    return depth;
}

static bool is_past_capacity(uintptr_t stack)
{
    return thread.depth > thread.capacity &&
           (!thread.capacity || stack <= thread.calls[thread.capacity - 1].stack);
}

/* Gives its `stack`. */
static uintptr_t place_tail_call(uintptr_t stack)
{
    if (is_past_capacity(stack)) {
        unwind_to(thread.depth - 1);
        return stack - 1;
    }

    const size_t depth = place_chain(stack);
    if (!depth)
        return stack - 1;

    const uintptr_t place = MAX(thread.calls[depth - 1].stack - 1, stack - MOST_CHAINED_CALLS);
    unwind_to(depth - (thread.calls[depth - 1].stack == place));
    return place;
}

uintptr_t patch_enter(const struct wrapper_frame *frame)
{
    const uintptr_t stack = stack_of_caller(frame), address = frame->return_address;
    const bool is_tail_call = is_return_point(address);

    if (!calls_are_wanted() || !hook_is_followed(stub_of(frame)->treatment))
        return ENTRY_KEEPS_RETURN;

    const struct call_registers registers = registers_of(frame);
    if (stub_of(frame)->treatment & TREATMENT_HOOKED) {
        note_for_hook(stub_of(frame), &registers);
        return ENTRY_KEEPS_RETURN;
    }

    const uintptr_t next = is_tail_call ? ENTRY_KEEPS_RETURN
                                        : return_point_find(address) ?: return_point_make(address);
    if (!next)
        return ENTRY_KEEPS_RETURN;

    const struct open_call call =
        patched_call(stub_of(frame), is_tail_call ? place_tail_call(stack) : stack - 1);
    if (!known_depth() || thread.calls[known_depth() - 1].stack - call.stack - 1 >= thread.reach)
        place_entry(&call);
    enter(&call, call.treatment, &registers);
    return next;
}

void patch_leave(const struct wrapper_frame *frame)
{
    const uintptr_t stack = stack_of_caller(frame);
    struct call_registers registers = registers_of(frame);

    if (is_past_capacity(stack)) {
        unwind_to(thread.depth - 1);
        return;
    }

    size_t depth = place_chain(stack);
    if (!depth)
        return;
    unwind_to(depth);
    while (depth && thread.calls[depth - 1].stack < stack)
        depth--;
    registers.integers[0] = frame->result;
    return_to(depth, &registers);
    end_excursion();
}

/* A child of vfork() leaves the calls that led to its exec() open, in its parent's memory. */
static void follow_vfork(bool is_over)
{
    static THREAD_LOCAL size_t depth;

    if (is_over)
        thread.depth = depth;
    else
        depth = thread.depth;
}

__attribute__((constructor)) static void start_following_vfork(void)
{
    sillage_private_follow_vfork(follow_vfork);
}
