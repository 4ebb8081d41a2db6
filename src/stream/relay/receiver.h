/* The relay's end of a sender's connection: bytes of frames in, files and replies out. */
#pragma once

#include "stream/live/broadcast.h"
#include "stream/relay/protocol.h"
#include "stream/relay/quota.h"

/* What the receivers of one relay share. */
struct relay_state {
    const char *root; /* absolute */
    bool by_session, no_clear, verbose;
    VECTOR(struct receiver *) receivers;
    struct broadcasts broadcasts;
    struct quotas quotas;
};

struct receiver *receiver_new(struct relay_state *relay);
void receiver_free(struct receiver *receiver);

/* After an error, the reply ends with a refusal, and the connection is to be closed. */
MUST_CHECK struct error *receiver_feed(struct receiver *receiver, const char *bytes, size_t size,
                                       struct buffer *reply);
/* How far the records have been stored. It is 0 without a session. */
uint64_t receiver_position(const struct receiver *receiver);
/* Adds the acknowledgement of that position. The receiver must have a session. */
void receiver_put_ack(const struct receiver *receiver, struct buffer *reply);

enum receiver_phase {
    RECEIVER_GREETING,
    RECEIVER_BETWEEN_FRAMES,
    RECEIVER_INSIDE_FRAME,
    RECEIVER_OVER, /* the session has ended, or goes on over a newer connection */
};

enum receiver_phase receiver_phase(const struct receiver *receiver);
void put_refusal(struct buffer *reply, const struct error *error);
