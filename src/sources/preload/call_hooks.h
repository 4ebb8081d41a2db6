/*
 * The hooks of -finstrument-functions, for the two libraries that record them. Each stack's calls
 * are followed here, which gives the exits that a jump skips, and an event for each switch of
 * stack. jumps.c tells of the C library's jumps and switches as they happen. Any other is inferred
 * from the stack pointer, at the next entry or exit.
 *
 * Whoever includes this has defined PROVIDER, the sites `entered` and `left`, and the functions
 * emit_entry() and emit_exit(), which are thus inlined, as are those of quick_events.h.
 */
#pragma once

#include "sources/preload/quick_steps.h"
#include "sources/preload/stack_switches.h"

/* Under --below, a thread that is outside every root has nothing to do for any other function. */
static inline bool hook_is_followed(uint32_t treatment)
{
    return treatment && !is_outside_roots(treatment);
}

/* See patch/hooked_calls.h for these two. A call that was inlined has no note. */
static bool take_note(const void *function, struct noted_entry *noted)
{
    if (!thread.running)
        return false;
    *noted = thread.running->noted;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return __atomic_exchange_n(&thread.running->noted.function, NULL, __ATOMIC_RELAXED) == function;
}

#ifdef CAN_PATCH
static bool await_result(struct open_call *call, uintptr_t frame_pointer);
#else
#define await_result(call, frame_pointer) ((void)(frame_pointer), false)
#endif

static __attribute__((noinline)) void enter_hooked(const void *function, const void *call_site,
                                                   uintptr_t stack, const void *hook_site)
{
    struct open_call call = {stack, function, call_site, .hook_site = hook_site};
    uint32_t treatment = treatment_of_hook(function);
    struct noted_entry noted;
    const bool is_noted = treatment & TREATMENT_HOOKED && take_note(function, &noted);

    if (is_noted) {
        treatment = noted.treatment;
        call.callers_stack = (uintptr_t)noted.registers.stack;
    }
    if (!hook_is_followed(treatment) || !calls_are_wanted())
        return;
    if (UNLIKELY(!known_depth() ||
                 thread.calls[known_depth() - 1].stack - call.stack - 1 >= thread.reach))
        place_entry(&call);
    enter(&call, treatment, is_noted ? &noted.registers : NULL);
}

static __attribute__((noinline)) void enter_if_chosen(const void *function, const void *call_site,
                                                      uintptr_t stack, const void *hook_site)
{
    const uint32_t known =
        UNLIKELY(call_choice.treats_hooks) ? known_treatment(function) : TREATMENT_PLAIN;

    if (known && (UNLIKELY(known == UNKNOWN_TREATMENT) ||
                  !enter_quickly((struct open_call){stack, function, call_site, hook_site,
                                                    .treatment = known})))
        enter_hooked(function, call_site, stack, hook_site);
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    const uint32_t known =
        UNLIKELY(call_choice.treats_hooks) ? known_treatment(function) : TREATMENT_PLAIN;

    if (!known)
        return;
    if (UNLIKELY(known != TREATMENT_PLAIN) || !is_plain_entry(STACK_OF_CALLER) ||
        UNLIKELY(!is_announced(function)) || UNLIKELY(!write_address(&entered, function)))
        enter_if_chosen(function, call_site, STACK_OF_CALLER, CALLER);
    else
        push_plainly(&(struct open_call){STACK_OF_CALLER, function, call_site, CALLER,
                                         .treatment = TREATMENT_PLAIN});
}

/*
 * The depth of the call that is returning, or zero. Of a recursive function's calls, those below
 * `stack` can't outlive this moment, so it is the outermost of them.
 */
static size_t find_returning(const struct open_call *calls, size_t depth, const void *function,
                             uintptr_t stack)
{
    size_t found = 0;

    for (; depth; depth--) {
        const struct open_call *call = &calls[depth - 1];

        if (found && call->stack > stack)
            break;
        if (call->function == function && (!found || call->stack > calls[found - 1].stack))
            found = depth;
    }
    return found;
}

static uintptr_t distance_to(const struct open_call *calls, size_t depth, uintptr_t stack)
{
    if (!depth)
        return UINTPTR_MAX;
    return MAX(calls[depth - 1].stack, stack) - MIN(calls[depth - 1].stack, stack);
}

/* The call may be on a stack that was waiting. Gives its depth on the one that then runs. */
static __attribute__((noinline)) size_t place_exit(const void *function, uintptr_t stack,
                                                   size_t depth)
{
    struct open_calls *other =
        is_switching() ? NULL : waiting_stacks_take(stack, SWITCH_DEPTH, NEAR);

    if (!other)
        return depth;

    const size_t other_depth =
        find_returning(other->calls, MIN(other->depth, other->capacity), function, stack);
    if (distance_to(other->calls, other_depth, stack) >= distance_to(thread.calls, depth, stack)) {
        waiting_stacks_put(other);
        return depth;
    }
    switch_to(other, 0);
    return other_depth;
}

