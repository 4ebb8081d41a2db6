#include "analysis/timeline/index_builder.h"

#include "analysis/calls.h"
#include "analysis/timeline/packing.h"
#include "analysis/timeline/replay.h"
#include "ctf/reader/seek.h"

#include <sys/param.h>
#include <time.h>

enum {
    FEWEST_SEGMENT_EVENTS = 1 << 16,
    MOST_SEGMENT_EVENTS = 1 << 18,
    /* A block takes about 10 bytes and an event 14 or more, which keeps an index under a tenth. */
    EVENTS_FOR_BLOCK = 32,
    FEWEST_TILE_BLOCKS = 2048,
    MOST_TILE_BLOCKS = 300000,
    MOST_TILE_STEPS = 400,
    MOST_HEAP_POINTS = 1 << 14, /* of a segment */
    MOST_EXACT_ITEMS = 1 << 20,
    MOST_INDEXED_ROWS = 300000,
    MOST_INDEXED_DEPTH = 2048,
    MOST_INDEXED_LOSSES = 50000,
    CACHED_LEVELS = 256,
};

typedef VECTOR(struct timeline_item) timeline_items;

struct tile_level {
    VECTOR(struct index_tile) tiles;
    struct index_tile open;
    timeline_items exact; /* of the open tile */
    uint64_t steps;       /* with which the next summary starts, learnt from the last */
};

/* The block of the segment's summary that has the latest call of some level. */
struct open_block {
    const struct traced_thread *thread;
    struct timeline_block *block;
    uint64_t moves; /* the sheet's, when that pointer was taken */
    uint32_t level;
};

struct index_builder {
    struct observer observer;
    struct analysis *analysis;
    struct timeline_outline outline;
    struct tile_level levels[MOST_TILE_LEVELS];
    /*
     * The segment's summary starts with the resolution for the shortest segment so far, since its
     * own length is not known yet, and a summary can't be made finer afterwards.
     */
    struct sheet segment;
    uint64_t shortest, first_resolution;
    struct open_block open_blocks[CACHED_LEVELS];
    /* A replay can't know the sizes of older blocks, so these are stored, as finely as fits. */
    struct sheet heaps;
    struct map switched; /* the threads that have changed stacks in the segment: see replay.h */
    uint64_t segment_events, event_count, exact_count;
    bool has_ended;

    struct sheet sheet;
    struct buffer packed;
    stream_marks marks;
    int descriptor, failure;
    uint64_t size;
};

static struct index_part write_part(struct index_builder *builder, const void *bytes, size_t size)
{
    const struct index_part part = {size ? roundup(builder->size, 8) : 0, size};

    for (size_t done = 0; done < size && !builder->failure;) {
        const ssize_t count = pwrite(builder->descriptor, (const char *)bytes + done, size - done,
                                     (off_t)(part.offset + done));

        builder->failure = count < 0 ? errno : 0;
        done += count;
    }
    builder->size = MAX(builder->size, part.offset + size);
    return part;
}

#define WRITE_VECTOR(builder, vector) \
    write_part(builder, (vector)->items, (vector)->count * sizeof *(vector)->items)

static struct index_part write_sheet(struct index_builder *builder, const struct sheet *sheet,
                                     int64_t base)
{
    builder->packed.size = 0;
    sheet_pack(sheet, base, &builder->packed);
    return write_part(builder, builder->packed.data, builder->packed.size);
}

static __attribute__((noinline)) void add_exact(struct index_builder *builder,
                                                struct timeline_item item)
{
    struct tile_level *level = builder->levels;

    /* The last level's tile is open from before the first event to the end. */
    while (level < builder->levels + MOST_TILE_LEVELS - 1 && item.begin <= level->open.begin)
        level++;
    if (level->exact.count == MOST_EXACT_ITEMS) {
        builder->outline.left_out++;
        return;
    }
    *VECTOR_ADD(&level->exact) = item;
    builder->exact_count++;
}

static inline void add_slice(struct index_builder *builder, struct timeline_item item,
                             bool is_replayed)
{
    if (item.row == NO_ROW)
        return;
    if (is_replayed && item.begin > builder->levels->open.begin)
        sheet_add_item(&builder->segment, item);
    else
        add_exact(builder, item);
}

