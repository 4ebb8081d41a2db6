/*
 * Finds where a blocked thread waits. The kernel takes no sample as a plain user's thread goes to
 * sleep, but it shows where one is sleeping, and lets its stack be read without waking it.
 */
#pragma once

#include "sources/sample/walk.h"

/* Fills in the call and the stack. Gives 0, or an errno, which is EAGAIN if the thread has woken.
 */
int sleeper_look(const struct stack_walker *walker, const struct sampled_task *task,
                 struct wait_sighting *sighting);
/* For EPERM and EACCES. */
MUST_CHECK struct error *sleeper_explain_refusal(void);
