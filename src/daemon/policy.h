/* The engine as the daemon has it: open to every program of a home, and able to survive a kill. */
#pragma once

#include "session/engine/engine.h"

/* With the run directory's lock. Adopts the sessions of an earlier daemon, however it ended. */
MUST_CHECK struct error *open_daemon_engine(struct home *home, const struct remote_kind *relay,
                                            struct engine **engine);
