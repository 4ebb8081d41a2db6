#include "analysis/timeline/index_builder.h"

#include "analysis/calls.h"
#include "analysis/timeline/replay.h"
#include "analysis/timeline/tiles.h"
#include "ctf/reader/seek.h"

#include <sys/param.h>
#include <time.h>

enum {
    FEWEST_SEGMENT_EVENTS = 1 << 16,
    MOST_SEGMENT_EVENTS = 1 << 18,
    MOST_INDEXED_ROWS = 300000,
    MOST_INDEXED_DEPTH = 2048,
    MOST_INDEXED_LOSSES = 50000,
    CACHED_LEVELS = 256,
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
    struct tile_writer tiles;
    struct open_block open_blocks[CACHED_LEVELS];
    struct map switched; /* the threads that have changed stacks in the segment: see replay.h */
    uint64_t segment_events, event_count, exact_count;
    bool has_ended;
    stream_marks marks;
};

static inline void add_slice(struct index_builder *builder, struct timeline_item item,
                             bool is_replayed)
{
    if (item.row == NO_ROW)
        return;
    if (is_replayed && item.begin > builder->tiles.levels->open.begin)
        sheet_add_item(&builder->tiles.segment, item);
    else if (tiles_add_exact(&builder->tiles, item))
        builder->exact_count++;
    else
        builder->outline.left_out++;
}

static __attribute__((noinline)) void
add_call_slowly(struct index_builder *builder, const struct traced_thread *thread, uint32_t level,
                const struct activity *function, int64_t begin, int64_t end)
{
    const uint32_t row = outline_row(&builder->outline, TRACK_FUNCTIONS, thread, level);
    const bool is_replayed = !map_get(&builder->switched, thread->tid);
    const struct sheet *sheet = &builder->tiles.segment;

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

    if (open->thread != thread || open->level != level ||
        open->moves != builder->tiles.segment.moves ||
        (uint64_t)end - block->begin >= builder->tiles.segment.resolution || begin < block->end) {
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

    sheet_add_item(&builder->tiles.segment, item);
    if (info->handle == on_stack_switch && !map_get(&builder->switched, thread->tid)) {
        map_set(&builder->switched, thread->tid, true);
        memset(builder->open_blocks, 0, sizeof builder->open_blocks);
    }
    if (info->handle)
        builder->tiles.levels->open.has_definitions |= replay_needs_event(info);
}

static void on_lock_wait(void *context, const struct lock_stretch *wait)
{
    struct index_builder *builder = context;

    add_slice(builder, outline_wait(&builder->outline, builder->analysis, wait), false);
}

static void on_heap(void *context, const struct process_heap *heap, int64_t time)
{
    struct index_builder *builder = context;

    sheet_add_item(&builder->tiles.heaps, outline_heap(&builder->outline, heap, time));
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    outline_add_loss(&((struct index_builder *)context)->outline, begin, end);
}

static void begin_segment(struct index_builder *builder, struct index_tile *segment)
{
    const struct analysis *analysis = builder->analysis;
    VECTOR(struct index_runner) cpus = {0};

    tiles_open_segment(&builder->tiles, builder->segment_events);
    map_free(&builder->switched);
    builder->exact_count = 0;
    reader_mark(analysis->reader, &builder->marks);
    segment->gaps = WRITE_VECTOR(&builder->tiles, &analysis->gaps);
    VECTOR_FOR_EACH(cpu, &analysis->cpus) {
        struct index_runner *runner = VECTOR_ADD(&cpus);

        if (cpu->thread)
            *runner = (struct index_runner){cpu->thread->origin, cpu->thread->own_tid};
    }
    segment->cpus = WRITE_VECTOR(&builder->tiles, &cpus);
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
    segment->marks = WRITE_VECTOR(&builder->tiles, &builder->marks);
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
    struct index_tile *segment = &builder->tiles.levels->open;

    begin_segment(builder, segment);
    segment->cost = cpu_time();
    segment->event_count = analysis_read(analysis, builder->segment_events);
    segment->cost = cpu_time() - segment->cost;
    builder->event_count += segment->event_count;
    keep_marks_in_use(builder, segment);
    builder->has_ended = !analysis->next_event || builder->tiles.failure;
    if (builder->has_ended)
        return 0;

    tiles_close_segment(&builder->tiles, analysis->now);
    /* With many threads, each boundary costs a block for each of their rows, and more. */
    builder->segment_events =
        MIN(MAX(EVENTS_FOR_BLOCK * (builder->exact_count + builder->tiles.segment.used.count),
                FEWEST_SEGMENT_EVENTS),
            MOST_SEGMENT_EVENTS);
    return builder->event_count;
}

struct index_builder *index_builder_new(struct analysis *analysis, int descriptor)
{
    struct index_builder *builder = NEW(struct index_builder);

    builder->observer = (struct observer){
        .context = builder,
        .on_event = on_event,
        .on_slice = on_slice,
        .on_loss = on_loss,
        .on_call = on_call,
        .on_heap = on_heap,
        .on_lock_wait = on_lock_wait,
    };
    builder->outline = (struct timeline_outline){MOST_INDEXED_ROWS, MOST_INDEXED_LOSSES,
                                                 .most_depth = MOST_INDEXED_DEPTH};
    builder->analysis = analysis;
    builder->segment_events = FEWEST_SEGMENT_EVENTS;
    analysis->observer = &builder->observer;
    analysis_read(analysis, 0);
    tiles_start(&builder->tiles, descriptor, analysis->start);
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
    header->names = WRITE_VECTOR(&builder->tiles, &names);
    header->texts = tiles_write(&builder->tiles, texts.data, texts.size);
    header->threads = WRITE_VECTOR(&builder->tiles, &threads);
    header->modules = WRITE_VECTOR(&builder->tiles, &modules);
    VECTOR_FREE(&names);
    VECTOR_FREE(&threads);
    VECTOR_FREE(&modules);
}

int index_builder_close(struct index_builder *builder, uint64_t fingerprint, const char *path,
                        const char *overview)
{
    const struct analysis *analysis = builder->analysis;
    struct index_header header = {INDEX_MAGIC, fingerprint, .start = analysis->start,
                                  .end = analysis->end, .event_count = builder->event_count};

    tiles_finish(&builder->tiles, &header);
    header.rows = WRITE_VECTOR(&builder->tiles, &builder->outline.rows);
    write_names(builder, &header);
    header.overview = tiles_write(&builder->tiles, overview, strlen(overview));
    header.path = tiles_write(&builder->tiles, path, strlen(path));
    header.checksum = index_checksum(builder->tiles.descriptor);
    builder->tiles.size = 0;
    tiles_write(&builder->tiles, &header, sizeof header);
    return builder->tiles.failure;
}

void index_builder_free(struct index_builder *builder)
{
    tiles_free(&builder->tiles);
    outline_free(&builder->outline);
    VECTOR_FREE(&builder->marks);
    map_free(&builder->switched);
    free(builder);
}
