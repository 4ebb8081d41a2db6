#include "analysis/timeline/sheet.h"

#include "base/sorted.h"

#include <sys/param.h>

enum {
    FINEST_RESOLUTION = 16,
    /* A counter keeps so many in each step, so no resolution is sure to leave a row with fewer. */
    FEWEST_IN_ROW = 3,
    /* So many blocks' memory is kept for a sheet's next use, in equal shares for its rows. */
    SPARE_BLOCKS = 1 << 18,
};

static int compare_blocks(const void *left, const void *right)
{
    const struct timeline_block *a = left, *b = right;

    return COMPARE(a->begin, b->begin) ?: COMPARE(a->end, b->end);
}

/* Usually only a few at the end are out of place. */
static void sort_row(timeline_blocks *blocks)
{
    struct timeline_block *items = blocks->items;
    size_t head = 1;

    while (head < blocks->count && items[head - 1].begin <= items[head].begin)
        head++;
    if (head == blocks->count)
        return;

    size_t tail = blocks->count - head;
    AUTO_FREE struct timeline_block *rest = copy_bytes(items + head, tail * sizeof *items);
    qsort(rest, tail, sizeof *rest, compare_blocks);
    while (tail) {
        struct timeline_block *to = &items[head + tail - 1];

        *to = head && compare_blocks(&items[head - 1], &rest[tail - 1]) > 0 ? items[--head]
                                                                            : rest[--tail];
    }
}

static size_t merge_slices(timeline_blocks *blocks, uint64_t resolution)
{
    struct timeline_block *last = blocks->items;

    for (size_t i = 1; i < blocks->count; i++)
        if (!block_absorb(last, &blocks->items[i], resolution))
            *++last = blocks->items[i];
    return last + 1 - blocks->items;
}

static size_t thin_points(timeline_blocks *blocks, uint64_t resolution)
{
    struct timeline_block *points = blocks->items;
    size_t kept = 0;

    for (size_t first = 0, end; first < blocks->count; first = end) {
        size_t least = first, most = first;
        uint64_t count = 0;

        for (end = first + 1;
             end < blocks->count && (uint64_t)points[end].begin - points[first].begin < resolution;
             end++) {
            least = points[end].value < points[least].value ? end : least;
            most = points[end].value > points[most].value ? end : most;
        }
        for (size_t i = first; i < end; i++) {
            count += points[i].count;
            if (i == least || i == most || i == end - 1) {
                points[kept] = points[i];
                points[kept++].count = count;
                count = 0;
            }
        }
    }
    return kept;
}

static void merge_all(struct sheet *sheet)
{
    sheet->block_count = 0;
    sheet->moves++;
    VECTOR_FOR_EACH(row, &sheet->used) {
        timeline_blocks *blocks = &sheet->rows.items[*row];

        sort_row(blocks);
        blocks->count = blocks->items->flags & ITEM_IS_POINT
                            ? thin_points(blocks, sheet->resolution)
                            : merge_slices(blocks, sheet->resolution);
        sheet->block_count += blocks->count;
        /* Giving back the room keeps rows that were busy in turn from adding up. */
        if (blocks->capacity > MAX(4 * blocks->count, SPARE_BLOCKS / sheet->rows.count)) {
            blocks->capacity = 2 * blocks->count;
            blocks->items = reallocate(blocks->items, blocks->capacity, sizeof *blocks->items);
        }
    }
}

static void make_room_for_more(struct sheet *sheet)
{
    const size_t aim = MAX(sheet->most_blocks / 4 * 3, FEWEST_IN_ROW * sheet->used.count);

    merge_all(sheet);
    while (sheet->block_count > aim && sheet->resolution < UINT64_C(1) << 62) {
        sheet->resolution = MAX(sheet->resolution * 2, FINEST_RESOLUTION);
        merge_all(sheet);
    }
    sheet->most_blocks = MAX(sheet->most_blocks, sheet->block_count / 3 * 4 + FEWEST_IN_ROW);
}

void sheet_append(struct sheet *sheet, uint32_t row, struct timeline_block block)
{
    while (sheet->rows.count <= row)
        VECTOR_ADD(&sheet->rows);

    timeline_blocks *blocks = &sheet->rows.items[row];

    if (!blocks->count)
        *VECTOR_ADD(&sheet->used) = row;
    sheet->moves += blocks->count == blocks->capacity;
    *VECTOR_ADD(blocks) = block;
    if (++sheet->block_count > sheet->most_blocks)
        make_room_for_more(sheet);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool sheet_finish(struct sheet *sheet)
{
    if (sheet->used.count)
        qsort(sheet->used.items, sheet->used.count, sizeof *sheet->used.items, compare_numbers);
    merge_all(sheet);
    VECTOR_FOR_EACH(row, &sheet->used)
        VECTOR_FOR_EACH(block, &sheet->rows.items[*row])
            if (block->count > 1)
                return true;
    return false;
}

void sheet_reset(struct sheet *sheet, uint64_t resolution, size_t most_blocks)
{
    VECTOR_FOR_EACH(row, &sheet->used) {
        if (sheet->rows.items[*row].capacity > SPARE_BLOCKS / sheet->rows.count)
            VECTOR_FREE(&sheet->rows.items[*row]);
        sheet->rows.items[*row].count = 0;
    }
    sheet->used.count = sheet->block_count = 0;
    sheet->moves++;
    sheet->resolution = resolution;
    sheet->most_blocks = most_blocks;
}

void sheet_free(struct sheet *sheet)
{
    VECTOR_FOR_EACH(blocks, &sheet->rows)
        VECTOR_FREE(blocks);
    VECTOR_FREE(&sheet->rows);
    VECTOR_FREE(&sheet->used);
}
