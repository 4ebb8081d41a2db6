/*
 * Takes up the sessions that an earlier daemon saved. Each does so on its own worker, as its first
 * job, so the daemon serves the others while one waits for its disk.
 */
#pragma once

#include "session/engine/engine.h"

/* The sessions have been loaded. Their workers may still be at it when this returns. */
void engine_adopt_sessions(struct engine *engine);
