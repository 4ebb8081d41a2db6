/* One connection to the relay, from a sender or a viewer. */
#pragma once

#include "stream/live/viewer.h"
#include "stream/relay/link.h"
#include "stream/relay/receiver.h"

struct peer {
    struct link link;
    char *address;
    struct receiver *receiver; /* for a sender */
    struct viewer *viewer;     /* for a viewer */
    SSL_CTX *tls;              /* until the peer's first byte has shown whether it uses it */
    bool heard;

    struct buffer output;
    size_t output_sent;
    uint64_t acknowledged, acknowledged_at_ms;
    uint64_t deadline_ms; /* for its next step; 0 if it may stay idle */
    bool waits_to_write;
    bool done;
};

/* Takes over the socket, the address, and whichever of the receiver and the viewer is not NULL. */
struct peer *peer_new(int socket, char *address, struct receiver *receiver, struct viewer *viewer,
                      SSL_CTX *tls);
void peer_free(struct peer *peer);
bool peer_has_greeted(const struct peer *peer);
/* Does a bounded amount of the work that the socket allows. Sets `done` if the peer is to go. */
void peer_take_turn(struct peer *peer);
/* Sets `done`, and logs the reason if it is news. Takes the error. */
void peer_drop(struct peer *peer, struct error *reason);

/* For a viewer whose request is held. Once it has news, or its deadline comes, it needs a turn. */
bool peer_is_held(const struct peer *peer);
bool peer_has_news(struct peer *peer);
