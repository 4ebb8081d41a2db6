/*
 * Which stack a thread is running, from its first call to its end, and where a call belongs that
 * does not plainly come from the latest one. It is a part of call_hooks.h.
 */
#pragma once

#include "shared/recording.h"
#include "shared/span_role.h"
#include "shared/thread_key.h"
#include "sources/preload/call_tracking.h"
#include "sources/preload/function_hooks.h"
#include "sources/preload/running_calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/param.h>

/* An `inferred` switch took place at some time since the previous entry or exit. */
BUILTIN_EVENT(switched, PROVIDER CALL_SWITCH_SUFFIX, LEVEL_FUNCTION, BUILTIN_SIZE(from),
              BUILTIN_SIZE(to), BUILTIN_FLAG(inferred));
BUILTIN_EVENT(program_ends, PROVIDER CALL_PROGRAM_END_SUFFIX, LEVEL_FUNCTION);

/* Under `record`, calls have no process id. This event, in another channel, has each thread's. */
BUILTIN_EVENT(thread_began, "lttng_ust_statedump:thread", SILLAGE_TRACE);
static bool is_under_record;

enum {
    THREAD_CALLS = 16384,
    FIBER_CALLS = 1600,
    /* Two stack pointers that are this close are on one stack. */
    NEAR = 4 << 10,
    /* The small stacks of fibers may lie side by side. A thread's is far from any other. */
    FIBER_REACH = 12 << 10,
    THREAD_REACH = 4 << 20,
    /* How far below its latest call a stack may have been left, by code that is not traced. */
    SWITCH_DEPTH = 16 << 10,
};

static pthread_key_t end_of_thread;
static bool has_key;
static uintptr_t top_of_first_stack;

/* Gives the stack that was running, or NULL. */
static struct open_calls *step_off(void)
{
    thread.switches++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.capacity = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);

    struct open_calls *calls = thread.running;
    if (calls)
        calls->depth = thread.depth;
    if (thread.heirlooms)
        *thread.heirlooms = (struct heirlooms){0};
    thread.running = NULL;
    thread.depth = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return calls;
}

