/* The names of code that a runtime generated, from the list that it writes for profilers. */
#pragma once

#include "analysis/symbols/modules.h"

/* The text of the module's symbol table, to be freed. NULL if its process wrote no list. */
char *generated_code_table(const struct module *module);
