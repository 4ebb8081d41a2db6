/* One connection from a sender to a relay. Nothing here waits past its deadline. */
#pragma once

#include "base/url.h"
#include "stream/relay/link.h"
#include "stream/relay/spool.h"

struct relay_client {
    struct link link;
    int cancel;         /* a descriptor that ends every wait once it is readable */
    struct frame reply; /* the latest */
    char received[256];
    size_t taken, received_size;
};

/* Connects, says hello, and leaves the welcome in `client->reply`. Needs link_close() after. */
MUST_CHECK struct error *relay_client_open(struct relay_client *client, const struct url *url,
                                           SSL_CTX *tls, const struct buffer *hello);
/* Sets `*got` if a frame has arrived whole. A refusal is an error. */
MUST_CHECK struct error *relay_client_receive(struct relay_client *client, bool *got);
/* Sends a frame and waits for the answer. */
MUST_CHECK struct error *relay_client_ask(struct relay_client *client, const struct buffer *frame);
/* Sends what the link takes at once of the spool's bytes from `*sent` to `head`. */
MUST_CHECK struct error *relay_client_send_spool(struct relay_client *client, struct spool *spool,
                                                 uint64_t *sent, uint64_t head);
/* Waits for the link, or for `other` (which may be -1) to be readable. No deadline is 0. */
MUST_CHECK struct error *relay_client_wait(struct relay_client *client, int other,
                                           uint64_t deadline_ms);
