/* Unwinds the calling thread's stack. Safe in a signal handler; errno is left alone. */
#pragma once

#include "shared/stack_table.h"

#include <sillage/event.h>

/* Gives the number of the stack that starts with the frame to which `caller` returns. */
uint64_t own_stack_record(const struct stack_table *table, const void *caller);

/* For the library that patches functions, before it does: see sources/patch/return_points.h. */
SILLAGE_API void sillage_private_note_return_points(uintptr_t first, size_t count, size_t size,
                                                    const uintptr_t *true_addresses);

/* For the preloads. Shows `visit` each return address, innermost first, until it gives true. */
SILLAGE_API void sillage_private_visit_callers(bool (*visit)(void *, uintptr_t), void *argument);
