#include "analysis/timeline/packing.h"

#include <sys/param.h>

enum {
    LONGEST_NUMBER = 10,
    LONGEST_BLOCK = 5 * LONGEST_NUMBER,
    /* How busy a merged block is, and its longest slice, are kept as so many parts of it. */
    PARTS = 127,
};

/* The low bits of a block's first number say what follows. */
enum packed_form {
    PACKED_SLICE,
    PACKED_MERGED,
    PACKED_INTEGER,
    PACKED_REAL,
    PACKED_FORM_BITS = 2,
};

static inline uint8_t *put(uint8_t *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *to++ = number | 0x80;
    *to++ = number;
    return to;
}

static inline uint64_t take(const uint8_t **from, const uint8_t *end)
{
    uint64_t number = 0;

    for (unsigned shift = 0; *from < end && shift < 64; shift += 7) {
        const uint8_t byte = *(*from)++;

        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return number;
}

static uint8_t *put_block(uint8_t *to, const struct timeline_block *block)
{
    const uint64_t length = (uint64_t)block->end - block->begin;

    if (block->flags & ITEM_IS_POINT) {
        const bool is_integer =
            block->value >= 0 && block->value < 0x1p53 && block->value == (int64_t)block->value;

        to =
            put(to, block->count << PACKED_FORM_BITS | (is_integer ? PACKED_INTEGER : PACKED_REAL));
        return put(to, is_integer ? (uint64_t)block->value : block->longest);
    }
    if (block->count == 1) {
        to = put(to, block->flags << PACKED_FORM_BITS | PACKED_SLICE);
    } else {
        const double part = length ? (double)PARTS / length : 0;

        to = put(to, block->count << PACKED_FORM_BITS | PACKED_MERGED);
        *to++ = MIN(block->busy * part + 0.5, PARTS);
        *to++ = MIN(block->longest * part + 0.5, PARTS);
    }
    return put(put(to, length), block->name);
}

void sheet_pack(const struct sheet *sheet, int64_t base, struct buffer *out)
{
    uint32_t last_row = 0;

    VECTOR_FOR_EACH(row, &sheet->used) {
        const timeline_blocks *blocks = &sheet->rows.items[*row];
        uint8_t *head =
            (uint8_t *)buffer_reserve(out, 2 * LONGEST_NUMBER + blocks->count * LONGEST_BLOCK);
        uint8_t *body = head + 2 * LONGEST_NUMBER, *to = body;
        int64_t time = base;

        VECTOR_FOR_EACH(block, blocks) {
            to = put_block(put(to, (uint64_t)block->begin - time), block);
            time = block->begin;
        }
        head = put(put(head, *row - last_row), to - body);
        memmove(head, body, to - body);
        out->size = (char *)head + (to - body) - out->data;
        last_row = *row;
    }
}

bool unpack_row(struct unpacker *unpacker)
{
    unpacker->at = unpacker->row_end ?: unpacker->at;
    if (unpacker->at == unpacker->end)
        return false;
    unpacker->row += take(&unpacker->at, unpacker->end);

    const uint64_t size = take(&unpacker->at, unpacker->end);
    unpacker->row_end = unpacker->at + MIN(size, (uint64_t)(unpacker->end - unpacker->at));
    unpacker->time = unpacker->base;
    return true;
}

bool unpack_block(struct unpacker *unpacker, struct timeline_block *block)
{
    const uint8_t *at = unpacker->at, *end = unpacker->row_end;

    if (at == end)
        return false;
    unpacker->time = (int64_t)((uint64_t)unpacker->time + take(&at, end));

    const uint64_t first = take(&at, end), detail = first >> PACKED_FORM_BITS;
    const enum packed_form form = first % (1 << PACKED_FORM_BITS);

    *block = (struct timeline_block){unpacker->time, unpacker->time, .count = detail};
    if (form == PACKED_INTEGER || form == PACKED_REAL) {
        block->flags = ITEM_IS_POINT;
        block->longest = take(&at, end);
        if (form == PACKED_INTEGER)
            block->value = block->longest;
    } else {
        const uint64_t busy = form == PACKED_MERGED ? take(&at, end) : 0;
        const uint64_t longest = form == PACKED_MERGED ? take(&at, end) : 0;
        const uint64_t length = take(&at, end);

        block->end = (int64_t)((uint64_t)block->begin + length);
        block->name = take(&at, end);
        block->busy = form == PACKED_MERGED ? length * busy / PARTS : length;
        block->longest = form == PACKED_MERGED ? length * longest / PARTS : length;
        if (form == PACKED_SLICE) {
            block->count = 1;
            block->flags = detail & ~ITEM_IS_POINT;
        }
    }
    unpacker->at = at;
    return true;
}
