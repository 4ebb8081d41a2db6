/*
 * A request on its way through the daemon. One that changes a session is a job of that session's
 * worker, so the loop goes on meanwhile, and tells whoever waits if the session is stuck.
 */
#pragma once

#include "daemon/connection.h"
#include "session/engine/worker.h"

struct service {
    struct engine *engine;
    struct triggers *triggers;
    struct agents *agents;
    VECTOR(struct connection *) connections;
    VECTOR(struct client_call *) calls; /* that have not ended */
    int call_ended;                     /* an eventfd that wakes the loop */
    bool no_kernel;
    uint64_t most_event_triggers[SESSION_DOMAIN_COUNT]; /* as in struct server_options */
    enum trace_format trace_format;                     /* of sessions that ask for none */
    bool quitting;
};

struct client_call {
    struct session_job job;
    struct service *service;
    struct ucred peer;
    struct request request;
    struct session *session; /* for the requests that name one */
    struct reply reply;

    /* Who waits for the reply: a client, a trigger's firing, or nobody any more. */
    struct connection *connection;
    uint64_t firing;
    struct snapshot_cause cause; /* of that firing */
    struct error *obstacle;      /* once they have been told of one */
    uint64_t awaited_firing;     /* of a call that waits for triggers, not for a session */
    bool awaits_agents;          /* it has run, and they have yet to answer */
};

/* Takes over the request. */
struct client_call *call_new(struct service *service, struct ucred peer, struct request request);
/* Takes over the call, which may have ended by the time that this returns. */
void call_start(struct client_call *call);

/* Does what is due for the calls that wait. True if some need another look before long. */
bool calls_review(struct service *service);
