/* The tracepoints of prebuilt programs and libraries. */
#pragma once

#include <stdbool.h>

/* Sets the `state` of each linked one from the present rules. The caller holds linkage_lock(). */
void tracepoints_update_states(void);

struct linkage_provider;

/* As linkage_remove_provider(), whose wait also lets it free what tracepoints no longer use. */
bool tracepoints_remove_provider(struct linkage_provider *provider);
