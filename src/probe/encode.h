/* Lays out an event of any shape as a CTF record. */
#pragma once

#include "probe/plan.h"

struct event {
    const struct sillage_description *description;
    const union sillage_value *values;
    const void *caller;
};

/* The thread's cache must hold the plan's contexts. Leaves errno alone. */
void encode_and_write(const struct plan *plan, const struct target *target,
                      const struct event *event);
