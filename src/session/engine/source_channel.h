/* The channels whose one buffer is written by a source, such as the kernel, not by programs. */
#pragma once

#include "session/engine/session.h"

/* Makes the sources record what an active session's configuration asks for. */
MUST_CHECK struct error *source_channels_follow(struct session *session);
/* Moves what the sources hold into the buffers, whose drains must not be paused. */
void source_channels_flush(struct session *session);
void source_channels_dump_state(struct session *session);
/* Around a fork, and in the copy once the original has died. */
void source_channels_lock(struct session *session);
void source_channels_unlock(struct session *session);
void source_channels_take_over(struct session *session);
void source_channels_end(struct session *session);
void source_channel_end(struct channel *channel);
/* Waits until a channel that has ended has lost its source. Leaves another to be adopted. */
void source_channel_free(struct channel *channel);