static void step_on(struct open_calls *calls)
{
    if (thread.heirlooms)
        *thread.heirlooms = (struct heirlooms){calls, thread.spare};
    if ((thread.running = calls)) {
        thread.calls = calls->calls;
        thread.reach = calls->reach;
        thread.depth = calls->depth;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        thread.capacity = calls->capacity;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread.switches--;
}

/* A signal handler that jumps does not return to the switch or the release that it interrupted. */
static void abandon_interrupted_work(void)
{
    if (is_switching()) {
        unwind_to(thread.running ? thread.running->depth : 0);
        step_on(thread.running);
    }
    thread.switches = 0;
    if (thread.running)
        thread.running->releasing = 0;
}

static struct open_calls *new_stack(size_t capacity, uintptr_t reach)
{
    static uint64_t latest_number;
    struct open_calls *calls = thread.spare ?: open_calls_new(capacity);

    thread.spare = NULL;
    if (calls)
        *calls =
            (struct open_calls){calls->capacity, .reach = reach, .values = calls->values,
                                .number = __atomic_add_fetch(&latest_number, 1, __ATOMIC_RELAXED)};
    return calls;
}

/* With no `next`, it goes to a new stack. `left_at` is 0 if the switch was not announced. */
static void switch_to(struct open_calls *next, uintptr_t left_at)
{
    /* An entry can't be moved back past a switch, so whatever waits is recorded. */
    if (call_choice.has_limits)
        release_entries(known_depth());

    struct open_calls *previous = step_off();
    const uint64_t from = previous ? previous->number : 0;
    const bool is_excursion = !next && !left_at;
    uintptr_t waits_at = 0;

    if (previous && previous->depth) {
        previous->left_at = waits_at =
            left_at ?: previous->calls[MIN(previous->depth, previous->capacity) - 1].stack;
        previous->is_excursion = false;
        waiting_stacks_put(previous);
    } else if (previous) {
        open_calls_free(thread.spare);
        thread.spare = previous;
    }
    thread.is_fresh = !next && left_at;
    next = next ?: new_stack(FIBER_CALLS, is_excursion ? FIBER_REACH : THREAD_REACH);
    if (next) {
        next->is_excursion = is_excursion;
        next->interrupted = is_excursion && waits_at ? from : 0;
        next->interrupted_at = waits_at;
    }
    BUILTIN_EMIT(&switched, NULL, {from}, {next ? next->number : 0}, {!left_at});
    step_on(next);
}

/*
 * After an exit. A handler on an alternate stack may have interrupted a hook, which goes on with
 * the depth that it had read, so the stack that it read that of must be running again by then.
 */
static void end_excursion(void)
{
    if (thread.depth || is_switching() || !thread.running || !thread.running->interrupted)
        return;

    struct open_calls *other = waiting_stacks_take(thread.running->interrupted_at, 0, 0);
    if (other && other->number == thread.running->interrupted)
        switch_to(other, 0);
    else if (other)
        waiting_stacks_put(other);
}

/*
 * Static thread-local storage would come out of every thread's stack, so this maps its own. It may
 * run inside the program's allocator, or a handler that interrupted that, and must not allocate. So
 * a thread may end with no end_thread(), and its heir then frees what it has left.
 */
static void begin_thread(uintptr_t stack)
{
    /* libc puts a thread's storage at the top of its stack. */
    const bool is_own =
        top_of_first_stack - stack < THREAD_REACH || (uintptr_t)&thread - stack < 2 * SWITCH_DEPTH;

    if (is_under_record)
        BUILTIN_EMIT(&thread_began, NULL, {0});
    open_calls_free(step_off());
    thread.has_begun = true;
    thread_key_try_set(end_of_thread, &thread);
    if ((thread.heirlooms = sillage_private_heirlooms())) {
        const struct heirlooms left_over = *thread.heirlooms;

        *thread.heirlooms = (struct heirlooms){0};
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        open_calls_free(left_over.running_calls);
        open_calls_free(left_over.spare_calls);
    }
    step_on(new_stack(THREAD_CALLS, is_own ? THREAD_REACH : FIBER_REACH));
}

/* pthread_exit() and cancellation leave calls open, unless they were built for exceptions. */
static void end_thread(void *unused)
{
    (void)unused;
    calls_end_all();
    open_calls_free(step_off());
    open_calls_free(thread.spare);
    thread.spare = NULL;
    step_on(NULL);
    thread.has_begun = false;
}

void calls_expect_end_of_thread(void)
{
    if (thread.has_begun)
        pthread_setspecific(end_of_thread, &thread);
}

__attribute__((constructor)) static void start(void)
{
    top_of_first_stack = getauxval(AT_RANDOM);
    is_under_record = getenv(RECORDING_VARIABLE);
    has_key = !pthread_key_create(&end_of_thread, end_thread);
    BUILTIN_REGISTER(&entered, &left);
}

/* For a program that libc itself ends, as err() does. */
__attribute__((destructor)) void calls_end_all(void)
{
    unwind_to(0);
}

void calls_mark_end_of_program(void)
{
    if (call_choice.limits.least_duration_ns && !sillage_private_thread.vfork_depth)
        release_entries(
            lasting_depth(MIN(known_depth(), call_choice.limits.most_depth ?: SIZE_MAX), SIZE_MAX));
    if (thread.depth)
        BUILTIN_EMIT(&program_ends, NULL, {0});
}

/* A call can't begin above one that still runs, unless both were inlined into one frame. */
static void unwind_before(const struct open_call *call)
{
    size_t alive = thread.depth;

    for (size_t depth = known_depth(); depth && thread.calls[depth - 1].stack <= call->stack;
         depth--) {
        const struct open_call *other = &thread.calls[depth - 1];

        if (other->call_site != call->call_site || other->hook_site == call->hook_site)
            alive = depth - 1;
    }
    unwind_to(alive);
}

static uintptr_t latest_stack_of(const struct open_calls *calls)
{
    return calls->calls[MIN(calls->depth, calls->capacity) - 1].stack;
}

void calls_link_fiber(uintptr_t start, size_t size, uintptr_t left_at)
{
    if (thread.running)
        thread.running->link = (struct fiber_link){start, size, left_at};
}

/* The stack to which the running fiber has returned, if a call at `stack` shows that it has. */
static struct open_calls *take_linked_stack(uintptr_t stack)
{
    const struct fiber_link *link = thread.running ? &thread.running->link : NULL;

    if (thread.depth || !link || !link->left_at || stack - link->start <= link->size)
        return NULL;

    struct open_calls *other = waiting_stacks_take(link->left_at, 0, 0);
    if (!other || latest_stack_of(other) - stack < other->reach)
        return other;
    waiting_stacks_put(other);
    return NULL;
}

/* For a call that does not plainly come from the latest one. */
static __attribute__((noinline)) void place_entry(const struct open_call *call)
{
    const size_t depth = known_depth();

    if (is_switching())
        return;
    if (!thread.has_begun && has_key && !thread.depth)
        begin_thread(call->stack);
    if (depth && thread.calls[depth - 1].stack <= call->stack &&
        call->stack <= thread.calls[0].stack + NEAR) {
        unwind_before(call);
        return;
    }

    struct open_calls *other = take_linked_stack(call->stack);
    if (other) {
        switch_to(other, 0);
        return;
    }
    if (thread.depth > thread.capacity || thread.is_fresh) {
        thread.is_fresh = false;
        return;
    }
    other = waiting_stacks_take(call->stack, SWITCH_DEPTH, NEAR);
    if (other && latest_stack_of(other) - call->stack > NEAR) {
        waiting_stacks_put(other);
        other = NULL;
    }
    if (other || depth)
        switch_to(other, 0);
}
