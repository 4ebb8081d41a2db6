/*
 * The calls of an interpreter's functions, among the open calls of call_hooks.h. They have no
 * frame on the machine's stack, so each counts as inlined into the call below it.
 */
#pragma once

#include "sources/preload/call_hooks.h"
#include "sources/preload/python.h"

void interpreted_call_enter(const void *function, const void *frame, uint32_t treatment)
{
    if (!hook_is_followed(treatment) || !calls_are_wanted())
        return;
    if (!thread.has_begun && has_key && !thread.depth)
        begin_thread(STACK_OF_CALLER);

    /* The interpreter tells of a call from deeper in the stack than it makes its own. */
    const uintptr_t stack =
        known_depth() ? thread.calls[known_depth() - 1].stack : STACK_OF_CALLER + NEAR / 2;
    enter(&(struct open_call){.stack = stack, .function = function, .call_site = frame}, treatment,
          NULL);
}

void interpreted_call_leave(const void *function, const void *frame)
{
    if (UNLIKELY(thread.depth > thread.capacity)) {
        unwind_to(thread.depth - 1);
        return;
    }
    for (size_t depth = thread.depth; depth; depth--) {
        if (thread.calls[depth - 1].function == function &&
            thread.calls[depth - 1].call_site == frame) {
            unwind_to(depth - 1);
            return;
        }
    }
}
