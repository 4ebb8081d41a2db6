#pragma once

#include "config/config.h"

/*
 * Everything that a client's configuration must pass before the engine sees it. `before` is NULL
 * for a new session; otherwise only the filters and contexts that are new are tried.
 */
MUST_CHECK struct error *admit_config(const struct session_config *before,
                                      const struct session_config *config, bool no_kernel);
/* Refuses a destination that root's daemon could not use under another owner's identity alone. */
MUST_CHECK struct error *admit_destination(const struct session_config *config,
                                           const char *destination);
MUST_CHECK struct error *admit_kernel(bool no_kernel);
