/*
 * The stand-in's one thread. A prebuilt tracepoint tests a word of private memory, its `state`,
 * so somebody in the process must set that word when the rules change.
 */
#pragma once

#include "standin/abi_v1.h"

#include <lttng/sillage/abi.h>
#include <stdbool.h>

/* The caller of these two holds linkage_lock(). */
void watcher_start(void);
/* `site` is NULL for a tracepoint without a provider. */
void watcher_set_state(int *state, struct sillage_site *site);

/* The rest is for the stand-in's other library. */

/* `points` are in the order of sillage_tp_messages. */
SILLAGE_API void sillage_standin_watch_messages(struct v1_tracepoint *const *points);

/* Makes a system call of two arguments that only a process with a single thread may make. */
SILLAGE_API int sillage_standin_call_alone(long number, long first, long second);
