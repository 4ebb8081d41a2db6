/*
 * Containers that share a home must not share a daemon, which could not see both. A daemon notes
 * its IPC namespace in its run directory, and commands from any other take a folder of their own.
 */
#pragma once

#include "shared/home.h"

/* home_find(), after making that folder if this namespace needs one. */
void run_directory_find(struct home *home);
/* For the daemon that has the lock. */
void run_directory_mark(const struct home *home);
/* True of a daemon that is still starting, or still dying, too. */
bool run_directory_is_locked(const struct home *home);
