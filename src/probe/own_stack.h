/* Unwinds the calling thread's stack. Safe in a signal handler; errno is left alone. */
#pragma once

#include "shared/stack_table.h"
#include "shared/unwind/registers.h"

#include <sillage/event.h>

/*
 * Gives the number of the stack that starts with the frame to which `caller` returns. `origin` may
 * be NULL, or else spares the walk the frames below it.
 */
uint64_t own_stack_record(const struct stack_table *table, const void *caller,
                          const struct unwind_cursor *origin);

/* Before system calls are banned. */
void own_stack_prepare(bool prefaults);

/* For the library that patches functions, before it does: see sources/patch/return_points.h. */
SILLAGE_API void sillage_private_note_return_points(uintptr_t first, size_t count, size_t size,
                                                    const uintptr_t *true_addresses);

/* For the preloads. Shows `visit` each return address, innermost first, until it gives true. */
SILLAGE_API void sillage_private_visit_callers(const struct unwind_cursor *origin,
                                               bool (*visit)(void *, uintptr_t), void *argument);
/* As sillage_site_emit_from(), beside which it is defined. A walk starts at `origin`. */
SILLAGE_API void sillage_private_emit_above(struct sillage_site *site,
                                            const union sillage_value *values, const void *caller,
                                            const struct unwind_cursor *origin);
