/* A sheet as the few bytes in which an index stores it. A row can be passed over unread. */
#pragma once

#include "analysis/timeline/sheet.h"
#include "base/buffer.h"

/* The sheet must be finished. Times are stored as distances, the first from `base`. */
void sheet_pack(const struct sheet *sheet, int64_t base, struct buffer *out);

/* Set the first three members, and zero the rest. Damaged bytes give wrong blocks, but no fault. */
struct unpacker {
    const uint8_t *at, *end;
    int64_t base;
    const uint8_t *row_end;
    int64_t time;
    uint32_t row;
};

/* Moves to the next row, whose number is then `row`. False at the end. */
bool unpack_row(struct unpacker *unpacker);
/* False at the end of the row. */
bool unpack_block(struct unpacker *unpacker, struct timeline_block *block);
