/*
 * Programs make their own buffers where the engine cannot know them beforehand. The system's table
 * of segments is the only list of those, and of the buffers that a killed daemon left.
 */
#pragma once

#include "session/engine/engine.h"

/* These attach the buffers that programs made, and remove the segments that nobody needs. */
void engine_find_buffers(struct engine *engine);
void engine_find_buffers_in(struct engine *engine, struct ipc_namespace *ipc);
/* The same, and then each session that needs it is tended by its worker. */
void engine_collect_buffers(struct engine *engine);
/* On its own worker: adopts those, and ends spent ones. The second first looks for more. */
void session_tend_buffers(struct session *session);
void session_collect_buffers(struct session *session);
/* Has its worker tend its buffers and keep its schedule. */
void session_ask_tending(struct session *session);
/* Whether its maker died before attaching it, or before marking it for removal. */
bool segment_is_abandoned(const struct shmid_ds *status);
