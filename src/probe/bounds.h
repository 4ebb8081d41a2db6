/* Keeps an event's struct sillage_bounds, by which its callers drop what a filter would reject. */
#pragma once

#include "probe/plan.h"

/*
 * Before a site is found to be on, with the plan for `token`. Afterwards the bounds are either that
 * plan's, or those of later rules, or not valid.
 */
void bounds_update(const struct sillage_description *description, const struct site_plan *plan,
                   const uint32_t *gate, uint32_t token);
