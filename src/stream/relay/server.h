/* The relay's one event loop. No peer can make it wait, and each has a bounded turn. */
#pragma once

#include "base/vector.h"
#include "stream/relay/receiver.h"

#include <openssl/types.h>

struct relay_server;

enum peer_kind {
    PEER_SENDER,
    PEER_VIEWER,
};

/* `tls` may be NULL. It is for senders; the viewers' protocol has none. */
MUST_CHECK struct error *server_open(struct relay_state *relay, SSL_CTX *tls,
                                     uint64_t descriptor_limit, struct relay_server **server);
void server_close(struct relay_server *server);
DEFINE_CLEANUP(struct relay_server *, server_close)

/*
 * Listens on every address of the URL's host. Sets `*exposed` if one of them is not loopback. With
 * `chosen_port`, which starts at 0, the system chooses the port.
 */
MUST_CHECK struct error *server_listen(struct relay_server *server, const char *url,
                                       enum peer_kind kind, bool *exposed, uint16_t *chosen_port);
/* Returns on SIGINT or SIGTERM. */
MUST_CHECK struct error *server_run(struct relay_server *server);
