#include "ctf/compressed/expander.h"

#include "ctf/compressed/columns.h"

#include <errno.h>
#include <zstd.h>

/* zstd then decompresses in one step, and so allocates nothing whatever the frame asks for. */
bool expand_body(struct piece_expander *expander, const struct piece_header *piece,
                 const void *body, uint8_t *plain)
{
    const bool has_columns = piece->flags & PIECE_IN_COLUMNS;
    uint8_t *out =
        has_columns ? (uint8_t *)buffer_reserve(&expander->columns, piece->plain_size) : plain;

    if (!expander->zstd && !(expander->zstd = ZSTD_createDCtx()))
        abort();

    const size_t size =
        ZSTD_decompressDCtx(expander->zstd, out, piece->plain_size, body, piece->stored_size);
    if (ZSTD_isError(size))
        return false;
    return has_columns
               ? columns_join(out, size, piece->flags & PIECE_BIG_ENDIAN, plain, piece->plain_size)
               : size == piece->plain_size;
}

/* Gives its bytes, or NULL. */
static uint8_t *take_back(struct piece_expander *expander, struct expanded_piece *expanded)
{
    uint8_t *bytes = expanded->bytes;

    if (!bytes)
        return NULL;
    *(expanded->older ? &expanded->older->newer : &expander->oldest) = expanded->newer;
    *(expanded->newer ? &expanded->newer->older : &expander->newest) = expanded->older;
    expander->expanded_bytes -= expanded->size;
    *expanded = (struct expanded_piece){0};
    return bytes;
}

void expander_drop(struct piece_expander *expander, struct expanded_piece *expanded)
{
    free(take_back(expander, expanded));
}

bool expander_load(struct piece_expander *expander, int file, uint64_t offset,
                   const struct piece_header *piece, struct expanded_piece *expanded)
{
    AUTO_FREE uint8_t *plain =
        reallocate(take_back(expander, expanded), piece->plain_size + JOIN_SLACK, 1);
    char *body = buffer_reserve(&expander->stored, piece->stored_size);
    const ssize_t got = pread(file, body, piece->stored_size, offset + piece_body_offset(piece));

    if (got != (ssize_t)piece->stored_size || !expand_body(expander, piece, body, plain)) {
        errno = got < 0 ? errno : 0;
        return false;
    }
    while (expander->oldest && expander->expanded_bytes + piece->plain_size > MOST_EXPANDED_BYTES)
        expander_drop(expander, expander->oldest);
    *expanded =
        (struct expanded_piece){TAKE(plain), piece->plain_size, offset, expander->newest, NULL};
    *(expander->newest ? &expander->newest->newer : &expander->oldest) = expanded;
    expander->newest = expanded;
    expander->expanded_bytes += expanded->size;
    return true;
}

void expander_free(struct piece_expander *expander)
{
    ZSTD_freeDCtx(expander->zstd);
    buffer_free(&expander->stored);
    buffer_free(&expander->columns);
    *expander = (struct piece_expander){0};
}
