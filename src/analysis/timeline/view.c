#include "analysis/timeline/view.h"

#include "analysis/calls.h"
#include "analysis/observer.h"
#include "analysis/threads.h"
#include "analysis/timeline/packing.h"
#include "analysis/timeline/replay.h"
#include "base/sorted.h"

#include <sys/param.h>

enum {
    /* A view may replay so many events, or more if they are of a kind that is quick to read. */
    REPLAYED_EVENTS = 8 << 16,
    REPLAY_NANOSECONDS = 40000000,
    MOST_OPENED_TILES = 48, /* of each level */
    MOST_VIEW_BLOCKS = 100000,
    SPAN_LEVEL_BITS = 64,
    ALL_TRACKS = UINT16_MAX,
};

/* A call or a span that began before the segment, and holds its row until it ends. */
struct held_level {
    int64_t end;
    uint32_t level;
};

typedef VECTOR(struct held_level) held_levels;

/* Each list has the last to end first. */
struct thread_prelude {
    held_levels calls, spans;
    bool has_switched_stacks;
};

struct view_painter {
    struct trace_index *index;
    struct analysis *analysis;
    const struct view_request *request;
    struct sheet *sheet;
    struct map wanted_threads; /* by key */
    struct map points_before;  /* from a counter's row to its last point before the stretch */

    int64_t segment_begin;
    struct map preludes; /* by `tid` */
    const struct traced_thread *last_thread;
    struct thread_prelude *last_prelude; /* NULL if that thread is not wanted */
};

typedef VECTOR(size_t) tile_numbers;

static struct unpacker unpacker_of(const struct view_painter *painter,
                                   const struct index_tile *tile, struct index_part part)
{
    const uint8_t *bytes = painter->index->bytes + part.offset;

    return (struct unpacker){bytes, bytes + part.size, .base = tile->begin};
}

static bool is_wanted(const struct view_painter *painter, uint32_t row)
{
    return row < painter->index->outline.rows.count && painter->request->is_wanted[row];
}

static void keep_if_latest(struct view_painter *painter, uint32_t row,
                           const struct timeline_block *point)
{
    struct timeline_block *kept = map_get_pointer(&painter->points_before, row);

    if (!kept)
        map_set_pointer(&painter->points_before, row, copy_bytes(point, sizeof *point));
    else if (point->begin >= kept->begin)
        *kept = *point;
}

static inline void draw(struct view_painter *painter, uint32_t row, struct timeline_block block)
{
    if (block.end >= painter->request->begin && block.begin <= painter->request->end)
        sheet_add(painter->sheet, row, block);
    else if (block.flags & ITEM_IS_POINT && block.begin < painter->request->begin)
        keep_if_latest(painter, row, &block);
}

/* `tracks` has a bit for each track whose rows are to be drawn. */
static void draw_part(struct view_painter *painter, const struct index_tile *tile,
                      struct index_part part, uint32_t tracks)
{
    struct unpacker unpacker = unpacker_of(painter, tile, part);

    while (unpack_row(&unpacker)) {
        if (!is_wanted(painter, unpacker.row) ||
            !(tracks >> painter->index->outline.rows.items[unpacker.row].track & 1))
            continue;
        for (struct timeline_block block;
             unpack_block(&unpacker, &block) && block.begin <= painter->request->end;)
            draw(painter, unpacker.row, block);
    }
}

static struct thread_prelude *look_up_prelude(struct view_painter *painter,
                                              const struct traced_thread *thread)
{
    struct thread_prelude *prelude = map_get_pointer(&painter->preludes, thread->tid);

    if (!prelude && map_get(&painter->wanted_threads, thread_key(thread->origin, thread->own_tid)))
        map_set_pointer(&painter->preludes, thread->tid, prelude = NEW(struct thread_prelude));
    painter->last_thread = thread;
    return painter->last_prelude = prelude;
}

static inline struct thread_prelude *prelude_of(struct view_painter *painter,
                                                const struct traced_thread *thread)
{
    return thread == painter->last_thread ? painter->last_prelude
                                          : look_up_prelude(painter, thread);
}

/* Tells the analysis of a slice that is under way as the segment begins. */
static void take_over(struct view_painter *painter, const struct timeline_row *row,
                      const struct timeline_block *block)
{
    struct analysis *analysis = painter->analysis;
    struct traced_thread *thread = thread_in(analysis, row->origin, row->own_tid);
    struct thread_prelude *prelude = thread ? prelude_of(painter, thread) : NULL;

    if (!prelude)
        return;
    if (row->track == TRACK_FUNCTIONS) {
        *VECTOR_ADD(&prelude->calls) = (struct held_level){block->end, row->level};
    } else if (row->track == TRACK_SPANS && row->level < SPAN_LEVEL_BITS) {
        *VECTOR_ADD(&prelude->spans) = (struct held_level){block->end, row->level};
        thread->span_levels |= UINT64_C(1) << row->level;
    } else if (row->track == TRACK_SYSCALLS) {
        thread->syscall = activity_named(&analysis->activities, ACTIVITY_SYSCALL,
                                         index_name(painter->index, analysis, block->name).name);
        thread->syscall_begin = block->begin;
        /* It has no entry, which would be copied if it were among the slowest. */
        thread->syscall->slow_from = UINT64_MAX;
    } else if (row->track == TRACK_STATE) {
        thread->state = block->flags >> ITEM_STATE_SHIFT;
        thread->state_since = block->begin;
    }
}