static __attribute__((noinline)) void
add_call_slowly(struct index_builder *builder, const struct traced_thread *thread, uint32_t level,
                const struct activity *function, int64_t begin, int64_t end)
{
    const uint32_t row = outline_row(&builder->outline, TRACK_FUNCTIONS, thread, level);
    const bool is_replayed = !map_get(&builder->switched, thread->tid);
    const struct sheet *sheet = &builder->segment;

    add_slice(builder, (struct timeline_item){begin, .end = end, row, function->index, 0},
              is_replayed);
    if (is_replayed && row < sheet->rows.count && sheet->rows.items[row].count) {
        const timeline_blocks *blocks = &sheet->rows.items[row];

        builder->open_blocks[level % CACHED_LEVELS] =
            (struct open_block){thread, &blocks->items[blocks->count - 1], sheet->moves, level};
    }
}

/* This is most of the time that an index takes: a short call joins the last block of its row. */
static void on_call(void *context, const struct traced_thread *thread, uint32_t level,
                    const struct activity *function, int64_t begin, int64_t end)
{
    struct index_builder *builder = context;
    const struct open_block *open = &builder->open_blocks[level % CACHED_LEVELS];
    struct timeline_block *block = open->block;
    const uint64_t length = end - begin;

    if (open->thread != thread || open->level != level || open->moves != builder->segment.moves ||
        (uint64_t)end - block->begin >= builder->segment.resolution || begin < block->end) {
        add_call_slowly(builder, thread, level, function, begin, end);
        return;
    }
    block->end = end;
    block->count++;
    block->busy += length;
    if (length > block->longest) {
        block->longest = length;
        block->name = function->index;
    }
}

static void on_slice(void *context, const struct slice *slice)
{
    struct index_builder *builder = context;

    add_slice(builder, outline_slice(&builder->outline, slice),
              !builder->has_ended && !(slice->track == TRACK_FUNCTIONS &&
                                       map_get(&builder->switched, slice->thread->tid)));
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct index_builder *builder = context;
    const struct timeline_item item =
        outline_event(&builder->outline, builder->analysis->now, thread, info, event);

    sheet_add_item(&builder->segment, item);
    if (info->handle == on_stack_switch && !map_get(&builder->switched, thread->tid)) {
        map_set(&builder->switched, thread->tid, true);
        memset(builder->open_blocks, 0, sizeof builder->open_blocks);
    }
    if (info->handle)
        builder->levels->open.has_definitions |= replay_needs_event(info);
}

static void on_lock_wait(void *context, const struct lock_stretch *wait)
{
    struct index_builder *builder = context;

    add_slice(builder, outline_wait(&builder->outline, builder->analysis, wait), false);
}

static void on_heap(void *context, const struct process_heap *heap, int64_t time)
{
    struct index_builder *builder = context;

    sheet_add_item(&builder->heaps, outline_heap(&builder->outline, heap, time));
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    outline_add_loss(&((struct index_builder *)context)->outline, begin, end);
}

static void add_items(struct sheet *sheet, const timeline_items *items)
{
    for (size_t i = 0; i < items->count; i++)
        sheet_add(sheet, items->items[i].row, block_of_item(&items->items[i]));
}

static void add_heaps(struct sheet *sheet, const struct sheet *heaps)
{
    VECTOR_FOR_EACH(row, &heaps->used)
        VECTOR_FOR_EACH(point, &heaps->rows.items[*row])
            sheet_add(sheet, *row, *point);
}

/* They are read back one at a time, so that memory does not hold eight for each level. */
static void add_summary(struct index_builder *builder, const struct index_tile *tile)
{
    const size_t size = tile->summary.size;
    uint8_t *bytes = (builder->packed.size = 0, (uint8_t *)buffer_reserve(&builder->packed, size));
    struct unpacker unpacker = {bytes, bytes + size, .base = tile->begin};

    if (pread(builder->descriptor, bytes, size, (off_t)tile->summary.offset) != (ssize_t)size) {
        builder->failure = builder->failure ?: EIO;
        return;
    }
    while (unpack_row(&unpacker))
        for (struct timeline_block block; unpack_block(&unpacker, &block);)
            sheet_add(&builder->sheet, unpacker.row, block);
}

/* Each level has half of the room of the one below, so that all have twice that of the first. */
static size_t room_of_tile(uint64_t event_count, size_t level)
{
    return MIN(MAX(event_count / EVENTS_FOR_BLOCK >> level, FEWEST_TILE_BLOCKS), MOST_TILE_BLOCKS);
}

