/* The library's side of <sillage/mark.h>: marks events that are off, in the registry's table. */
#pragma once

#include "probe/binding.h"

/* An event's slot, and what it held. */
struct mark_reading {
    uint64_t hash; /* 0 if the event has no mark */
    uint32_t found;
};

/*
 * Whoever closes a gate places the mark, so descriptions that are equal but for their marks need a
 * gate each. This goes in the registry's catalog, in place of a count of contexts.
 */
unsigned mark_family(const struct sillage_description *description);

/* Before the rules are read. */
struct mark_reading mark_read(const struct sillage_description *description);
/* The token that the slot held, or 0 if its tracer may yet write that over a later one. */
uint32_t mark_settled_token(const struct mark_reading *reading);
/* Fails, as it must, if a tracer has been there since, or a rule could match a namesake. */
void mark_place(const struct mark_reading *reading, const struct sillage_description *description,
                const struct binding *binding);
/* For an event that must be evaluated even while it is not recorded. */
void mark_forbid(const struct sillage_description *description);
