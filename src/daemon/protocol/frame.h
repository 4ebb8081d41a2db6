/* A message on the socket: "SIL", the protocol's version, a big-endian 32-bit size, then JSON. */
#pragma once

#include "base/buffer.h"
#include "config/shape.h"

#define PROTOCOL_VERSION 1
#define FRAME_HEADER_SIZE 8
#define FRAME_MAX_REQUEST (8u << 20)
#define FRAME_MAX_REPLY (1u << 30)

void frame_append(struct buffer *out, const struct shape *shape, const void *message);
/* Gives the size of the JSON that follows this header. */
MUST_CHECK struct error *frame_read_header(const char *header, size_t limit, size_t *size);
/* Fills a zeroed message, which needs shape_clear() even after a failure. */
MUST_CHECK struct error *frame_read_body(const char *body, size_t size, const struct shape *shape,
                                         void *message);
