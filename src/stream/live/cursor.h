/*
 * A viewer's place in one stream. The packets that it has yet to see stay in the relay's files, so
 * a slow viewer costs a few words for each file, however far behind it is.
 */
#pragma once

#include "ctf/compressed/plain_view.h"
#include "stream/live/broadcast.h"

struct extent {
    char *path;
    uint64_t offset, end;
};

struct live_cursor {
    VECTOR(struct extent) unread;
    /* The viewer may have shown events up to this time, and fails if given an earlier one. */
    uint64_t floor;
    bool started;
    uint64_t earlier_packets, earlier_losses; /* before the session was last cleared */

    /* The packet that the viewer is on. Its header may differ from the one in the file. */
    struct ctf_packet header;
    char *path; /* NULL for an empty packet, which is only this header */
    uint64_t offset;
    int pinned_file;        /* keeps the packet readable if its file is removed meanwhile; or -1 */
    struct plain_view view; /* of that packet alone, if it is compressed */
};

void cursor_init(struct live_cursor *cursor, const struct ctf_packet *header, uint64_t floor);
void cursor_free(struct live_cursor *cursor, struct broadcast *broadcast);

void cursor_add(struct live_cursor *cursor, const char *path, uint64_t offset, uint64_t size);
void cursor_truncate(struct live_cursor *cursor, const char *path, uint64_t size);
void cursor_move(struct live_cursor *cursor, const char *from, const char *to);

/* Goes to the next packet, if there is one. */
bool cursor_next(struct live_cursor *cursor, struct broadcast *broadcast);
/* Goes to a made-up packet at the floor, with no events. */
void cursor_make_empty(struct live_cursor *cursor);
/* Reads from the present packet, at an offset that counts from the start of its file. */
bool cursor_read(struct live_cursor *cursor, struct broadcast *broadcast, uint64_t offset,
                 char *bytes, size_t size);

/* Updates a path after `from` was moved. False if it was removed, which a NULL `to` means. */
bool follow_move(char **path, const char *from, const char *to);
/* Of the packet, plain or compressed, that starts at an offset of a file that ends at `end`. */
bool read_stored_head(int file, uint64_t offset, uint64_t end, struct ctf_packet *head);
/* Opens a file of the session for reading, or gives -1. */
int broadcast_open_file(const struct broadcast *broadcast, const char *path);
