/* Finds the traces that a user means, long after their session or `record` has ended. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <time.h>

/* Each operand is a path or a session's name. None means the latest session or recording. */
MUST_CHECK struct error *locate_traces(char **operands, int count, string_vector *paths);

/*
 * Notes where a session's or a recording's trace is, and makes it the latest. Failing to note it
 * only costs that convenience, so it is no error.
 */
void remember_trace(const char *name, const char *path);
/* Makes a session that was noted earlier the latest. */
void remember_latest(const char *name);

/* The folder in which traces go by default, to be freed. */
char *default_trace_root(void);
/* NAME-DATE-TIME, with a later time if a trace made in the same second is in the way. */
char *unused_stamped_name(const char *root, const char *name, time_t time);
/* $LTTNG_HOME/.lttng/NAME, or the same in $HOME, to be freed. */
char *lttng_home_path(const char *name);
/* The same, but in $LTTNG_RUNDIR if that is set. */
char *lttng_run_path(const char *name);