static void take_over_from(struct view_painter *painter, const struct index_tile *tile)
{
    struct unpacker unpacker = unpacker_of(painter, tile, tile->exact);
    const int64_t time = painter->segment_begin;

    while (unpack_row(&unpacker) && unpacker.row < painter->index->outline.rows.count) {
        const struct timeline_row *row = &painter->index->outline.rows.items[unpacker.row];

        if (row->track == TRACK_CPU ||
            !map_get(&painter->wanted_threads, thread_key(row->origin, row->own_tid)))
            continue;
        for (struct timeline_block block; unpack_block(&unpacker, &block) && block.begin <= time;)
            if (block.end > time)
                take_over(painter, row, &block);
    }
}

static int compare_held(const void *left, const void *right)
{
    const struct held_level *a = left, *b = right;

    return COMPARE(b->end, a->end) ?: COMPARE(a->level, b->level);
}

static void sort_held(held_levels *levels)
{
    if (levels->count)
        qsort(levels->items, levels->count, sizeof *levels->items, compare_held);
}

#define FOR_EACH_VALUE(type, name, map)                \
    for (size_t at_ = 0; at_ < (map)->capacity; at_++) \
        for (type *name = (void *)(uintptr_t)(map)->entries[at_].value; name; name = NULL)

static void free_preludes(struct view_painter *painter)
{
    FOR_EACH_VALUE(struct thread_prelude, prelude, &painter->preludes)
    {
        VECTOR_FREE(&prelude->calls);
        VECTOR_FREE(&prelude->spans);
        free(prelude);
    }
    map_free(&painter->preludes);
    painter->last_thread = NULL;
}

static inline void draw_item(struct view_painter *painter, struct timeline_item item)
{
    item.name += painter->index->names.count;
    if (is_wanted(painter, item.row))
        draw(painter, item.row, block_of_item(&item));
}

/* How many levels lie between a replayed call and the top, beyond those that the replay has seen.
 */
static inline uint32_t levels_above(struct thread_prelude *prelude, struct timeline_item item)
{
    held_levels *calls = &prelude->calls;
    /* An empty call at the very end of another came after it, unless both were cut off there. */
    const bool is_after_ties = item.begin == item.end && !(item.flags & ITEM_IS_UNFINISHED);

    while (calls->count && calls->items[calls->count - 1].end < item.end + is_after_ties)
        calls->count--;
    return calls->count ? calls->items[calls->count - 1].level + 1 : 0;
}

static void draw_call(struct view_painter *painter, const struct traced_thread *thread,
                      uint32_t level, struct timeline_item item)
{
    struct thread_prelude *prelude = prelude_of(painter, thread);

    if (!prelude || prelude->has_switched_stacks || item.begin <= painter->segment_begin ||
        item.end < painter->request->begin || item.begin > painter->request->end)
        return;
    level += levels_above(prelude, item);
    item.row = outline_row(&painter->index->outline, TRACK_FUNCTIONS, thread, level);
    draw_item(painter, item);
}

static void on_call(void *context, const struct traced_thread *thread, uint32_t level,
                    const struct activity *function, int64_t begin, int64_t end)
{
    draw_call(context, thread, level,
              (struct timeline_item){begin, .end = end, .name = function->index});
}

static void on_slice(void *context, const struct slice *slice)
{
    struct view_painter *painter = context;
    const struct timeline_item item = outline_slice(&painter->index->outline, slice);

    if (slice->track == TRACK_FUNCTIONS)
        draw_call(painter, slice->thread, slice->level, item);
    else if (slice->begin > painter->segment_begin)
        draw_item(painter, item);
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct view_painter *painter = context;
    struct thread_prelude *prelude = prelude_of(painter, thread);
    const int64_t now = painter->analysis->now;

    if (prelude || info->counter)
        draw_item(painter, outline_event(&painter->index->outline, now, thread, info, event));
    if (!prelude)
        return;
    prelude->has_switched_stacks |= info->handle == on_stack_switch;
    for (held_levels *spans = &prelude->spans;
         spans->count && spans->items[spans->count - 1].end <= now; spans->count--)
        ((struct traced_thread *)thread)->span_levels &=
            ~(UINT64_C(1) << spans->items[spans->count - 1].level);
}

