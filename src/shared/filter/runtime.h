/*
 * Filters as the probe runs them. Everything here links libc alone, allocates nothing and is safe
 * in a signal handler.
 */
#pragma once

#include "shared/context/runtime.h"
#include "shared/filter/step.h"

/* The room that filter_link() needs: a multiple of 8 that depends on `size` alone. */
size_t filter_linked_size(const void *program, size_t size);

/*
 * Verifies a program from filter_compile(), checks its types against an event, and specialises it
 * into `linked`, which is aligned to 8, holds no address and may be moved. Adds the contexts that
 * it reads to `context_bits`. False if the program is damaged or can never match this event.
 */
bool filter_link(const void *program, size_t size, const struct sillage_description *description,
                 void *linked, uint32_t *context_bits);

/* The cache must hold the contexts that filter_link() named. */
bool filter_accepts(const void *linked, const union sillage_value *values,
                    const struct context_cache *cache, const void *caller);

/* A first look that needs no call and no contexts. If it is false, ask filter_accepts(). */
static inline bool filter_plainly_rejects(const void *linked, const union sillage_value *values)
{
    bool truth;

    return !step_run_tests(linked, values, &truth) && !truth;
}
