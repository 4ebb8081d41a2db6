/* Sees to it that a trace is whole where readers will look for it, which may be on a relay. */
#pragma once

#include "base/error.h"

struct session;
struct trace_writer;

/* Waits for its relay to have everything, for as long as the relay is getting there. */
void session_settle(struct session *session);
/*
 * The first half of session_destroy(), with the same `last_chunk`. It is done in any case: an
 * error says that the session's relay does not have the whole trace.
 */
MUST_CHECK struct error *session_complete(struct session *session, char **last_chunk);
/* For a trace that is ending, with its drains at rest: mends a deletion on the session's relay. */
void session_resend_metadata(struct session *session, struct trace_writer *trace);
