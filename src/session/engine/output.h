/* Turns a destination, as the user gave it, into a store that no other trace is in. */
#pragma once

#include "session/engine/session.h"

/* `below` is a folder of the destination, or NULL. On a relay it is a snapshot's. */
MUST_CHECK struct error *destination_open(const struct session *session, const char *destination,
                                          const char *below, struct store **store);
/* Makes a new folder there: `wanted`, or that with a number after it. The name is to be freed. */
MUST_CHECK struct error *destination_claim(const struct session *session, const char *destination,
                                           const char *wanted, char **name);
/* Opens the session's store, unless it is open or the session has none. */
MUST_CHECK struct error *session_open_output(struct session *session);
/* Before the first start: moves to a subfolder if the session's folder holds another trace. */
MUST_CHECK struct error *session_claim_folder(struct session *session);
/* Keeps other sessions out of a folder that has just been emptied. */
void session_keep_folder(struct session *session);
/* Takes back what a first start wrote before it failed. */
void session_give_up_folder(struct session *session);
/* How users are shown a destination, or a folder of it. */
char *destination_below(const char *destination, const char *folder);
MUST_CHECK struct error *output_settle(const struct drain_output *output);
/* Those of sessions that were destroyed while their relay was away. */
void deliver_leftover_spools(const struct engine *engine);
/* Waits for its relay to have everything, for as long as the relay is getting there. */
void session_settle(struct session *session);
/*
 * In a live session that imitates LTTng, begins each CPU's stream with an empty packet. A relay
 * knows a stream by its packets, and babeltrace 1 reads only those that a trace had at first.
 */
void session_announce_streams(struct session *session);
/* For a trace that is ending, with its drains at rest: mends a deletion on the session's relay. */
void session_resend_metadata(struct session *session, struct trace_writer *trace);
