/*
 * A compressed file, seen as the plain file that it was made from. Only the pieces' headers are
 * read to make the view, and only the bodies that are asked for are decompressed.
 *
 * What is damaged is a gap in the view, which gives no bytes. It lasts until a packet starts.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "ctf/compressed/expander.h"

struct viewed_piece {
    uint64_t plain_offset, stored_offset;
    bool starts_packet, ends_packet, has_head, is_gap;
};

/* It starts zeroed, and must not move. */
struct plain_view {
    VECTOR(struct viewed_piece) pieces;
    /* A piece that is cut off counts as one byte that cannot be read. */
    uint64_t size, readable_size;
    bool has_gaps;

    /* Where the last whole packet ends. A writer's successor may cut off what follows it. */
    size_t settled_count;
    uint64_t settled_size, settled_stored_size;

    struct expanded_piece expanded;
};

static inline uint64_t plain_view_end_of(const struct plain_view *view,
                                         const struct viewed_piece *piece)
{
    return piece + 1 < view->pieces.items + view->pieces.count ? piece[1].plain_offset
                                                               : view->readable_size;
}

/* False for a plain file, and for one that is still too short to tell. */
bool file_is_compressed(int file);

/* Takes in a file that has grown to this size. The errors here do not name the file. */
MUST_CHECK struct error *plain_view_update(struct plain_view *view, int file, uint64_t stored_size);
/* Views only the packet that starts at an offset. False unless all of it is before `end`. */
bool plain_view_one_packet(struct plain_view *view, int file, uint64_t offset, uint64_t end);
/* It can be used again. */
void plain_view_free(struct plain_view *view, struct piece_expander *expander);

/* Gives fewer bytes only at a gap or at the end. */
MUST_CHECK struct error *plain_view_read(struct plain_view *view, struct piece_expander *expander,
                                         int file, uint64_t offset, void *bytes, size_t *size);
/* The size of a packet's head that starts here and needs no decompression, or 0. */
size_t plain_view_head_at(const struct plain_view *view, uint64_t offset);
/* Where the next packet starts, or the view ends, if a read has met a gap at this offset; or 0. */
uint64_t plain_view_gap_end(const struct plain_view *view, uint64_t offset);

/* The size that a stream file of either kind has when plain. UINT64_MAX if damage hides that. */
uint64_t plain_file_size(const char *path, uint64_t stored_size);
/* The first bytes that it has then. Gives how many, or -1. */
ssize_t plain_file_start(int file, void *bytes, size_t size);
