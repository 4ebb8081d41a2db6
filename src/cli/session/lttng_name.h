/* What the command refuses under the name `lttng`, because LTTng does and scripts test for it. */
#pragma once

#include "cli/session/requests.h"

/* Each gives NULL under the name `sillage`. */
MUST_CHECK struct error *lttng_check_rotation(const struct session_config *config);
MUST_CHECK struct error *lttng_check_regeneration(const struct session_config *config);

/* Applies one of those to a session of the daemon. */
MUST_CHECK struct error *lttng_check_session(const char *name,
                                             struct error *(*check)(const struct session_config *));
