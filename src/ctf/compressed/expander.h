/* Turns pieces back into bytes, and keeps the latest for readers that take a little at a time. */
#pragma once

#include "base/buffer.h"
#include "ctf/compressed/piece.h"

/* Each of a reader's streams needs one piece. Past this, some pieces are decompressed again. */
#define MOST_EXPANDED_BYTES (64 << 20)

/* The piece that one reader of one file is at. It starts zeroed, and must not move. */
struct expanded_piece {
    uint8_t *bytes; /* NULL if there is none, or the expander has taken it back */
    size_t size;
    uint64_t stored_offset;
    struct expanded_piece *older, *newer;
};

/* It starts zeroed, and belongs to one thread. */
struct piece_expander {
    struct ZSTD_DCtx_s *zstd;
    struct buffer stored, columns;
    struct expanded_piece *oldest, *newest;
    size_t expanded_bytes;
};

/* From a piece's body to `plain_size` bytes, with JOIN_SLACK after them. False if it is damaged. */
bool expand_body(struct piece_expander *expander, const struct piece_header *piece,
                 const void *body, uint8_t *plain);

/* Makes `expanded` hold the body of the piece at that offset. False, with errno 0 for damage. */
bool expander_load(struct piece_expander *expander, int file, uint64_t offset,
                   const struct piece_header *piece, struct expanded_piece *expanded);
void expander_drop(struct piece_expander *expander, struct expanded_piece *expanded);
/* Its pieces have been dropped. It can be used again. */
void expander_free(struct piece_expander *expander);
