/*
 * Takes up the sessions that an earlier daemon saved. Each does so on its own worker, as its first
 * job, so the daemon serves the others while one waits for its disk.
 */
#pragma once

#include "session/engine/engine.h"

/* Their workers may still be at it when this returns. */
MUST_CHECK struct error *engine_adopt_sessions(struct engine *engine);
