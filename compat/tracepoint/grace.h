/*
 * Lets a provider be unloaded while other threads run its tracepoints. A thread counts its way in
 * and out with plain stores, in a slot of its own; the one who unloads pays for the barrier.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GRACE_DEPTH_MASK ((1UL << sizeof(long) * 4) - 1)
#define GRACE_INLINE_ENTRY (GRACE_DEPTH_MASK + 2)

struct grace_slot {
    /*
     * First, and a long, because binaries built with _LGPL_SOURCE count here by themselves, in the
     * lower half. They start from GRACE_INLINE_ENTRY, and so say that `entered_at` is not theirs.
     */
    unsigned long depth;
    const void *entered_at;     /* on the stack, by the outermost tracepoint */
    struct grace_slot **holder; /* the owner's thread-local pointer; NULL while the slot is free */
    void *scratch;              /* for the owner's use, and kept for the next owner */
    bool shared;                /* by the threads for which there was no memory */
} __attribute__((aligned(64)));

/* Zeroed memory, or NULL if there is none or the process may make no system call for tracing. */
void *grace_map(size_t size);

/* Call it before the first grace_enter(). */
void grace_prepare(void);

/* Points `*holder`, which is thread-local, at a slot until the thread ends. Async-signal-safe. */
struct grace_slot *grace_claim(struct grace_slot **holder);

/* A signal handler that enters and leaves in between puts the count back as it found it. */
static inline void grace_count(struct grace_slot *slot, unsigned long depth)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&slot->depth, depth, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void grace_enter_slot(struct grace_slot *slot, const void *frame)
{
    if (__builtin_expect((slot->depth & GRACE_DEPTH_MASK) != 0, 0)) {
        grace_count(slot, slot->depth + 1);
        return;
    }
    grace_count(slot, 1);
    __atomic_store_n(&slot->entered_at, frame, __ATOMIC_RELAXED);
}

static inline void grace_enter(struct grace_slot **holder)
{
    grace_enter_slot(*holder ?: grace_claim(holder), __builtin_dwarf_cfa());
}

static inline void grace_leave(struct grace_slot **holder)
{
    grace_count(*holder, (*holder)->depth - 1);
}

/*
 * Returns once every other thread that had entered before the call has left, however long that
 * takes. In a process that is exiting it gives up on one that is stuck, and gives false: nothing is
 * unmapped then, and the caller must free nothing either.
 */
bool grace_wait(void);