static __attribute__((noinline)) void leave_hooked(const void *function, const void *call_site,
                                                   uintptr_t stack, const void *hook_site,
                                                   uintptr_t frame_pointer)
{
    if (!hook_is_followed(treatment_of_hook(function)))
        return;
    if (UNLIKELY(thread.depth > thread.capacity) &&
        (!thread.capacity || stack <= thread.calls[thread.capacity - 1].stack)) {
        leave_unknown(function, call_site, *deep_verdict());
        return;
    }

    size_t depth = find_returning(thread.calls, known_depth(), function, stack);
    if (UNLIKELY(distance_to(thread.calls, depth, stack) > NEAR))
        depth = place_exit(function, stack, depth);
    if (depth) {
        struct open_call *call = &thread.calls[depth - 1];

        unwind_to(depth);
        if (!has_signature(call) || !has_result(call->treatment) ||
            treatment_of_hook(hook_site) != TREATMENT_WAY_OUT || !await_result(call, frame_pointer))
            unwind_to(depth - 1);
        end_excursion();
    } else if (!thread.depth && !is_switching() && !waiting_stack_count) {
        leave_unknown(function, call_site, 0); /* it was entered before tracing began */
    }
}

/* What find_returning() would give, as long as no outer call is below `stack`. */
ALWAYS_INLINE bool is_returning(const struct open_call *top, const void *function, uintptr_t stack)
{
    return !UNLIKELY(top->function != function) &&
           (stack == top->stack ||
            !UNLIKELY(stack - top->stack > NEAR || thread.depth == 1 || top[-1].stack <= stack));
}

static __attribute__((noinline)) void leave_if_chosen(const void *function, const void *call_site,
                                                      uintptr_t stack, const void *hook_site,
                                                      uintptr_t frame_pointer)
{
    const struct open_call *top = innermost_call();

    if (!top || !is_returning(top, function, stack) || !leave_quickly(top))
        leave_hooked(function, call_site, stack, hook_site, frame_pointer);
}

static __attribute__((noinline)) void leave_innermost(void)
{
    unwind_to(thread.depth - 1);
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    if (UNLIKELY(call_choice.treats_hooks) && !hook_is_followed(known_treatment(function)))
        return;

    /* When the function jumps here after its epilogue, the stack is already its caller's. */
    const uintptr_t stack = STACK_OF_CALLER - (CALLER == call_site);
    const struct open_call *top;

    if (!has_plain_exit(&top) || !is_returning(top, function, stack))
        leave_if_chosen(function, call_site, stack, CALLER, FRAME_OF_CALLER);
    else if (!leave_plainly())
        leave_innermost();
}

static void unwind_below(uintptr_t stack, enum transfer transfer)
{
    const struct open_call *calls = thread.calls;
    size_t depth = known_depth();

    while (depth && calls[depth - 1].stack < stack)
        depth--;
    /* A function that calls setjmp() is never inlined, so those inlined into it are left too. */
    while (transfer == TRANSFER_LONGJMP && depth > 1 &&
           calls[depth - 1].stack == calls[depth - 2].stack)
        depth--;
    if (depth < known_depth())
        unwind_to(depth);
}

/* A new fiber starts above the calls that an abandoned one left on the same memory. */
static struct open_calls *take_stack_around(uintptr_t stack, uintptr_t below)
{
    struct open_calls *other = waiting_stacks_take(stack, below, NEAR);

    if (!other || stack <= other->calls[0].stack)
        return other;
    waiting_stacks_put(other);
    return NULL;
}

void calls_transfer(enum transfer transfer, uintptr_t from, uintptr_t to)
{
    const bool is_jump = transfer == TRANSFER_LONGJMP || transfer == TRANSFER_EXCEPTION;

    abandon_interrupted_work();
    if (!thread.has_begun && (!calls_are_wanted() || (is_jump && !waiting_stack_count)))
        return;
    if (!thread.has_begun && has_key)
        begin_thread(from);

    /* A fiber that returns goes on at its `uc_link` unannounced. */
    struct open_calls *linked = thread.depth ? NULL : take_stack_around(from, SWITCH_DEPTH);
    if (linked)
        switch_to(linked, 0);

    const uintptr_t outermost = known_depth() ? thread.calls[0].stack : from;
    const bool is_within = transfer != TRANSFER_SWAP && from <= to && to <= outermost;
    /* A fiber's stack may be an array in a frame of the running one. */
    struct open_calls *other = take_stack_around(to, is_within ? 0 : SWITCH_DEPTH);

    if (!other && (is_within || (is_jump && to - from < outermost - from + thread.reach))) {
        unwind_below(to, transfer);
        return;
    }
    if (is_jump && thread.running && thread.running->is_excursion)
        unwind_to(0);
    switch_to(other, from);
    unwind_below(to, transfer);
}
