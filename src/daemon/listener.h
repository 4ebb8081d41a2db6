/* The daemon's claim on its run directory: the lock, the sockets, and who may come in by them. */
#pragma once

#include "daemon/connection.h"
#include "shared/home.h"

enum {
    OWN_SOCKET,
    GROUPS_SOCKET,
    SOCKET_COUNT,
};

struct daemon_listener {
    struct home home;
    int lock;
    int sockets[SOCKET_COUNT]; /* or -1 */
    gid_t group;
    pid_t predecessor;
};

/* The listener needs closing even after a failure. */
MUST_CHECK struct error *listener_open(struct daemon_listener *listener, const char *group);
void listener_close(struct daemon_listener *listener);

/* By the credentials that the kernel took at connect(), whatever the socket's mode has become. */
bool listener_admits(const struct daemon_listener *listener, const struct connection *connection);
