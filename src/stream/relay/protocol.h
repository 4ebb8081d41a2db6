/* The wire between a sender and a relay. docs/relay-protocol.md is its specification. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    RELAY_VERSION = 1,
    RELAY_PORT = 5342,
    RELAY_MAX_TEXT = 4096,
    RELAY_MAX_PATH = 1024,
    RELAY_ID_LENGTH = 32,
    /* A relay that is receiving answers this often, so a longer silence means a dead link. */
    RELAY_ACK_PERIOD_MS = 1000,
    RELAY_SILENCE_MS = 5000,
};

enum frame_kind {
    /* Records. They are spooled, and a position is a count of their bytes. */
    FRAME_APPEND = 1,
    FRAME_TRUNCATE = 2,
    FRAME_REMOVE = 3,
    FRAME_MOVE = 4,
    FRAME_IDLE = 5,
    /* The sender's first and last words. */
    FRAME_HELLO = 0x52474c53, /* "SLGR"; it also tells a peer of the other byte order apart */
    FRAME_END = 16,
    /* From the relay. */
    FRAME_WELCOME = 32,
    FRAME_ACK = 33,
    FRAME_REFUSAL = 34,
};

/* Text follows the header, then data. The text is a run of strings that each end with a NUL. */
struct frame_header {
    uint32_t kind;
    uint32_t text_size;
    uint64_t value;
    uint64_t data_size;
};

/* A frame up to its data, which may be of any size and so is never held. */
struct frame {
    struct frame_header header;
    char text[RELAY_MAX_TEXT];
    size_t filled; /* zero it to start on the next frame */
};

/* Appends a header and its text. The strings end with NULL. */
void frame_put(struct buffer *out, enum frame_kind kind, uint64_t value, uint64_t data_size, ...)
    __attribute__((sentinel));
/* Takes what the frame still lacks from the front of the bytes. */
MUST_CHECK struct error *frame_fill(struct frame *frame, const char **bytes, size_t *size);
bool frame_is_whole(const struct frame *frame);
/* A string of a whole frame's text. Those past the last are empty. */
const char *frame_string(const struct frame *frame, unsigned index);

/* The strings of FRAME_HELLO. */
enum {
    HELLO_ID,
    HELLO_POSITION,
    HELLO_HOST,
    HELLO_SESSION,
    HELLO_DATE,
    HELLO_DIRECTORY,
    HELLO_SNAPSHOT,
    HELLO_LIVE_TIMER,
    HELLO_FORMAT,
};

#define FORMAT_CTF_2 "ctf-2"

/* The strings of FRAME_WELCOME. */
enum {
    WELCOME_VERSION,
    WELCOME_POLICY,
    WELCOME_COMPRESSION,
};
#define RELAY_VERSION_TEXT "1"
#define POLICY_NO_CLEAR "no-clear"
/* The format of compressed packets that a relay can turn into plain ones for its live viewers. */
#define COMPRESSION_1 "compression-1"

/* The string of a FRAME_ACK, once events that the relay had stored have been deleted there. */
#define ACK_DELETED "deleted"

/* Whether a relay takes this as the name of one file or folder, or as a path of such names. */
bool relay_name_is_safe(const char *name);
bool relay_path_is_safe(const char *path);
