/* What makes a process a daemon: its pid file, its log, and its leaving of the caller. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/*
 * ROS 2 looks for LTTng's pid file, and for that name on the process. A daemon takes both if it
 * was started under LTTng's name or succeeds one that was, but leaves a real LTTng's file alone.
 * Gives the file's path, or NULL.
 */
char *claim_lttng_pid_file(pid_t predecessor, bool as_lttng);
/* Whether that file names another process, which runs under that name. */
bool another_lttng_daemon_runs(void);
/* Lets go of the caller's terminal or pipe. What little the daemon prints goes to a log. */
void leave_standard_streams(void);
/* Holds on to no terminal, folder or descriptor of whoever happened to need a daemon first. */
MUST_CHECK struct error *detach_process(int *launcher);
