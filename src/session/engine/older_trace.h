/*
 * Scripts for LTTng use a folder again and expect to find the new trace alone, since LTTng writes
 * over the old one. For sessions that imitate it, the old one is moved next to the folder instead.
 * That is safe only if nobody writes there any more, so such a session marks its trace as it ends.
 */
#pragma once

#include "session/engine/session.h"

/* For a session that is being destroyed, and whose store is still open. */
void older_trace_mark(const struct session *session);
/* Before the first start. Gives where it has put the trace, to be freed, or NULL if nowhere. */
char *older_trace_move_aside(const struct session *session);
