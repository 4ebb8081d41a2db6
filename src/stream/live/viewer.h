/* The relay's end of a viewer's connection: bytes of requests in, bytes of replies out. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stream/live/broadcast.h"

struct viewer *viewer_new(struct broadcasts *broadcasts);
void viewer_free(struct viewer *viewer);
bool viewer_has_greeted(const struct viewer *viewer);

/* What the present request still lacks. Reading no more keeps to one reply at a time. */
size_t viewer_bytes_wanted(const struct viewer *viewer);
/* Takes at most that much. After an error, the connection is to be closed. */
MUST_CHECK struct error *viewer_feed(struct viewer *viewer, const char *bytes, size_t size,
                                     struct buffer *reply);

/* A request that has no answer yet may be held. Then nothing is to be fed until it is answered. */
bool viewer_is_held(const struct viewer *viewer);
/* Answers it if there is news, or if `now` is set. */
void viewer_answer(struct viewer *viewer, bool now, struct buffer *reply);
