/*
 * A compressed stream file holds each packet as one or more pieces, which can be read each by
 * itself. This is a piece's header. docs/compression.md specifies the format.
 */
#pragma once

#include "ctf/packet.h"

#include <stdbool.h>
#include <stddef.h>

#define PIECE_MAGIC "\x89SLZ"

enum {
    PIECE_VERSION = 1,
    PIECE_MAGIC_SIZE = sizeof PIECE_MAGIC - 1,
    PIECE_HEADER_SIZE = 28,
    /* CTF's magic number is left out, so that no search for a plain packet can find one here. */
    PIECE_HEAD_SIZE = sizeof(struct ctf_packet) - sizeof(uint32_t),
    PIECE_MOST_BEFORE_BODY = PIECE_HEADER_SIZE + PIECE_HEAD_SIZE,
    PIECE_MOST_PLAIN = 256 << 10,
    /* What zstd adds to bytes that it cannot shrink: a frame's header, blocks' and a checksum. */
    PIECE_MOST_GROWTH = 36,
};

enum piece_flag {
    PIECE_STARTS_PACKET = 1,
    PIECE_HAS_HEAD = 2, /* of its packet, as it is */
    PIECE_BIG_ENDIAN = 4,
    PIECE_IN_COLUMNS = 8,
};

struct piece_header {
    uint8_t version, flags;
    uint32_t stored_size, plain_size; /* of its body */
    uint64_t rest;                    /* the plain bytes of its packet that later pieces hold */
    struct ctf_packet head;           /* in the trace's byte order */
};

static inline uint32_t piece_head_size(const struct piece_header *piece)
{
    return piece->flags & PIECE_HAS_HEAD ? sizeof piece->head : 0;
}

static inline uint32_t piece_body_offset(const struct piece_header *piece)
{
    return piece->flags & PIECE_HAS_HEAD ? PIECE_MOST_BEFORE_BODY : PIECE_HEADER_SIZE;
}

/* Writes piece_body_offset() bytes. */
void piece_put_header(const struct piece_header *piece, uint8_t *out);

enum piece_status {
    PIECE_SOUND,
    PIECE_CUT_OFF, /* the bytes end within what may be a header */
    PIECE_DAMAGED,
    PIECE_TOO_NEW,
};

enum piece_status piece_take_header(const uint8_t *bytes, size_t size, struct piece_header *piece);

/* Whether the bytes start as a compressed file does. */
bool piece_has_magic(const void *bytes, size_t size);
/* From the start of a packet, plain or compressed. False if the bytes are no such thing. */
bool stored_packet_head(const void *bytes, size_t size, struct ctf_packet *head);
