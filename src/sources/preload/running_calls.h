/*
 * The calls that are open on the stack that a thread is running, and how one is entered and left:
 * which of them the limits let through, and with what events. It is a part of call_hooks.h.
 *
 * Under --min-duration an entry is held until the call has lasted long enough. It is then written
 * with the time at which it began, and the recorder moves it there.
 */
#pragma once

#include "probe/call_events.h"
#include "sources/preload/announce.h"
#include "sources/preload/call_choice.h"
#include "sources/preload/call_stack.h"
#include "sources/preload/call_values.h"

#include <sys/param.h>

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The first four repeat the running stack's, so that a call reads no other memory. */
static THREAD_LOCAL struct {
    struct open_call *calls;
    size_t capacity;
    size_t depth; /* may pass the capacity */
    uintptr_t reach;
    struct open_calls *running, *spare;
    struct heirlooms *heirlooms;
    uint64_t deep_verdicts[8]; /* of the innermost calls past the capacity */
    unsigned switches;         /* of stack, that have begun and not ended */
    bool has_begun;
    bool is_fresh; /* it was switched to a new stack, which has had no call yet */
} thread;

/*
 * Between two stacks a thread has no capacity, which one store takes away and one gives back. So a
 * signal handler's calls are then recorded like those that are too deep to have a place.
 */
static inline bool is_switching(void)
{
    return thread.switches && !thread.capacity;
}

/* Of the innermost call, if that is past the capacity. */
static inline uint64_t *deep_verdict(void)
{
    return &thread.deep_verdicts[thread.depth % (sizeof thread.deep_verdicts / sizeof(uint64_t))];
}

static inline size_t known_depth(void)
{
    return MIN(thread.depth, thread.capacity);
}

/* A filter on an argument turns off the plain entry, which has none. */
static inline bool calls_are_wanted(void)
{
    return sillage_site_enabled(&entered) ||
           (call_choice.limits.has_signatures && sillage_site_enabled(&left));
}

static inline bool has_signature(const struct open_call *call)
{
    return call->treatment >> TREATMENT_SIGNATURE_SHIFT;
}

/* `depth` counts from 1. */
static inline bool is_too_deep(size_t depth)
{
    return depth - 1 > call_choice.limits.most_depth - (size_t)1;
}

/* False for one that was dropped, or held in an earlier attach and is no call of this recording. */
static inline bool is_held_now(const struct open_call *call)
{
    return call->is_held && call_choice.limits.least_duration_ns &&
           call->began > call_choice.limits.since;
}

/* Every call takes some time, though a clock that moves in steps of 10 ns may show none. */
static inline bool has_lasted(const struct open_call *call, uint64_t now)
{
    return ((int64_t)(now - call->began) ?: 1) >= (int64_t)call_choice.limits.least_duration_ns &&
           is_held_now(call);
}

