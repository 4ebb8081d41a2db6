#include "ctf/compressed/compressor.h"

#include "ctf/compressed/columns.h"
#include "ctf/compressed/piece.h"

#include <stdio.h>
#include <sys/param.h>
#include <zstd.h>

enum {
    LEVEL = 1,
    MOST_IDLE = 64,
    /* A shorter column does not pay for a table of codes of its own. */
    LEAST_OWN_BLOCK = 256,
    NATIVE_ORDER_FLAG = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? PIECE_BIG_ENDIAN : 0,
};

struct compressor {
    ZSTD_CCtx *zstd;
    struct column_splitter *splitter;
    struct layout_table layouts;
    struct piece_header next; /* its flags and head, and as `rest` all that is left */
    bool is_at_record;
};

/* With no lock, so that a forked standby can use them whatever its parent's threads were doing. */
static struct compressor *idle[MOST_IDLE];

struct compressor *compressor_borrow(void)
{
    for (size_t index = 0; index < COUNT_OF(idle); index++) {
        struct compressor *found = __atomic_exchange_n(&idle[index], NULL, __ATOMIC_ACQUIRE);

        if (found)
            return found;
    }

    struct compressor *made = NEW(struct compressor);
    made->splitter = splitter_new();
    made->zstd = ZSTD_createCCtx();
    if (!made->zstd)
        abort();
    ZSTD_CCtx_setParameter(made->zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(made->zstd, ZSTD_c_checksumFlag, true);
    return made;
}

void compressor_give_back(struct compressor *compressor)
{
    for (size_t index = 0; index < COUNT_OF(idle); index++) {
        struct compressor *none = NULL;

        if (__atomic_compare_exchange_n(&idle[index], &none, compressor, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return;
    }
    ZSTD_freeCCtx(compressor->zstd);
    splitter_free(compressor->splitter);
    layout_table_free(&compressor->layouts);
    free(compressor);
}

void compressor_begin(struct compressor *compressor, const struct ctf_packet *head, uint64_t size,
                      struct layout_source layouts)
{
    compressor->next = (struct piece_header){
        .flags = PIECE_STARTS_PACKET | (head ? PIECE_HAS_HEAD | NATIVE_ORDER_FLAG : 0),
        .rest = size,
        .head = head ? *head : (struct ctf_packet){0},
    };
    compressor->is_at_record = head;
    layout_table_reset(&compressor->layouts, layouts);
}

bool compressor_has_ended(const struct compressor *compressor)
{
    return !compressor->next.rest && !(compressor->next.flags & PIECE_HAS_HEAD);
}

/* Its output has room for the worst, so only memory can be lacking, which ends any tool. */
static void feed(struct compressor *compressor, ZSTD_outBuffer *out, const void *bytes, size_t size,
                 ZSTD_EndDirective directive)
{
    const size_t status =
        ZSTD_compressStream2(compressor->zstd, out, &(ZSTD_inBuffer){bytes, size, 0}, directive);

    if (ZSTD_isError(status) || (status && directive != ZSTD_e_continue)) {
        fprintf(stderr, "Error: Cannot compress: %s\n", ZSTD_getErrorName(status));
        abort();
    }
}

/* False, with nothing written, if the columns are no smaller than their records. */
static bool put_columns(struct compressor *compressor, const struct split_records *split,
                        ZSTD_outBuffer *out)
{
    uint8_t sizes[RECORD_COLUMN_COUNT * MOST_NUMBER_BYTES], *sizes_end = sizes;
    size_t total = 0;

    for (int column = 0; column < RECORD_COLUMN_COUNT; column++) {
        total += split->sizes[column];
        if (column < COLUMN_PAYLOADS)
            sizes_end = put_number(sizes_end, split->sizes[column]);
    }
    total += sizes_end - sizes;
    if (total > split->plain_size)
        return false;
    ZSTD_CCtx_setPledgedSrcSize(compressor->zstd, total);
    feed(compressor, out, sizes, sizes_end - sizes, ZSTD_e_continue);
    for (int column = 0; column < COLUMN_PAYLOADS; column++)
        feed(compressor, out, split->columns[column], split->sizes[column],
             split->sizes[column] < LEAST_OWN_BLOCK ? ZSTD_e_continue : ZSTD_e_flush);
    feed(compressor, out, split->columns[COLUMN_PAYLOADS], split->sizes[COLUMN_PAYLOADS],
         ZSTD_e_end);
    return true;
}

/* Fills in the piece's sizes. A ring's bytes are copied first, as zstd trusts them to stay. */
static void put_body(struct compressor *compressor, const void *bytes, struct piece_header *piece,
                     ZSTD_outBuffer *out)
{
    const size_t size = MIN(piece->rest, PIECE_MOST_PLAIN);
    const struct split_records split =
        compressor->is_at_record
            ? columns_split(compressor->splitter, &compressor->layouts, bytes, size)
            : (struct split_records){0};

    compressor->is_at_record = split.plain_size;
    piece->plain_size = split.plain_size ?: size;
    if (split.plain_size && put_columns(compressor, &split, out)) {
        piece->flags |= PIECE_IN_COLUMNS | NATIVE_ORDER_FLAG;
    } else {
        AUTO_FREE void *copy = copy_bytes(bytes, piece->plain_size);

        feed(compressor, out, copy, piece->plain_size, ZSTD_e_end);
    }
    piece->stored_size = out->pos;
    piece->rest -= piece->plain_size;
}

size_t compressor_add_piece(struct compressor *compressor, const void *bytes, struct buffer *out)
{
    struct piece_header piece = compressor->next;
    const size_t offset = piece_body_offset(&piece);
    const size_t room = ZSTD_compressBound(MIN(piece.rest, PIECE_MOST_PLAIN)) + PIECE_MOST_GROWTH;
    uint8_t *start = (uint8_t *)buffer_reserve(out, offset + room);

    if (piece.rest)
        put_body(compressor, bytes, &piece, &(ZSTD_outBuffer){start + offset, room, 0});
    piece_put_header(&piece, start);
    out->size += offset + piece.stored_size;
    compressor->next = (struct piece_header){.rest = piece.rest};
    return piece.plain_size;
}

void compress_records(const void *records, size_t size, struct layout_source layouts,
                      struct buffer *pieces)
{
    AUTO(compressor_give_back) struct compressor *compressor = compressor_borrow();
    const char *next = size ? records : "";

    compressor_begin(compressor, &(struct ctf_packet){0}, size, layouts);
    while (!compressor_has_ended(compressor))
        next += compressor_add_piece(compressor, next, pieces);
}

void compressed_set_head(struct buffer *pieces, const struct ctf_packet *head)
{
    struct piece_header first;

    piece_take_header((const uint8_t *)pieces->data, pieces->size, &first);
    first.head = *head;
    piece_put_header(&first, (uint8_t *)pieces->data);
}

/* A piece is short only where the next could not have joined it, or where columns end. */
uint64_t most_compressed_growth(uint64_t size)
{
    const uint64_t pieces = size ? 2 * (size / PIECE_MOST_PLAIN) + 2 : 1;

    return pieces * (PIECE_HEADER_SIZE + PIECE_MOST_GROWTH);
}
