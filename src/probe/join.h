/* Joins the process to a registry, once, from whichever thread first needs it. */
#pragma once

#include "probe/process.h"

/*
 * Joins the registry on the first call. False if there is none, if the program is dormant, or if
 * this thread is already in that call.
 */
bool process_is_ready(void);
/* True while it awaits a verdict on its seccomp filters, and may make only the loader's calls. */
bool process_is_dormant(void);
/* True if process_is_ready() can never become true. */
bool process_has_no_registry(void);
/* For the child of a fork, which it never joins anew. */
bool process_is_ready_after_fork(void);
