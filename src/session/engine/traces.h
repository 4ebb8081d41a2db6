/* Which trace a buffer's events go to, and what of a trace outlasts its buffers. */
#pragma once

#include "session/engine/session.h"

struct trace_writer *trace_of_user(struct session *session, size_t index, uid_t user);
struct trace_writer *trace_of_process(struct session *session, size_t index,
                                      struct channel_buffer *buffer, pid_t pid);
void traces_describe_channel(struct session *session, size_t index, struct trace_writer *trace);
void traces_drop_unused(struct session *session);
struct history *history_find(const struct session *session, size_t index, uid_t user);
void history_note(struct session *session, const struct channel_buffer *buffer);
void histories_restore(struct session *session);
