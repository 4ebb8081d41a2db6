/* How a site finds its plan. */
#pragma once

#include "probe/binder.h"

/*
 * site->plan is a binding's generation, these flags and an offset in that binding, so it can never
 * dangle. A direct plan has neither flag, which a sequence tests together with the generation.
 */
#define PLAN_WORD_SIEVED (UINT32_C(1) << 30)
#define PLAN_WORD_INDIRECT (UINT32_C(1) << 31)

ALWAYS_INLINE bool plan_word_is_for(uint64_t word, const struct binding *binding)
{
    return word >> 32 == binding->generation;
}

ALWAYS_INLINE const struct site_plan *plan_at(uint64_t word, const struct binding *binding)
{
    return (const struct site_plan *)((const char *)binding + word % PLAN_WORD_SIEVED);
}

/*
 * Brings the binding, the thread and the site's plan up to date, between thread_enter() and
 * thread_leave(). NULL if there is no memory. Sets `*is_new` if binding_settle() is due.
 */
const struct site_plan *site_plan(struct sillage_site *site, bool *is_new);

/* Registers it as an ordinary event, even if it is marked as state. */
void site_register_plainly(struct sillage_site *site);
