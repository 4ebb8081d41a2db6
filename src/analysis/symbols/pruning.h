/* Cuts symbol tables down to what a trace's stacks use, which is a small part of a large program.
 */
#pragma once

#include "analysis/symbols/modules.h"
#include "analysis/symbols/stack_list.h"

/* Reads the stacks of the modules' traces. */
MUST_CHECK struct error *pruning_read_stacks(const struct modules *modules,
                                             struct stack_listing *listing);
/* Replaces the text of a module's table. */
MUST_CHECK struct error *pruning_apply(const struct modules *modules,
                                       const struct stack_listing *listing,
                                       const struct module *module, char **text);