/* False if a signal handler has just written the entry, which none will do from now on. */
ALWAYS_INLINE bool drop_entry(struct open_call *call)
{
    STORE(&call->began, 0, RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return LOAD(&call->is_held, RELAXED);
}

/*
 * Writes the held entries of the outermost `depth` calls. Those that are held are the innermost. A
 * signal handler that interrupts this writes only its own, and the recorder sorts them by time.
 */
static __attribute__((noinline)) void release_entries(size_t depth)
{
    struct open_calls *const stack = thread.running;
    size_t first = depth = MIN(depth, call_choice.limits.most_depth ?: SIZE_MAX);

    if (!stack || depth <= stack->releasing)
        return;

    const size_t interrupted = stack->releasing;
    stack->releasing = depth;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    while (first > interrupted && is_held_now(&stack->calls[first - 1]))
        first--;
    for (; first < depth; first++) {
        struct open_call *call = &stack->calls[first];

        announce(call->function);
        call->verdict = emit_taken_entry(
            call->function, has_signature(call) ? open_calls_values(stack, first) : NULL,
            call->began);
        call->is_held = false;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->releasing = interrupted;
}

/* Gives the depth of the innermost call that has lasted, as far as it looks: `most` calls. */
static inline size_t lasting_depth(size_t depth, size_t most)
{
    const uint64_t now = call_clock_read();

    for (; depth && most-- && thread.calls[depth - 1].is_held; depth--) {
        if (has_lasted(&thread.calls[depth - 1], now))
            return depth;
    }
    return 0;
}

/* For a call that is about to be left. Its caller is looked at too, since that may never return. */
static __attribute__((noinline)) bool is_exit_wanted(void)
{
    const size_t depth = thread.depth;

    if (is_too_deep(depth))
        return false;
    if (!depth || depth > thread.capacity || !thread.calls[depth - 1].is_held)
        return depth;

    const size_t lasting = lasting_depth(depth, 2);
    if (lasting)
        release_entries(lasting);
    return !drop_entry(&thread.calls[depth - 1]);
}

static inline void leave(const struct open_call *top, const struct call_registers *registers)
{
    const bool is_wanted = !UNLIKELY(call_choice.has_limits || top->is_held) || is_exit_wanted();
    const struct open_call call = *top;

    /* From here on, a signal handler may use the place. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.depth -= thread.depth > 0;
    if (!is_wanted ||
        (registers && has_signature(&call) &&
         emit_exit_with_result(call.function, call.treatment, call.verdict, registers)))
        return;
    if (sillage_site_enabled(&left))
        emit_exit(call.function, call.call_site, call.verdict);
}

/* For a call that has no place among the open ones. */
static inline void leave_unknown(const void *function, const void *call_site, uint64_t verdict)
{
    leave(&(struct open_call){.function = function, .call_site = call_site, .verdict = verdict},
          NULL);
}

/* Each call that this ends has the result that is in `registers`, unless that is NULL. */
static inline void return_to(size_t depth, const struct call_registers *registers)
{
    while (thread.depth > depth) {
        if (thread.depth <= thread.capacity)
            leave(&thread.calls[thread.depth - 1], registers);
        else
            leave_unknown(NULL, NULL, *deep_verdict());
    }
}

static inline void unwind_to(size_t depth)
{
    return_to(depth, NULL);
}

/* Gives the call's place, or NULL if it is past the capacity. */
static inline struct open_call *push(const struct open_call *call)
{
    const size_t depth = thread.depth;
    struct open_call *const kept = depth < thread.capacity ? &thread.calls[depth] : NULL;

    if (kept)
        *kept = *call;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.depth = depth + 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* A signal handler may have used the place before it was counted. */
    if (kept && kept->stack != call->stack)
        *kept = *call;
    return kept;
}

static inline void record_entry(const struct open_call *call, struct open_call *kept,
                                const struct call_registers *registers)
{
    uint64_t *const verdict = kept ? &kept->verdict : deep_verdict();

    announce(call->function);
    if (registers && has_signature(call))
        *verdict = emit_entry_with_values(call->function, call->treatment, registers);
    else
        *verdict = emit_entry(call->function, call->call_site);
}

static void hold_entry(struct open_call call, const struct call_registers *registers)
{
    struct entry_values *values =
        registers && has_signature(&call) ? open_calls_values(thread.running, thread.depth) : NULL;

    if (!values)
        call.treatment %= 1 << TREATMENT_SIGNATURE_SHIFT;
    else
        values->events = NULL;
    call.is_held = true;
    call.began = call_clock_read();
    push(&call);
    if (values)
        call_values_take(values, call.treatment, registers);
}

static __attribute__((noinline)) void enter_within_limits(const struct open_call *call,
                                                          const struct call_registers *registers)
{
    const struct call_limits *limits = &call_choice.limits;

    if (limits->needs_root && !thread.depth && !(call->treatment & TREATMENT_ROOT))
        return;
    if (is_too_deep(thread.depth + 1)) {
        push(call);
    } else if (limits->least_duration_ns && thread.depth < thread.capacity) {
        hold_entry(*call, registers);
    } else {
        if (limits->least_duration_ns)
            release_entries(known_depth());
        record_entry(call, push(call), registers);
    }
}

/* For a call that comes from the innermost open one. `registers` may be NULL. */
static inline void enter(const struct open_call *placed, uint32_t treatment,
                         const struct call_registers *registers)
{
    struct open_call call = *placed;

    call.treatment = treatment;
    if (UNLIKELY(call_choice.has_limits))
        enter_within_limits(&call, registers);
    else
        record_entry(&call, push(&call), registers);
}
