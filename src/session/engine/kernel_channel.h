/* A kernel channel is an ordinary buffer whose only writer is a kernel source. */
#pragma once

#include "session/engine/session.h"

/* Makes the kernel record what an active session's configuration asks for. */
MUST_CHECK struct error *kernel_channels_follow(struct session *session);
/* Moves what the kernel holds into the buffers, whose drains must not be paused. */
void kernel_channels_flush(struct session *session);
void kernel_channels_dump_state(struct session *session);
/* Around a fork, and in the copy once the original has died. */
void kernel_channels_lock(struct session *session);
void kernel_channels_unlock(struct session *session);
void kernel_channels_take_over(struct session *session);
void kernel_channels_end(struct session *session);
void kernel_channel_end(struct channel *channel);
/* Waits until a channel that has ended is gone from the kernel. Leaves another to be adopted. */
void kernel_channel_free(struct channel *channel);
