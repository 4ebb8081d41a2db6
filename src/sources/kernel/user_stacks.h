/*
 * The context callstack-user of kernel events. tracefs can only follow frame pointers, which few
 * programs have. So the twins of stack_twins.h copy the stack, the sampler's walk unwinds that, and
 * each record is given the stack of its own hit. Where that is in doubt it gets STACK_CUT.
 */
#pragma once

#include "shared/stack_table.h"
#include "sources/kernel/selection.h"

struct user_stacks;

MUST_CHECK struct error *user_stacks_check(void);

/* Even on failure, the result is to be closed. */
MUST_CHECK struct error *user_stacks_open(struct stack_table table, unsigned cpu_count,
                                          struct user_stacks **stacks);
/* Call it before any new event is turned on. With no `tids`, every thread is traced. */
MUST_CHECK struct error *user_stacks_follow(struct user_stacks *stacks, int tracefs,
                                            const selection_vector *selection,
                                            const id_vector *tids);
/* For a forked copy, which has neither the rings nor the thread, and must not close it. */
void user_stacks_abandon(struct user_stacks *stacks);
void user_stacks_close(struct user_stacks *stacks);

uint64_t user_stacks_at(struct user_stacks *stacks, unsigned cpu, int32_t tid, uint16_t type,
                        uint64_t time_ns);
/* For when the records up to that time are done. It makes room for more samples. */
void user_stacks_pass(struct user_stacks *stacks, uint64_t time_ns);
