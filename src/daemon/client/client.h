/*
 * Talks to the daemon. It prints nothing and keeps no state outside a `struct client`, which one
 * thread uses at a time. Errors carry an `enum refusal` where one fits.
 *
 * A daemon that does not answer makes a call fail after SILLAGE_TIMEOUT (30 s if that is unset),
 * or ten times that once it has greeted the client, because writing out buffers can take long.
 */
#pragma once

#include "config/refusal.h"
#include "daemon/protocol/messages.h"

struct client;

/*
 * Reaches root's daemon if the user's groups allow it and LTTNG_HOME is unset, else the user's own.
 * If none runs, `start_command` is run, as {"PREFIX/bin/sillage", "daemon", "--daemonize", NULL}
 * would be; if that is NULL, the error is REFUSED_NO_DAEMON.
 */
MUST_CHECK struct error *client_connect(char *const *start_command, struct client **client);
/* Starts no daemon, and has this timeout in place of SILLAGE_TIMEOUT. */
MUST_CHECK struct error *client_connect_briefly(int timeout_ms, struct client **client);
void client_close(struct client *client);
DEFINE_CLEANUP(struct client *, client_close)

/* Fills a zeroed reply, unless that is NULL. The daemon's refusal is the error. */
MUST_CHECK struct error *client_request(struct client *client, const struct request *request,
                                        struct reply *reply);

/*
 * The same in two steps. If the session is stuck, the first returns with client_obstacle() set and
 * the reply untouched, and the second is needed. Meanwhile, other requests need another client.
 */
MUST_CHECK struct error *client_begin(struct client *client, const struct request *request,
                                      struct reply *reply);
const struct error *client_obstacle(const struct client *client);
MUST_CHECK struct error *client_finish(struct client *client, struct reply *reply);
/* `tell` hears of each obstacle as it is met. */
void client_tell_obstacles(struct client *client, void (*tell)(const struct error *obstacle));

/*
 * Lets `edit` change a copy of a session's configuration, then applies all of it or nothing. If
 * another client changed the session in between, `edit` runs again on a fresh copy.
 */
typedef struct error *config_editor(struct session_config *config, void *data);
MUST_CHECK struct error *client_edit(struct client *client, const char *session,
                                     config_editor *edit, void *data);

/* After REQUEST_SUBSCRIBE, firings may come before any reply. A negative timeout waits for ever. */
MUST_CHECK struct error *client_receive(struct client *client, int timeout_ms, struct reply *reply);
/* Readable when there is something to receive. */
int client_descriptor(const struct client *client);
