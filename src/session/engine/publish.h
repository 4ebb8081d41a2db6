/* Encodes the active sessions as a snapshot of rules, and tells every registry about it. */
#pragma once

#include "session/engine/engine.h"

/* Has programs follow the rules of all active sessions. `prepare` runs before any is told. */
MUST_CHECK struct error *publish_everywhere(struct engine *engine,
                                            void (*prepare)(struct engine *, bool has_rules));
/* The same in a container that it has just entered. It also removes what a killed daemon left. */
MUST_CHECK struct error *publish_in(struct engine *engine, struct ipc_namespace *ipc);
void engine_withdraw_from(struct engine *engine, struct ipc_namespace *ipc);
void engine_unpublish(struct engine *engine);
void remove_stale_rules(const struct engine *engine, const struct ipc_namespace *ipc);
