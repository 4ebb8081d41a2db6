/* What the daemon does for each request. */
#pragma once

#include "daemon/calls.h"

bool may_see(const struct ucred *peer, uint32_t owner);

/* On the loop: checks the request, and finds or reserves its session. */
MUST_CHECK struct error *request_prepare(struct client_call *call);
/* Whether it can touch a session's files, so that request_run() is for that session's worker. */
bool request_needs_worker(const struct request *request);
/* Whether it may change what logging agents are to record, or asks them something. */
bool request_concerns_agents(const struct request *request);
MUST_CHECK struct error *request_run(struct client_call *call);

/* For a call whose session was destroyed before its turn came. */
MUST_CHECK struct error *request_missed_session(const struct client_call *call);
/* Answers REQUEST_REPORT without the session's worker. */
void request_report_at_once(struct session *session, struct reply *reply);
