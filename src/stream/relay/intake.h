/* The relay's end of a sender's connection: bytes of frames in, files and replies out. */
#pragma once

#include "stream/live/broadcast.h"
#include "stream/relay/protocol.h"
#include "stream/relay/quota.h"

/* What the intakes of one relay share. */
struct depot {
    const char *root; /* absolute */
    bool by_session, no_clear, verbose;
    VECTOR(struct intake *) intakes;
    struct broadcasts broadcasts;
    struct quotas quotas;
};

struct intake *intake_new(struct depot *depot);
void intake_free(struct intake *intake);

/* After an error, the reply ends with a refusal, and the connection is to be closed. */
MUST_CHECK struct error *intake_feed(struct intake *intake, const char *bytes, size_t size,
                                     struct buffer *reply);
/* How far the records have been stored. It is 0 without a session. */
uint64_t intake_position(const struct intake *intake);
/* Adds the acknowledgement of that position. The intake must have a session. */
void intake_put_ack(const struct intake *intake, struct buffer *reply);

enum intake_phase {
    INTAKE_GREETING,
    INTAKE_BETWEEN_FRAMES,
    INTAKE_INSIDE_FRAME,
    INTAKE_OVER, /* the session has ended, or goes on over a newer connection */
};

enum intake_phase intake_phase(const struct intake *intake);
void put_refusal(struct buffer *reply, const struct error *error);
