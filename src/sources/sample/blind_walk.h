/* Walks a sleeping thread's stack, of whose registers the kernel shows too few to unwind it by. */
#pragma once

#include "sources/sample/walk.h"

/*
 * Reads the stack in place. The cursor lacks the frame pointer and arm64's link register. The
 * result is wrong if the thread wakes meanwhile.
 */
uint64_t walk_sleeper(const struct stack_walker *walker, const struct sampled_task *task,
                      struct unwind_cursor cursor);
