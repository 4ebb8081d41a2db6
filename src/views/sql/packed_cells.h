/* Cells as few bytes: a byte for the type, then a number of seven bits to a byte, then any text. */
#pragma once

#include "views/rows/cell.h"
#include "views/text/append.h"

enum {
    MOST_PACKED_HEAD = 11
};

static inline void pack_cell(struct buffer *out, struct row_cell cell)
{
    const bool is_text = cell.type == CELL_TEXT;
    uint8_t *to = (uint8_t *)make_room(out, MOST_PACKED_HEAD + (is_text ? cell.length : 0));
    /* The sign goes last, so that a small negative number is short too. */
    uint64_t number = is_text                  ? cell.length
                      : cell.type == CELL_NULL ? 0
                                               : (uint64_t)cell.integer << 1 ^ -(cell.integer < 0);

    *to++ = cell.type;
    for (; number > 0x7f; number >>= 7)
        *to++ = number | 0x80;
    *to++ = number;
    if (is_text)
        to = mempcpy(to, cell.text, cell.length);
    out->size = (char *)to - out->data;
}

/* Its text stays in the packed bytes. */
static inline struct row_cell unpack_cell(const char **packed)
{
    const uint8_t *at = (const uint8_t *)*packed;
    struct row_cell cell = {.type = *at++};
    uint64_t number = *at & 0x7f;

    for (unsigned shift = 7; *at++ & 0x80; shift += 7)
        number |= (uint64_t)(*at & 0x7f) << shift;
    *packed = (const char *)at;
    if (cell.type != CELL_TEXT) {
        cell.integer = (int64_t)(number >> 1 ^ -(number & 1));
        return cell;
    }
    *packed += number;
    return text_cell((const char *)at, number);
}
