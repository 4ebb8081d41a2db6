/* Where LTTng keeps its files, and loading sessions from them. */
#pragma once

#include "base/error.h"

#define SESSION_FILE_SUFFIX ".lttng"
#define SYSTEM_SESSION_FOLDER "/etc/lttng/sessions"

/* $LTTNG_HOME/.lttng/NAME, or the same in $HOME, to be freed. */
char *lttng_home_path(const char *name);

/* For a new daemon: loads `path` or, if that is NULL, the user's and the system's `auto` folder. */
MUST_CHECK struct error *load_at_start(const char *path);
