/*
 * The arguments and the result of a function that has hooks, which see neither. It is a part of the
 * library's functions.c, like patched_calls.h.
 *
 * Such a function reads its return address, for its hooks and perhaps for itself, so that must stay
 * true while it runs. Its patch only notes the registers, for the entry's hook to record. The
 * exit's hook, which is the last thing that it calls, then has it return through a return point. It
 * does so only at the plan's ways out: a frame that appeared while an exception was passing would
 * hide the handler from the unwinder.
 */
#pragma once

#include "sources/patch/wrapper.h"
#include "sources/preload/call_hooks.h"

enum {
    /* Of the call with which a return point starts. */
    POINT_CALL_SIZE = 4
};

static void note_for_hook(const struct patch_stub *stub, const struct call_registers *registers)
{
    if (!thread.has_begun && has_key && !thread.depth && !is_switching())
        begin_thread((uintptr_t)registers->stack);
    if (!thread.running)
        return;

    struct noted_entry *noted = &thread.running->noted;
    noted->function = function_of_stub(stub);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* If a signal handler's call comes between, its hook clears `function`, and this goes unused.
     */
    noted->treatment = stub->treatment;
    noted->registers = *registers;
}

/* NULL if it is not sure. */
static uintptr_t *find_return_address(const struct open_call *call, uintptr_t frame_pointer)
{
#ifdef __x86_64__
    uintptr_t *place = (uintptr_t *)call->callers_stack - 1;

    (void)frame_pointer;
#else
    uintptr_t *place = (uintptr_t *)frame_pointer + 1;

    if (frame_pointer < call->stack || (uintptr_t)(place + 1) > call->callers_stack)
        return NULL;
#endif
    return *place == (uintptr_t)call->call_site ? place : NULL;
}

static bool await_result(struct open_call *call, uintptr_t frame_pointer)
{
    uintptr_t *place = has_shadow_stack() ? NULL : find_return_address(call, frame_pointer);
    const uintptr_t point = place && !is_return_point(*place)
                                ? return_point_find(*place) ?: return_point_make(*place)
                                : 0;

    if (!point)
        return false;
    *place = point + POINT_CALL_SIZE;
    call->is_patched = true;
    call->stack = call->callers_stack - 1;
    return true;
}
