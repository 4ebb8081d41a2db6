/* When an engine must next wake: to rotate, to flush for live viewers, or to look for exits. */
#pragma once

#include "session/engine/engine.h"

void engine_set_timer(struct engine *engine);
/* Sets the times of its rotations and live flushes. */
void session_set_schedule(struct session *session);
/* Whether some buffer will end with its programs, of whose exit nothing tells the engine. */
bool session_awaits_exits(const struct session *session);
