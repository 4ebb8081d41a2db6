/* What the recorder has told this process of the calls to record: see sources/choice/format.h. */
#pragma once

#include "shared/ring/clock.h"
#include "sources/choice/format.h"
#include "sources/preload/next.h"

enum {
    KNOWN_HOOK_BITS = 15,
    /* A hook has no arguments to record, so these bits are all of its treatment. */
    HOOK_TREATMENT_BITS = TREATMENT_SIGNATURE_SHIFT,
    UNKNOWN_TREATMENT = (1 << HOOK_TREATMENT_BITS) - 1,
};

struct call_choice {
    bool has_limits;   /* on depth or duration, or a root is needed */
    bool treats_hooks; /* not all hooked functions are treated alike */
    struct call_limits limits;
    uint64_t known_hooks[1 << KNOWN_HOOK_BITS]; /* each an address, and below that its treatment */
};

#pragma GCC visibility push(hidden)
extern struct call_choice call_choice;
extern THREAD_LOCAL struct anchor call_clock_anchor;

/* Takes a copy of what module_choice_pack() made. `bias` is what the loader added to addresses. */
void call_choice_load(const void *packed, size_t size, uintptr_t bias);

uint32_t look_up_hook(const void *function);
uint64_t call_clock_renew(void);
#pragma GCC visibility pop

ALWAYS_INLINE uint64_t *known_hook(const void *function)
{
    const uintptr_t address = (uintptr_t)function;

    return &call_choice.known_hooks[(address >> 4) % (1 << KNOWN_HOOK_BITS)];
}

/* UNKNOWN_TREATMENT until the function has been looked up. */
ALWAYS_INLINE uint32_t known_treatment(const void *function)
{
    const uint64_t known = LOAD(known_hook(function), RELAXED);

    return known >> HOOK_TREATMENT_BITS == (uintptr_t)function ? known % (1 << HOOK_TREATMENT_BITS)
                                                               : UNKNOWN_TREATMENT;
}

static inline uint32_t treatment_of_hook(const void *function)
{
    const uint32_t known = call_choice.treats_hooks ? known_treatment(function) : TREATMENT_PLAIN;

    return known == UNKNOWN_TREATMENT ? look_up_hook(function) : known;
}

/* False if that takes call_clock_renew(). It uses neither libc nor a vector register. */
ALWAYS_INLINE bool call_clock_read_quickly(uint64_t *time)
{
    const uint64_t anchored_at = LOAD(&call_clock_anchor.cycles, RELAXED);

    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!LOAD(&call_clock_anchor.span, RELAXED) ||
        !anchor_time(&call_clock_anchor, read_cycles(), time))
        return false;
    /* A signal handler may have renewed the anchor while it was read. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return LOAD(&call_clock_anchor.cycles, RELAXED) == anchored_at;
}

/* The time as the recorder's rings have it. */
ALWAYS_INLINE uint64_t call_clock_read(void)
{
    uint64_t time;

    return __builtin_expect(call_clock_read_quickly(&time), 1) ? time : call_clock_renew();
}
