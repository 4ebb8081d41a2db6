/*
 * A picture of some rows over a stretch of time, in bounded memory. Neighbours that together fit
 * into one step of its resolution become one block, so what is long or rare always stays exact. Of
 * a counter's values in one step it keeps the least, the most and the last, each at its own time.
 * When it is full, its resolution halves.
 */
#pragma once

#include "analysis/timeline/outline.h"

struct timeline_block {
    int64_t begin, end;
    uint64_t count; /* for a counter's point, with those before it that were dropped */
    uint64_t busy;  /* the sum of its slices' lengths */
    union {
        uint64_t longest;
        double value;
    };
    uint32_t name, flags; /* of its longest slice */
};

typedef VECTOR(struct timeline_block) timeline_blocks;

struct sheet {
    size_t most_blocks;
    uint64_t resolution; /* 0 merges nothing */
    size_t block_count;
    uint64_t moves;               /* goes up whenever pointers to its blocks become invalid */
    VECTOR(timeline_blocks) rows; /* by number */
    VECTOR(uint32_t) used;        /* the numbers of those that have blocks */
};

static inline struct timeline_block block_of_item(const struct timeline_item *item)
{
    if (item->flags & ITEM_IS_POINT)
        return (struct timeline_block){item->begin,          item->begin, 1,          0,
                                       .value = item->value, item->name,  item->flags};

    const uint64_t length = (uint64_t)item->end - item->begin;
    return (struct timeline_block){item->begin,       item->end,  1,          length,
                                   .longest = length, item->name, item->flags};
}

static inline bool block_absorb(struct timeline_block *block, const struct timeline_block *next,
                                uint64_t resolution)
{
    /* Spans past the deepest level share a row, and overlap there. */
    const int64_t end = next->end > block->end ? next->end : block->end;

    if ((uint64_t)end - block->begin >= resolution || next->begin < block->begin ||
        next->flags & ITEM_IS_POINT)
        return false;
    block->end = end;
    block->count += next->count;
    block->busy += next->busy;
    if (next->longest > block->longest) {
        block->longest = next->longest;
        block->name = next->name;
    }
    return true;
}

/* The slow half of sheet_add(). */
void sheet_append(struct sheet *sheet, uint32_t row, struct timeline_block block);

/* A row's blocks should come in order of time. Those that do not wait for sheet_finish(). */
static inline void sheet_add(struct sheet *sheet, uint32_t row, struct timeline_block block)
{
    const timeline_blocks *blocks = row < sheet->rows.count ? &sheet->rows.items[row] : NULL;

    if (!blocks || !blocks->count ||
        !block_absorb(&blocks->items[blocks->count - 1], &block, sheet->resolution))
        sheet_append(sheet, row, block);
}

static inline void sheet_add_item(struct sheet *sheet, struct timeline_item item)
{
    if (item.row != NO_ROW)
        sheet_add(sheet, item.row, block_of_item(&item));
}

/* Sorts `used` and each row, and merges all that the resolution allows. Tells if any is merged. */
bool sheet_finish(struct sheet *sheet);
/* Empties it for another use. */
void sheet_reset(struct sheet *sheet, uint64_t resolution, size_t most_blocks);
void sheet_free(struct sheet *sheet);
