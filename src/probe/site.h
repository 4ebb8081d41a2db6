/* How a site finds its plan. */
#pragma once

#include "probe/binder.h"

/* Set unless the plan is direct. With it, the word matches no generation in write_direct(). */
#define PLAN_WORD_INDIRECT (UINT64_C(1) << 63)

/* site->plan is a binding's generation and an offset in that binding, so it can never dangle. */
ALWAYS_INLINE bool plan_word_is_for(uint64_t word, const struct binding *binding)
{
    return (word & ~PLAN_WORD_INDIRECT) >> 32 == binding->generation;
}

ALWAYS_INLINE const struct site_plan *plan_at(uint64_t word, const struct binding *binding)
{
    return (const struct site_plan *)((const char *)binding + (uint32_t)word);
}

/*
 * Brings the binding, the thread and the site's plan up to date, between thread_enter() and
 * thread_leave(). NULL if there is no memory. Sets `*is_new` if binding_settle() is due.
 */
const struct site_plan *site_plan(struct sillage_site *site, bool *is_new);

/* Registers it as an ordinary event, even if it is marked as state. */
void site_register_plainly(struct sillage_site *site);
