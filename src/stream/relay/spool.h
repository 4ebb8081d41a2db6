/*
 * The records that a relay has not acknowledged yet, as one stream of bytes on disk. One thread at
 * a time adds at the head while another sends from the tail. Either may be killed anywhere.
 */
#pragma once

#include "stream/relay/protocol.h"

#include <sys/uio.h>

struct spool_state {
    uint64_t version;
    uint64_t tail;       /* the relay has everything before this */
    uint64_t head, last; /* the end and the start of the latest record; one write moves both */
};

struct spool {
    char *path;
    int folder, state_file;
    /* As it was when the spool was opened. Its users keep track from there. */
    struct spool_state found;
    /* The relay's URL, then the strings of FRAME_HELLO that never change. */
    struct frame label;
};

/* The error's number is ENOENT if there is no spool, and EWOULDBLOCK if it is open already. */
MUST_CHECK struct error *spool_open(const char *path, struct spool **spool);
/* The folder must exist. The label is a frame. */
MUST_CHECK struct error *spool_create(const char *path, const struct buffer *label);
void spool_close(struct spool *spool);
DEFINE_CLEANUP(struct spool *, spool_close)
void spool_delete(const char *path);

/* Adds a record at `head`. On failure the spool is as it was. */
MUST_CHECK struct error *spool_add(struct spool *spool, uint64_t head, const struct buffer *frame,
                                   const struct iovec *parts, int part_count);
/* Opens the file that holds a position, and gives the place in it and the bytes up to its end. */
MUST_CHECK struct error *spool_locate(struct spool *spool, uint64_t position, int *file,
                                      off_t *offset, size_t *size);
MUST_CHECK struct error *spool_read_frame(struct spool *spool, uint64_t position,
                                          struct frame *frame);
void spool_release(struct spool *spool, uint64_t old_tail, uint64_t tail);
