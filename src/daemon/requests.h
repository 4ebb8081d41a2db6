/* What the daemon does for each request. */
#pragma once

#include "daemon/connection.h"

struct service {
    struct engine *engine;
    VECTOR(struct connection *) connections;
    bool no_kernel;
    bool quitting;
};

void service_answer(struct service *service, struct connection *connection,
                    const struct request *request);
