/* Where the daemon listens. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Both are in the run directory. The daemon holds a lock on the file that has its process id. */
#define CONTROL_SOCKET "daemon.sock"
#define DAEMON_PID_FILE "daemon.pid"

/* Root's daemon also listens here, for the members of a group. Only root can make this name. */
#define GROUP_SOCKET_FOLDER "/run"
#define GROUP_SOCKET "sillage-group.sock"

/* Give a socket that does not block, or -1 and errno. The folder's path may be of any length. */
int socket_connect(const char *folder, const char *name);
/* The socket takes no connection before listen(), so its mode can be set first. */
int socket_bind(const char *folder, const char *name);
