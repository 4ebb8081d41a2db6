/* Matches an event against the rules, filters and contexts of a binding, which gives its plan. */
#pragma once

#include "probe/binding.h"

/* The id of the event with a note's fields after its own, or CATALOG_FULL. */
uint32_t target_noted_id(const struct target *target, const struct sillage_description *description,
                         enum note_kind kind);

/* NULL if the binding has no room for it. The description must be valid. */
const struct site_plan *plan_make(struct binding *binding,
                                  const struct sillage_description *description);
