/* The daemon: one event loop that serves clients and the engine. With no work, it never wakes. */
#pragma once

#include "base/error.h"
#include "config/config.h"

#include <stdbool.h>
#include <sys/types.h>

struct daemon_server;

struct server_options {
    const char *group; /* whose members may use root's daemon, if it exists */
    bool no_kernel;
    uint64_t most_event_triggers[SESSION_DOMAIN_COUNT]; /* 0 is no limit of their own */
    unsigned agent_port;                                /* or 0 for any */
    enum trace_format trace_format;
    const struct remote_kind *relay;
};

/*
 * Takes the run directory's lock, adopts the sessions there and listens. The caller must have no
 * other thread yet, because the signals that end the daemon are blocked here.
 */
MUST_CHECK struct error *server_open(const struct server_options *options,
                                     struct daemon_server **server);
void server_close(struct daemon_server *server);
DEFINE_CLEANUP(struct daemon_server *, server_close)

/* The process id of the daemon that ran here before, or 0. */
pid_t server_predecessor(const struct daemon_server *server);
bool server_has_sessions(const struct daemon_server *server);

/* Serves until SIGTERM, SIGINT or a request to quit, then destroys every session. */
MUST_CHECK struct error *server_run(struct daemon_server *server);
