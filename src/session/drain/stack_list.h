/* Copies a table of stacks to the list in its trace's folder, which docs/stacks.md specifies. */
#pragma once

#include "session/drain/trace.h"
#include "shared/stack_table.h"

struct stack_list {
    struct stack_table table;
    /* The rest starts zeroed. */
    uint64_t epoch;               /* of the output that has what was stored */
    uint32_t next;                /* the first entry that has not been looked at */
    VECTOR(uint32_t) unpublished; /* before that, whose writers may be frozen or dead */
};

/*
 * Stores the stacks that the output lacks. Call it after reading a ring's head and before storing
 * its records.
 */
MUST_CHECK struct error *stack_list_store(struct stack_list *list, struct trace_writer *trace,
                                          const struct drain_output *output);
void stack_list_free(struct stack_list *list);
