/* Why this process may not look into another. */
#pragma once

#include "base/error.h"

/* For a failure of ptrace(), or of opening a file in /proc. It names the setting that is behind it.
 */
MUST_CHECK struct error *permission_explain(pid_t pid, pid_t thread, int number);
