/*
 * enter() and leave() for the common call, which comes from the innermost open one and has no
 * arguments to record. Neither calls anything or uses a vector register. Each gives false, with
 * nothing done, for any other. It is a part of call_hooks.h.
 */
#pragma once

#include "sources/preload/quick_events.h"
#include "sources/preload/running_calls.h"

#define write_entry_quickly(function) \
    (HAS_QUICK_EVENTS && is_surely_on(&entered) && write_address(&entered, function))
#define write_exit_quickly() (HAS_QUICK_EVENTS && is_surely_on(&left) && write_bare(&left))

/* Member by member, or the compiler builds the call on the stack and stalls as it copies that. */
ALWAYS_INLINE void fill_place(struct open_call *place, const struct open_call *call)
{
    STORE(&place->stack, call->stack, RELAXED);
    STORE(&place->function, call->function, RELAXED);
    STORE(&place->call_site, call->call_site, RELAXED);
    STORE(&place->hook_site, call->hook_site, RELAXED);
    place->verdict = 0;
    place->treatment = call->treatment;
    place->is_patched = call->is_patched;
    place->is_held = call->is_held;
    if (call->is_held)
        place->began = call->began;
}

ALWAYS_INLINE void push_quickly(struct open_call *place, size_t depth, const struct open_call *call)
{
    fill_place(place, call);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.depth = depth + 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* A signal handler may have used the place before it was counted. */
    if (UNLIKELY(place->stack != call->stack))
        fill_place(place, call);
}

ALWAYS_INLINE bool is_outside_roots(uint32_t treatment)
{
    return call_choice.limits.needs_root && !thread.depth && !(treatment & TREATMENT_ROOT) &&
           !waiting_stack_count;
}

ALWAYS_INLINE bool enter_quickly_within_limits(struct open_call call, struct open_call *place,
                                               size_t depth)
{
    if (!is_too_deep(depth + 1)) {
        if (!call_clock_read_quickly(&call.began))
            return false;
        call.is_held = true;
    }
    push_quickly(place, depth, &call);
    return true;
}

/* For a thread with no open call, as when few functions are chosen: its stack is not in doubt. */
ALWAYS_INLINE bool can_begin_outermost(uint32_t treatment)
{
    return thread.has_begun && !thread.is_fresh && !waiting_stack_count &&
           !is_outside_roots(treatment);
}

ALWAYS_INLINE bool enter_quickly(struct open_call call)
{
    const size_t depth = thread.depth;

    if (UNLIKELY(depth >= thread.capacity || (!depth && !can_begin_outermost(call.treatment))))
        return !call.is_patched && is_outside_roots(call.treatment);

    struct open_call *const place = &thread.calls[depth];
    if (UNLIKELY((depth && place[-1].stack - call.stack - 1 >= thread.reach) ||
                 call.treatment > (TREATMENT_PLAIN | TREATMENT_ROOT)))
        return false;
    if (UNLIKELY(call_choice.has_limits) &&
        (call_choice.limits.least_duration_ns || is_too_deep(depth + 1)))
        return enter_quickly_within_limits(call, place, depth);
    if (UNLIKELY(!call.is_patched && !is_announced(call.function)) ||
        !write_entry_quickly(call.function))
        return false;
    push_quickly(place, depth, &call);
    return true;
}

/* The innermost open call, or NULL if that is not known. */
ALWAYS_INLINE const struct open_call *innermost_call(void)
{
    return UNLIKELY(thread.depth - 1 >= thread.capacity) ? NULL : &thread.calls[thread.depth - 1];
}

/* Leaving the innermost call would end an excursion. */
ALWAYS_INLINE bool is_last_of_excursion(size_t depth)
{
    return UNLIKELY(depth == 1) && thread.running->interrupted;
}

/* `top` is the innermost call. */
ALWAYS_INLINE bool leave_quickly(const struct open_call *top)
{
    const size_t depth = thread.depth;
    uint64_t now;

    if (is_last_of_excursion(depth))
        return false;
    if (UNLIKELY(top->is_held)) {
        if (!call_clock_read_quickly(&now) || has_lasted(top, now) ||
            (depth > 1 && top[-1].is_held && has_lasted(top - 1, now)) ||
            !drop_entry(&thread.calls[depth - 1]))
            return false;
    } else if (!UNLIKELY(call_choice.has_limits && is_too_deep(depth)) &&
               (UNLIKELY(top->verdict || has_signature(top)) || !write_exit_quickly())) {
        return false;
    }
    STORE(&thread.depth, depth - 1, RELAXED);
    return true;
}

/*
 * The same steps for the commonest call of all, under no limit. They keep as little as they can
 * across the sequence, since saving registers would be a fifth of their cost.
 */

ALWAYS_INLINE bool is_plain_entry(uintptr_t stack)
{
    const size_t depth = thread.depth;

    return HAS_QUICK_EVENTS && !UNLIKELY(call_choice.has_limits) && !UNLIKELY(!depth) &&
           !UNLIKELY(depth >= thread.capacity) &&
           !UNLIKELY(thread.calls[depth - 1].stack - stack - 1 >= thread.reach) &&
           is_surely_on(&entered);
}

/* After its entry has been written. */
ALWAYS_INLINE void push_plainly(const struct open_call *call)
{
    push_quickly(&thread.calls[thread.depth], thread.depth, call);
}

/* Gives the innermost call, if that is not the outermost and its exit has no fields. */
ALWAYS_INLINE bool has_plain_exit(const struct open_call **top)
{
    const size_t depth = thread.depth;

    if (!HAS_QUICK_EVENTS || UNLIKELY(call_choice.has_limits) || UNLIKELY(depth < 2) ||
        UNLIKELY(depth > thread.capacity))
        return false;
    *top = &thread.calls[depth - 1];
    return !UNLIKELY((*top)->is_held) && !UNLIKELY((*top)->verdict) &&
           !UNLIKELY(has_signature(*top)) && is_surely_on(&left);
}

ALWAYS_INLINE bool leave_plainly(void)
{
    if (UNLIKELY(!write_bare(&left)))
        return false;
    STORE(&thread.depth, thread.depth - 1, RELAXED);
    return true;
}
