/*
 * What the probe keeps for each thread, and how it knows that no thread is using a binding.
 *
 * A thread reads process.binding only between thread_enter() and thread_leave(), which are plain
 * stores, or inside a restartable sequence. The thread that frees a binding pays for the ordering,
 * with membarrier(2).
 */
#pragma once

#include "probe/binding.h"
#include "shared/context/runtime.h"
#include "shared/ring/write.h"

enum {
    SCOPE_SLOTS = 32
};

/* The open scopes of one name that have no identity. A name's own slot follows from its number. */
struct scope_slot {
    uint32_t innermost; /* the low half of its address */
    uint16_t name;
    uint16_t use; /* how many they are, and above that how many names this slot has turned away */
};

/*
 * Says whether a thread is using a binding, like a reader's counter in RCU. It is apart from
 * thread-local storage, which may be unmapped once its thread has ended.
 */
struct presence {
    _Alignas(64) uint32_t depth;
};

struct probe_thread {
    uint64_t key;        /* of its generation, or NO_KEY to keep it out of probe/sequences */
    const void *binding; /* of that generation, and only for them */
    struct rseq_area *area;
    struct context_cache contexts;
    struct presence *presence; /* NULL until the thread first enters */
    uint32_t generation;       /* of the binding for which the rest is up to date */
    uint32_t epoch;
    uint32_t vfork_depth;
    bool is_catching_up; /* so `binding` may be about to change, whatever a handler has set */
    uint64_t contexts_expire;
    uint64_t unrecorded_wait_ns; /* for room, for records that were then dropped */
    uint16_t urgent_records[32]; /* that it has written or lost, by the channel's place */
    struct scope_slot scopes[SCOPE_SLOTS];
    uint32_t rejected_spans[16]; /* that are open, by a hash of their name and channel */
};

/* Any other model may call malloc on a thread's first use. */
extern __thread struct probe_thread this_thread
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

#define NO_KEY UINT64_MAX

/* Those sequences can't tell of a wait, so a thread stays out until its next record has. */
static inline void thread_update_key(void)
{
    const uint32_t generation = LOAD(&this_thread.generation, RELAXED);
    const bool may_enter = generation && !LOAD(&this_thread.is_catching_up, RELAXED) &&
                           (int32_t)LOAD(&this_thread.area->cpu_id, RELAXED) >= 0 &&
                           !LOAD(&this_thread.unrecorded_wait_ns, RELAXED);

    STORE(&this_thread.key, may_enter ? generation_key(generation) : NO_KEY, RELAXED);
}

static inline void thread_forget_binding(void)
{
    this_thread.generation = 0;
    this_thread.key = NO_KEY;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* Gives what thread_leave() takes. A signal handler that traces restores the depth it found. */
ALWAYS_INLINE uint32_t thread_enter(struct presence *presence)
{
    const uint32_t depth = LOAD(&presence->depth, RELAXED);

    STORE(&presence->depth, depth + 1, RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return depth;
}

ALWAYS_INLINE void thread_leave(struct presence *presence, uint32_t depth)
{
    STORE(&presence->depth, depth, RELEASE);
}

struct presence *thread_presence(void);

/* Makes the cached contexts of `bits` valid and recent. Leaves errno alone. */
void thread_need_contexts(uint32_t bits);

/* True if every thread has been outside since the call began. It pauses at most so often. */
bool threads_have_left(unsigned pauses);
/* For half a millisecond, and with no point of cancellation. */
void thread_pause(void);

void threads_start(void);
void threads_after_fork(void);