static struct error *replay(struct view_painter *painter, size_t segment)
{
    const struct trace_index *index = painter->index;
    const struct observer observer = {painter, on_event, on_slice, ignore_gap, .on_call = on_call};

    TRY(replay_seek(index, painter->analysis, segment));
    painter->segment_begin = index->levels[0].items[segment].begin;
    for (size_t level = 1, tile = segment / TILE_CHILDREN;
         level < index->header->level_count && tile < index->levels[level].count;
         level++, tile /= TILE_CHILDREN)
        take_over_from(painter, &index->levels[level].items[tile]);
    FOR_EACH_VALUE(struct thread_prelude, prelude, &painter->preludes)
    {
        sort_held(&prelude->calls);
        sort_held(&prelude->spans);
    }

    struct error *error = replay_read(index, painter->analysis, segment, &observer);
    free_preludes(painter);
    return error;
}

static int compare_coarseness(const void *left, const void *right, void *context)
{
    const struct index_tile *tiles = context;

    return COMPARE(tiles[*(const size_t *)right].resolution,
                   tiles[*(const size_t *)left].resolution);
}

static int compare_sizes(const void *left, const void *right)
{
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

/* Draws the summaries of some tiles of one level, and leaves those that are worth opening. */
static void draw_or_open(struct view_painter *painter, size_t level, tile_numbers *numbers)
{
    const struct index_tile *tiles = painter->index->levels[level].items;
    const struct view_request *request = painter->request;
    uint64_t events = 0, cost = 0;
    size_t opened = 0;

    if (!numbers->count)
        return;
    qsort_r(numbers->items, numbers->count, sizeof(size_t), compare_coarseness, (void *)tiles);
    VECTOR_FOR_EACH(number, numbers) {
        const struct index_tile *tile = &tiles[*number];
        const bool has_room = level ? opened < MOST_OPENED_TILES
                                    : events + tile->event_count <= REPLAYED_EVENTS ||
                                          cost + tile->cost <= REPLAY_NANOSECONDS;

        if (tile->end < request->begin) {
            draw_part(painter, tile, tile->summary, 1 << TRACK_HEAP | 1 << TRACK_COUNTER);
        } else if (!has_room || tile->resolution <= request->resolution) {
            draw_part(painter, tile, tile->summary, ALL_TRACKS);
        } else {
            draw_part(painter, tile, tile->exact, ALL_TRACKS);
            events += tile->event_count;
            cost += tile->cost;
            numbers->items[opened++] = *number;
        }
    }
    numbers->count = opened;
    qsort(numbers->items, opened, sizeof(size_t), compare_sizes);
}

/* Those before the stretch are wanted too, for the values that counters had. */
static void list_children(const struct view_painter *painter, size_t level, tile_numbers *numbers)
{
    const __auto_type below = &painter->index->levels[level - 1];
    tile_numbers children = {0};

    VECTOR_FOR_EACH(number, numbers) {
        for (size_t child = *number * TILE_CHILDREN;
             child < MIN((*number + 1) * TILE_CHILDREN, below->count) &&
             below->items[child].begin <= painter->request->end;
             child++)
            *VECTOR_ADD(&children) = child;
    }
    VECTOR_FREE(numbers);
    *numbers = children;
}

struct error *index_view(struct trace_index *index, struct analysis *analysis,
                         const struct view_request *request, struct sheet *sheet)
{
    struct view_painter painter = {index, analysis, request, .sheet = sheet};
    tile_numbers numbers = {0};
    struct error *error = NULL;

    sheet_reset(sheet, request->resolution, MOST_VIEW_BLOCKS);
    VECTOR_FOR_EACH(row, &index->outline.rows)
        if (request->is_wanted[row - index->outline.rows.items] && row->track != TRACK_CPU)
            map_set(&painter.wanted_threads, thread_key(row->origin, row->own_tid), true);
    *VECTOR_ADD(&numbers) = 0;
    for (size_t level = index->header->level_count; level--;) {
        draw_or_open(&painter, level, &numbers);
        if (level)
            list_children(&painter, level, &numbers);
    }
    VECTOR_FOR_EACH(segment, &numbers)
        error = error ?: replay(&painter, *segment);
    for (size_t i = 0; i < painter.points_before.capacity; i++) {
        const struct map_entry *entry = &painter.points_before.entries[i];
        AUTO_FREE struct timeline_block *point = (void *)(uintptr_t)entry->value;

        if (point)
            sheet_add(sheet, entry->key, *point);
    }
    sheet_finish(sheet);
    VECTOR_FREE(&numbers);
    map_free(&painter.points_before);
    map_free(&painter.wanted_threads);
    return error;
}