static void summarise(struct index_builder *builder, size_t number)
{
    struct tile_level *level = &builder->levels[number];
    struct index_tile *tile = &level->open;
    struct sheet *sheet = number ? &builder->sheet : &builder->segment;
    const uint64_t length = (uint64_t)tile->end - tile->begin;
    const size_t room = room_of_tile(tile->event_count, number);
    const uint64_t resolution = MAX(length / level->steps, number ? 0 : builder->first_resolution);
    uint64_t coarsest = 0;

    if (number)
        sheet_reset(sheet, resolution, room);
    sheet->resolution = MAX(sheet->resolution, resolution);
    for (size_t child = level->tiles.count * TILE_CHILDREN; number && child < level[-1].tiles.count;
         child++) {
        add_summary(builder, &level[-1].tiles.items[child]);
        coarsest = MAX(coarsest, level[-1].tiles.items[child].resolution);
    }
    add_items(sheet, &level->exact);
    add_heaps(sheet, &builder->heaps);
    tile->resolution = sheet_finish(sheet) ? MAX(sheet->resolution, coarsest) : 0;
    tile->summary = write_sheet(builder, sheet, tile->begin);
    if (sheet->resolution > resolution)
        level->steps = MIN(MAX(length / sheet->resolution, 1), MOST_TILE_STEPS);
    else if (sheet->block_count < room / 3 * 2)
        level->steps = MIN(level->steps + level->steps / 4 + 1, MOST_TILE_STEPS);
}

static void close_tile(struct index_builder *builder, size_t number, int64_t end)
{
    struct tile_level *level = &builder->levels[number];
    struct index_tile *tile = &level->open;

    tile->end = end;
    sheet_reset(&builder->sheet, 0, SIZE_MAX);
    add_items(&builder->sheet, &level->exact);
    add_heaps(&builder->sheet, &builder->heaps);
    sheet_finish(&builder->sheet);
    tile->exact = write_sheet(builder, &builder->sheet, tile->begin);
    summarise(builder, number);
    if (number + 1 < MOST_TILE_LEVELS)
        level[1].open.event_count += tile->event_count;
    *VECTOR_ADD(&level->tiles) = *tile;
    *tile = (struct index_tile){.begin = end};
    VECTOR_FREE(&level->exact);
    sheet_reset(&builder->heaps, 0, MOST_HEAP_POINTS);
}

static void begin_segment(struct index_builder *builder, struct index_tile *segment)
{
    const struct analysis *analysis = builder->analysis;
    VECTOR(struct index_runner) cpus = {0};

    builder->first_resolution = builder->shortest / builder->levels->steps;
    sheet_reset(&builder->segment, builder->first_resolution,
                room_of_tile(builder->segment_events, 0));
    map_free(&builder->switched);
    builder->exact_count = 0;
    reader_mark(analysis->reader, &builder->marks);
    segment->gaps = WRITE_VECTOR(builder, &analysis->gaps);
    VECTOR_FOR_EACH(cpu, &analysis->cpus) {
        struct index_runner *runner = VECTOR_ADD(&cpus);

        if (cpu->thread)
            *runner = (struct index_runner){cpu->thread->origin, cpu->thread->own_tid};
    }
    segment->cpus = WRITE_VECTOR(builder, &cpus);
    VECTOR_FREE(&cpus);
}

/* A stream that gave the segment no event need not be opened to read that again. */
static void keep_marks_in_use(struct index_builder *builder, struct index_tile *segment)
{
    size_t kept = 0;

    VECTOR_FOR_EACH(mark, &builder->marks)
        if (mark->time <= builder->analysis->now)
            builder->marks.items[kept++] = *mark;
    builder->marks.count = kept;
    segment->marks = WRITE_VECTOR(builder, &builder->marks);
}

static uint64_t cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

uint64_t index_builder_read(struct index_builder *builder)
{
    struct analysis *analysis = builder->analysis;
    struct index_tile *segment = &builder->levels->open;

    begin_segment(builder, segment);
    segment->cost = cpu_time();
    segment->event_count = analysis_read(analysis, builder->segment_events);
    segment->cost = cpu_time() - segment->cost;
    builder->event_count += segment->event_count;
    keep_marks_in_use(builder, segment);
    builder->has_ended = !analysis->next_event || builder->failure;
    if (builder->has_ended)
        return 0;

    const uint64_t length = (uint64_t)analysis->now - segment->begin;
    builder->shortest = MIN(builder->shortest ?: length, length);
    close_tile(builder, 0, analysis->now);
    /* With many threads, each boundary costs a block for each of their rows, and more. */
    builder->segment_events =
        MIN(MAX(EVENTS_FOR_BLOCK * (builder->exact_count + builder->segment.used.count),
                FEWEST_SEGMENT_EVENTS),
            MOST_SEGMENT_EVENTS);
    for (size_t level = 1; level < MOST_TILE_LEVELS - 1 &&
                           builder->levels[level - 1].tiles.count % TILE_CHILDREN == 0;
         level++)
        close_tile(builder, level, analysis->now);
    return builder->event_count;
}

