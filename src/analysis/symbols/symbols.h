/* Gets the symbols of a trace's modules: those kept with the trace, or else the files' own. */
#pragma once

#include "analysis/symbols/file_holder.h"
#include "analysis/symbols/modules.h"

/* Fills `module->table`. Only the first call for a module does anything, or can fail. */
MUST_CHECK struct error *symbols_look_up(const struct modules *modules, struct module *module);

/*
 * Writes TRACE/symbols, if the trace has addresses to explain. `with_calls` has the paths of the
 * modules with patches or hooks, or is NULL if those are not known.
 */
MUST_CHECK struct error *symbols_keep(const char *trace, const struct file_holder *holder,
                                      const string_vector *with_calls);
