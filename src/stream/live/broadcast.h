/* A live session, as the relay offers it to viewers. It keeps nothing for a packet itself. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "ctf/compressed/expander.h"

#include <stdbool.h>

struct subscription;

struct broadcast {
    struct broadcasts *all;
    uint64_t id;
    char *host, *session;
    char *folder; /* absolute; the same after its sender connects again */
    uint64_t timer_us;
    bool is_ctf_2;
    bool has_sender, ended;
    /* Streams are beginning with empty packets, and viewers should hear of them all at once. */
    bool is_opening_streams;
    uint64_t horizon;        /* every event before this time has arrived */
    uint64_t metadata_epoch; /* moves on whenever a metadata file may have been replaced */
    /* The file that is being appended to, or NULL, and its size before that. */
    char *busy_path;
    uint64_t busy_size;
    struct map streams; /* from the key of each that has not ended, to a hash of its newest path */
    VECTOR(struct subscription *) subscriptions;
};

struct broadcasts {
    VECTOR(struct broadcast *) list;
    uint64_t last_id;      /* of sessions, traces and streams alike */
    unsigned pinned_files; /* descriptors that all the subscriptions hold */
    struct piece_expander expander;
};

enum {
    LIVE_MAX_PINNED_FILES = 128,
    /* Past these, a viewer gets an error. */
    LIVE_MAX_STREAMS = 16384,
    LIVE_MAX_UNREAD_FILES = 65536,
};

/* A stream is the same from one file to the next, and its packets start with what names it. */
uint64_t live_stream_key(const struct ctf_packet *header);

/* The sender's side. Paths are relative to the folder. */
struct broadcast *broadcast_join(struct broadcasts *all, const char *host, const char *session,
                                 const char *folder, uint64_t timer_us);
/* Its viewers wait for the sender to come back, unless the session has ended. */
void broadcast_leave(struct broadcast *broadcast, bool ended);
void broadcast_begin_append(struct broadcast *broadcast, const char *path, uint64_t size);
/* `start` has the first of the bytes that were appended, up to PIECE_MOST_BEFORE_BODY. */
void broadcast_end_append(struct broadcast *broadcast, const uint8_t *start, uint64_t size);
void broadcast_truncate(struct broadcast *broadcast, const char *path, uint64_t size);
/* `to` is NULL if the file or folder was removed. */
void broadcast_move(struct broadcast *broadcast, const char *from, const char *to);
/* An empty path moves the horizon. Any other says that the stream in that file has ended. */
void broadcast_idle(struct broadcast *broadcast, const char *path, uint64_t time);

/* The viewers' side. */
/* Whether that file is the newest of a stream that has not ended. */
bool broadcast_writes_to(const struct broadcast *broadcast, const char *path,
                         const struct ctf_packet *header);
struct subscription *broadcast_attach(struct broadcast *broadcast);
void broadcast_detach(struct broadcast *broadcast, struct subscription *subscription);
