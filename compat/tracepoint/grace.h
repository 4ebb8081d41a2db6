/*
 * Lets a provider be unloaded while other threads run its tracepoints. A thread counts its way in
 * and out with plain stores, in a slot of its own; the one who unloads pays for the barrier.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct grace_slot {
    /* First, and a long, because binaries built with _LGPL_SOURCE count here by themselves. */
    unsigned long depth;
    struct grace_slot **holder; /* the owner's thread-local pointer; NULL while the slot is free */
    void *scratch;              /* for the owner's use, and kept for the next owner */
    bool shared;                /* by the threads for which there was no memory */
} __attribute__((aligned(64)));

/* Call it before the first grace_enter(). */
void grace_prepare(void);

/* Points `*holder`, which is thread-local, at a slot until the thread ends. Async-signal-safe. */
struct grace_slot *grace_claim(struct grace_slot **holder);

/* A signal handler that enters and leaves in between puts the count back as it found it. */
static inline void grace_count(struct grace_slot *slot, long step)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&slot->depth, slot->depth + step, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void grace_enter(struct grace_slot **holder)
{
    grace_count(*holder ?: grace_claim(holder), 1);
}

static inline void grace_leave(struct grace_slot **holder)
{
    grace_count(*holder, -1);
}

/* Returns once every other thread that had entered before the call has left. */
void grace_wait(void);
