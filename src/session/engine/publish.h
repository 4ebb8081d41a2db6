/* Encodes the active sessions as a snapshot of rules, and tells every registry about it. */
#pragma once

#include "session/engine/engine.h"

/* Makes the rules of all active sessions the ones that programs follow. */
MUST_CHECK struct error *engine_publish(struct engine *engine);
/* The same in a container that it has just entered. It also removes what a killed daemon left. */
MUST_CHECK struct error *engine_publish_in(struct engine *engine, struct ipc_namespace *ipc);
void engine_withdraw_from(struct engine *engine, struct ipc_namespace *ipc);
void engine_unpublish(struct engine *engine);
void remove_stale_rules(const struct engine *engine, const struct ipc_namespace *ipc);
