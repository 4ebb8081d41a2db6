/* A whole stack as one cell of a table. */
#pragma once

#include "views/tables.h"

static inline union table_cell stack_cell(struct analysis *analysis, struct table *table,
                                          uint64_t number)
{
    const struct named_stack *stack = stack_named(&analysis->activities.modules, number);

    return (union table_cell)TEXT(stack ? table_keep(table, stack_text(stack, STACK_SEPARATOR))
                                        : NULL);
}
