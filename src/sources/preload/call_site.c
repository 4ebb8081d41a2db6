#include "sources/preload/call_site.h"

#include "sources/preload/runtime_code.h"

enum {
    KIND_SLOTS = 1 << 14,
    KIND_BITS = 2,
};

/* A return address above its code_kind, in one word so that threads share it without a lock. */
static uint64_t kinds[KIND_SLOTS];

bool wrappers_are_started;

/* A program may clear its environment later. */
__attribute__((constructor)) static void start(void)
{
    wrappers_are_started = true;
}

static inline enum code_kind kind_at(uintptr_t return_address)
{
    uint64_t *const slot = &kinds[(return_address ^ return_address / KIND_SLOTS) % KIND_SLOTS];
    uint64_t known = __atomic_load_n(slot, __ATOMIC_RELAXED);

    if (__builtin_expect(known >> KIND_BITS != return_address, false)) {
        /* A return address may already belong to the next function. */
        known = (uint64_t)return_address << KIND_BITS | runtime_code_classify(return_address - 1);
        __atomic_store_n(slot, known, __ATOMIC_RELAXED);
    }
    return known % (1 << KIND_BITS);
}

struct site_search {
    uintptr_t origin; /* until the walk has come to it, past the tracer's own frames */
    const void *best;
};

static bool consider_caller(void *argument, uintptr_t return_address)
{
    struct site_search *search = argument;

    if (search->origin && return_address != search->origin)
        return false;
    search->origin = 0;

    const enum code_kind kind = kind_at(return_address);
    if (kind == CODE_OF_PROGRAM || kind == CODE_OF_TEMPLATE)
        search->best = (const void *)return_address;
    return kind == CODE_OF_PROGRAM || kind == CODE_OF_LIBC;
}

const void *call_site_find(const struct call_origin *origin, const struct unwind_cursor *here)
{
    const enum code_kind kind = kind_at((uintptr_t)origin->return_address);
    struct site_search search = {
        (uintptr_t)origin->return_address,
        wrappers_are_started || kind == CODE_OF_PROGRAM ? origin->return_address : NULL};

    if (kind == CODE_OF_TEMPLATE || kind == CODE_OF_RUNTIME)
        sillage_private_visit_callers(here, consider_caller, &search);
    if (search.best)
        announce(search.best);
    return search.best;
}

void forget_unloaded_code(void)
{
    runtime_code_forget();
    for (size_t slot = 0; slot < KIND_SLOTS; slot++)
        if (__atomic_load_n(&kinds[slot], __ATOMIC_RELAXED))
            __atomic_store_n(&kinds[slot], 0, __ATOMIC_RELAXED);
}
