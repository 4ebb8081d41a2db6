/* The TCP port on loopback that LTTng's agents come to, and who is at a connection's other end. */
#pragma once

#include "base/error.h"
#include "shared/home.h"

#include <sys/types.h>

struct agent_port {
    int socket; /* or -1 */
    unsigned number;
    char *path; /* of the file that tells agents the number */
};

/*
 * `wanted` may be 0 for any port. It then opens none if LTTng's own daemon has the agents of this
 * home. The port needs closing even after a failure.
 */
MUST_CHECK struct error *agent_port_open(struct agent_port *port, const struct home *home,
                                         unsigned wanted);
void agent_port_close(struct agent_port *port);

/* The kernel's word on who made the other end. False if that is not an open socket here. */
bool agent_socket_owner(int socket, uid_t *owner);
