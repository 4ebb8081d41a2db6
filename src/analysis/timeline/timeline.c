#include "analysis/timeline/timeline.h"

#include <sys/param.h>

enum {
    MOST_BLOCKS = 80000,
    MOST_LOSS_BLOCKS = 1000,
};

static bool absorb(const struct timeline *timeline, struct timeline_block *block,
                   const struct timeline_block *next)
{
    if ((uint64_t)(next->end - block->begin) >= timeline->resolution)
        return false;
    block->end = next->end;
    block->count += next->count;
    block->busy += next->busy;
    if (next->longest > block->longest) {
        block->longest = next->longest;
        block->activity = next->activity;
    }
    return true;
}

static void coarsen(struct timeline *timeline)
{
    timeline->resolution = timeline->resolution * 2 ?: 64;
    timeline->block_count = 0;
    VECTOR_FOR_EACH(row, &timeline->rows) {
        struct timeline_block *last = row->blocks.items;

        for (size_t i = 1; i < row->blocks.count; i++)
            if (!absorb(timeline, last, &row->blocks.items[i]))
                *++last = row->blocks.items[i];
        /* Giving back the room keeps rows that were busy in turn from adding up. */
        row->blocks.capacity = row->blocks.count = last + 1 - row->blocks.items;
        row->blocks.items = reallocate(row->blocks.items, row->blocks.count, sizeof *last);
        timeline->block_count += row->blocks.count;
    }
}

static struct timeline_row *row_of(struct timeline *timeline, const struct slice *slice)
{
    const struct traced_thread *thread = slice->track == TRACK_CPU ? NULL : slice->thread;
    uint64_t key = map_pair(thread ? thread->tid : 0, slice->level << 4 | slice->track);
    uint64_t number = map_get(&timeline->rows_by_key, key);

    if (!number) {
        if (timeline->rows.count == MOST_TIMELINE_ROWS ||
            (thread && slice->level >= MOST_TIMELINE_DEPTH))
            return NULL;
        *VECTOR_ADD(&timeline->rows) =
            (struct timeline_row){slice->track, slice->level, .thread = thread};
        map_set(&timeline->rows_by_key, key, number = timeline->rows.count);
    }
    return &timeline->rows.items[number - 1];
}

void timeline_add(struct timeline *timeline, const struct slice *slice)
{
    struct timeline_row *row = row_of(timeline, slice);
    uint64_t duration = slice->end - slice->begin;
    struct timeline_block block = {slice->begin, slice->end,      1,
                                   duration,     slice->activity, duration};

    if (!row) {
        timeline->left_out++;
        return;
    }
    if (row->blocks.count && absorb(timeline, &row->blocks.items[row->blocks.count - 1], &block))
        return;
    *VECTOR_ADD(&row->blocks) = block;
    if (++timeline->block_count < MOST_BLOCKS)
        return;
    while (timeline->block_count > MOST_BLOCKS * 7 / 8 && timeline->resolution < UINT64_C(1) << 63)
        coarsen(timeline);
}

void timeline_add_loss(struct timeline *timeline, int64_t begin, int64_t end)
{
    size_t count = timeline->losses.blocks.count;
    struct timeline_block *last = count ? &timeline->losses.blocks.items[count - 1] : NULL;

    if (last && (begin <= last->end || count == MOST_LOSS_BLOCKS))
        last->end = MAX(last->end, end);
    else
        *VECTOR_ADD(&timeline->losses.blocks) = (struct timeline_block){.begin = begin, .end = end};
}

static uint64_t row_rank(const struct timeline_row *row)
{
    static const uint8_t track_ranks[] = {
        [TRACK_STATE] = 0,     [TRACK_EVENTS] = 1,   [TRACK_SPANS] = 2,
        [TRACK_FUNCTIONS] = 4, [TRACK_SYSCALLS] = 3,
    };

    if (!row->thread)
        return row->level;
    return map_pair(row->thread->has_own_events ? 1 : 2, row->thread->tid) << 20 |
           track_ranks[row->track] << 16 | row->level;
}

static int compare_rows(const void *left, const void *right)
{
    return (row_rank(left) > row_rank(right)) - (row_rank(left) < row_rank(right));
}

void timeline_sort(struct timeline *timeline)
{
    if (timeline->rows.count)
        qsort(timeline->rows.items, timeline->rows.count, sizeof(struct timeline_row),
              compare_rows);
}

void timeline_free(struct timeline *timeline)
{
    VECTOR_FOR_EACH(row, &timeline->rows)
        VECTOR_FREE(&row->blocks);
    VECTOR_FREE(&timeline->rows);
    VECTOR_FREE(&timeline->losses.blocks);
    map_free(&timeline->rows_by_key);
}
