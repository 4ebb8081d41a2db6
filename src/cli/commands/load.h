/* What `save` and `daemon` need of `load`. */
#pragma once

#include "base/error.h"

#define SESSION_FILE_SUFFIX ".lttng"
#define SYSTEM_SESSION_FOLDER "/etc/lttng/sessions"

/* For a new daemon: loads `path` or, if that is NULL, the user's and the system's `auto` folder. */
MUST_CHECK struct error *load_at_start(const char *path);