struct index_builder *index_builder_new(struct analysis *analysis, int descriptor)
{
    struct index_builder *builder = NEW(struct index_builder);

    builder->observer = (struct observer){builder,
                                          on_event,
                                          on_slice,
                                          on_loss,
                                          .on_call = on_call,
                                          .on_heap = on_heap,
                                          .on_lock_wait = on_lock_wait};
    builder->outline = (struct timeline_outline){MOST_INDEXED_ROWS, MOST_INDEXED_LOSSES,
                                                 .most_depth = MOST_INDEXED_DEPTH};
    builder->analysis = analysis;
    builder->heaps.most_blocks = MOST_HEAP_POINTS;
    builder->descriptor = descriptor;
    builder->size = sizeof(struct index_header);
    builder->segment_events = FEWEST_SEGMENT_EVENTS;
    analysis->observer = &builder->observer;
    analysis_read(analysis, 0);
    for (size_t level = 0; level < MOST_TILE_LEVELS; level++) {
        builder->levels[level].open.begin = analysis->start - (analysis->start > INT64_MIN);
        builder->levels[level].steps = MOST_TILE_STEPS;
    }
    return builder;
}

const struct timeline_outline *index_builder_outline(const struct index_builder *builder)
{
    return &builder->outline;
}

static uint32_t add_text(struct buffer *texts, const char *text)
{
    const size_t offset = texts->size;

    if (!text)
        return 0;
    buffer_append(texts, text, strlen(text) + 1);
    return offset;
}

static void write_names(struct index_builder *builder, struct index_header *header)
{
    const struct analysis *analysis = builder->analysis;
    VECTOR(struct index_name) names = {0};
    VECTOR(struct index_thread) threads = {0};
    VECTOR(struct index_module) modules = {0};
    AUTO_BUFFER struct buffer texts = {0};

    add_text(&texts, "");
    VECTOR_FOR_EACH(activity, &analysis->activities.all)
        *VECTOR_ADD(&names) = (struct index_name){add_text(&texts, (*activity)->name),
                                                  add_text(&texts, (*activity)->source)};
    VECTOR_FOR_EACH(each, &analysis->threads) {
        struct index_thread *thread = VECTOR_ADD(&threads);

        thread->origin = (*each)->origin;
        thread->tid = (*each)->tid;
        thread->own_tid = (*each)->own_tid;
        memcpy(thread->name, (*each)->name, sizeof thread->name);
    }
    VECTOR_FOR_EACH(each, &analysis->activities.modules.all) {
        const struct module *module = *each;

        if (module->was_looked_up)
            *VECTOR_ADD(&modules) = (struct index_module){
                module->index, module->table.symbols.count, module->table.lines.count};
    }
    header->names = WRITE_VECTOR(builder, &names);
    header->texts = write_part(builder, texts.data, texts.size);
    header->threads = WRITE_VECTOR(builder, &threads);
    header->modules = WRITE_VECTOR(builder, &modules);
    VECTOR_FREE(&names);
    VECTOR_FREE(&threads);
    VECTOR_FREE(&modules);
}

int index_builder_close(struct index_builder *builder, uint64_t fingerprint, const char *path,
                        const char *overview)
{
    const struct analysis *analysis = builder->analysis;
    struct index_header header = {INDEX_MAGIC, fingerprint, analysis->start, analysis->end,
                                  .event_count = builder->event_count};
    const struct tile_level *level;

    do {
        level = &builder->levels[header.level_count];
        close_tile(builder, header.level_count, analysis->end);
        header.levels[header.level_count++] = WRITE_VECTOR(builder, &level->tiles);
    } while (level->tiles.count > 1 && header.level_count < MOST_TILE_LEVELS);
    header.rows = WRITE_VECTOR(builder, &builder->outline.rows);
    write_names(builder, &header);
    header.overview = write_part(builder, overview, strlen(overview));
    header.path = write_part(builder, path, strlen(path));
    builder->size = 0;
    write_part(builder, &header, sizeof header);
    return builder->failure;
}

void index_builder_free(struct index_builder *builder)
{
    for (size_t level = 0; level < MOST_TILE_LEVELS; level++) {
        VECTOR_FREE(&builder->levels[level].tiles);
        VECTOR_FREE(&builder->levels[level].exact);
    }
    outline_free(&builder->outline);
    sheet_free(&builder->segment);
    sheet_free(&builder->heaps);
    VECTOR_FREE(&builder->marks);
    map_free(&builder->switched);
    sheet_free(&builder->sheet);
    buffer_free(&builder->packed);
    free(builder);
}
