/* The relay's end of a viewer's connection: bytes of requests in, bytes of replies out. */
#pragma once

#include "error/error.h"
#include "live/broadcast.h"
#include "memory/buffer.h"

struct viewer *viewer_new(struct broadcasts *broadcasts);
void viewer_free(struct viewer *viewer);
bool viewer_has_greeted(const struct viewer *viewer);

/* What the present request still lacks. Reading no more keeps to one reply at a time. */
size_t viewer_appetite(const struct viewer *viewer);
/* Takes at most that much. After an error, the connection is to be closed. */
MUST_CHECK struct error *viewer_feed(struct viewer *viewer, const char *bytes, size_t size,
                                     struct buffer *reply);
