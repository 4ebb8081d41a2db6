/* What the daemon does for each request. */
#pragma once

#include "daemon/connection.h"

struct service {
    struct engine *engine;
    struct triggers *triggers;
    VECTOR(struct connection *) connections;
    bool no_kernel;
    bool quitting;
};

/* A request on its way through the daemon. */
struct call {
    struct service *service;
    struct connection *connection;
    const struct request *request;
    struct session *session; /* for the requests that name one */
    struct reply *reply;
};

bool may_see(const struct connection *connection, uint32_t owner);

MUST_CHECK struct error *call_dispatch(struct call *call);
void service_answer(struct service *service, struct connection *connection,
                    const struct request *request);
