/* Merges the streams in time order. */
#include "ctf/reader/catalog.h"
#include "ctf/reader/raw_run.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

struct reader {
    struct trace_catalog catalog;
    /* The streams that have an event, as a binary heap with the earliest first. */
    VECTOR(struct listed_stream *) heap;
    int64_t last_time;            /* the latest that may be given for now */
    struct stream_cursor *leader; /* the first stream's, if its event has been given */
    int64_t lead_end;             /* an event of the leader before this time is the next of all */
    bool has_started, has_finished;
};

static inline bool comes_before(const struct listed_stream *left, const struct listed_stream *right)
{
    int64_t left_time = left->cursor.event.time, right_time = right->cursor.event.time;

    return left_time != right_time ? left_time < right_time : left->rank < right->rank;
}

static inline void sift_down(struct reader *reader, size_t at)
{
    struct listed_stream **heap = reader->heap.items, *stream = heap[at];

    for (size_t child; (child = 2 * at + 1) < reader->heap.count; at = child) {
        if (child + 1 < reader->heap.count && comes_before(heap[child + 1], heap[child]))
            child++;
        if (!comes_before(heap[child], stream))
            break;
        heap[at] = heap[child];
    }
    heap[at] = stream;
}

static int64_t complete_until(const struct trace_catalog *catalog)
{
    const struct byte_source *source = catalog->setting.source;
    int64_t earliest = INT64_MAX;

    if (!source->counts_cycles)
        return source->complete_until;
    VECTOR_FOR_EACH(stream, &catalog->streams)
        earliest = MIN(earliest, stream_plan_time((*stream)->first_plan, source->complete_until));
    return earliest;
}

static bool build_heap(struct reader *reader)
{
    const struct cursor_setting *setting = &reader->catalog.setting;

    reader->heap.count = 0;
    VECTOR_FOR_EACH(listed, &reader->catalog.streams) {
        struct listed_stream *stream = *listed;

        if (!stream->has_event)
            stream->has_event = cursor_advance_slowly(&stream->cursor) == CURSOR_READY;
        if (setting->error)
            return false;
        if (stream->has_event)
            *VECTOR_ADD(&reader->heap) = stream;
    }
    for (size_t at = reader->heap.count / 2; at--;)
        sift_down(reader, at);
    reader->last_time = setting->options.end;
    if (!setting->source->has_ended)
        reader->last_time = MIN(reader->last_time, complete_until(&reader->catalog));
    return true;
}

/* Called when nothing can be given. False if that will stay so. */
static __attribute__((noinline)) bool wait_for_more(struct reader *reader)
{
    struct cursor_setting *setting = &reader->catalog.setting;
    const struct reader_options *options = &setting->options;

    if (!reader->has_started) {
        reader->has_started = true;
        return build_heap(reader);
    }
    if (reader->has_finished || setting->source->has_ended ||
        (reader->heap.count && reader->last_time == options->end) ||
        (options->on_idle && !options->on_idle(options->context)))
        return false;
    setting->error = catalog_update(&reader->catalog, true);
    return !setting->error && build_heap(reader);
}

/* Puts the first stream where it belongs, now that it has advanced. */
static bool replace_first(struct reader *reader, enum cursor_status status)
{
    if (status != CURSOR_READY) {
        reader->heap.items[0]->has_event = false;
        reader->heap.items[0] = reader->heap.items[--reader->heap.count];
    }
    if (reader->heap.count > 1)
        sift_down(reader, 0);
    return status != CURSOR_FAILED;
}

static void set_leader(struct reader *reader)
{
    reader->leader = &reader->heap.items[0]->cursor;
    reader->lead_end = reader->last_time;
    for (size_t child = 1; child <= 2 && child < reader->heap.count; child++)
        reader->lead_end = MIN(reader->lead_end, reader->heap.items[child]->cursor.event.time);
}

/* `status` is what came of advancing the leader, if there is one. */
static __attribute__((noinline)) const struct ctf_event *find_next(struct reader *reader,
                                                                   enum cursor_status status)
{
    while (!TAKE(reader->leader) || replace_first(reader, status)) {
        if (reader->heap.count && reader->heap.items[0]->cursor.event.time <= reader->last_time) {
            set_leader(reader);
            if (reader->leader->event.time >= reader->catalog.setting.options.begin)
                return &reader->leader->event;
            status = cursor_advance(reader->leader);
        } else if (!wait_for_more(reader)) {
            break;
        }
    }
    reader->has_finished = true;
    reader->heap.count = 0;
    return NULL;
}

const struct ctf_event *reader_next(struct reader *reader)
{
    struct stream_cursor *leader = reader->leader;
    enum cursor_status status = leader ? cursor_advance(leader) : CURSOR_DRY;

    if (status == CURSOR_READY && leader->event.time < reader->lead_end &&
        leader->event.time >= reader->catalog.setting.options.begin)
        return &leader->event;
    return find_next(reader, status);
}

struct raw_run reader_lend_run(const struct reader *reader)
{
    const struct stream_cursor *cursor = reader->leader;
    const struct decoder *decoder = &cursor->decoder;
    const uint8_t *at = byte_at(decoder, decoder->position);
    const bool has_bytes = decoder->position % 8 == 0 && decoder->position < decoder->limit;

    return (struct raw_run){at, has_bytes ? byte_at(decoder, decoder->limit) : at, decoder->clock,
                            cursor->plan->clock_origin, reader->lead_end};
}

void reader_return_run(struct reader *reader, const struct raw_run *run)
{
    struct decoder *decoder = &reader->leader->decoder;

    decoder->position += 8 * (run->at - byte_at(decoder, decoder->position));
    decoder->clock = run->clock;
}

int64_t reader_end_time(const struct reader *reader)
{
    int64_t end = INT64_MIN;

    VECTOR_FOR_EACH(stream, &reader->catalog.streams) {
        const struct packet *last = &(*stream)->cursor.previous;

        if (last->plan && last->has_times && last->plan->by_role[ROLE_PACKET_END]->bits == 64)
            end = MAX(end, last->end);
    }
    return end;
}

struct event_place reader_place(const struct reader *reader)
{
    const struct stream_cursor *cursor = &reader->heap.items[0]->cursor;
    const struct stream_file *file = &cursor->files.items[cursor->file_index];

    return (struct event_place){file->number, file->file->path, file->plan->schema.uuid,
                                file->begin, cursor->packet_offset * 8 + cursor->decoder.position};
}

void reader_mark(const struct reader *reader, stream_marks *marks)
{
    marks->count = 0;
    VECTOR_FOR_EACH(listed, &reader->heap) {
        const struct stream_cursor *cursor = &(*listed)->cursor;

        *VECTOR_ADD(marks) = (struct stream_mark){cursor->event.time,     (*listed)->rank,
                                                  cursor->file_index,     cursor->packet_offset,
                                                  cursor->event_position, cursor->decoder.clock};
    }
}

struct error *reader_seek(struct reader *reader, const stream_marks *marks)
{
    const struct trace_catalog *catalog = &reader->catalog;

    reader->leader = NULL;
    reader->heap.count = 0;
    reader->has_started = reader->has_finished = false;
    VECTOR_FOR_EACH(listed, &catalog->streams) {
        (*listed)->has_event = false;
        cursor_seek(&(*listed)->cursor, NULL);
    }
    VECTOR_FOR_EACH(mark, marks) {
        if (mark->stream < catalog->streams.count &&
            cursor_seek(&catalog->streams.items[mark->stream]->cursor, mark) == CURSOR_FAILED)
            break;
    }
    return reader_take_error(reader);
}

bool reader_copy_bytes(struct reader *reader, size_t file_index, uint64_t offset, void *bytes,
                       size_t size)
{
    struct byte_source *source = reader->catalog.setting.source;
    const struct source_file *file = source->files.items[file_index - 1];
    size_t copied = size;

    if (offset > file->size || size > file->size - offset)
        return false;

    AUTO(error_free) struct error *error = source->kind->read(source, file, offset, bytes, &copied);
    return !error && copied == size;
}

struct error *reader_take_error(struct reader *reader)
{
    return TAKE(reader->catalog.setting.error);
}

static char *show_time(int64_t time)
{
    time_t seconds = time / 1000000000 - (time % 1000000000 < 0);
    struct tm local;

    localtime_r(&seconds, &local);
    return format_string("[%02d:%02d:%02d.%09d]", local.tm_hour, local.tm_min, local.tm_sec,
                         (int)((time % 1000000000 + 1000000000) % 1000000000));
}

struct error *describe_loss(const struct loss *loss)
{
    uint64_t count = loss->events ?: loss->packets;
    AUTO_FREE char *what =
        count ? format_string("discarded %" PRIu64 " %s%s", count,
                              loss->events ? "event" : "packet", count == 1 ? "" : "s")
              : copy_string("may have discarded events");
    AUTO_FREE char *begin = show_time(loss->begin);
    AUTO_FREE char *end = show_time(loss->end);

    if (!loss->has_time)
        return error_new("The tracer %s in %s", what, loss->stream->path);
    return error_new("The tracer %s between %s and %s in %s", what, begin, end, loss->stream->path);
}

static void print_loss(void *context, const struct loss *loss)
{
    (void)context;
    error_warn(describe_loss(loss));
}

static void print_warning(void *context, struct error *warning)
{
    (void)context;
    error_warn(warning);
}

struct error *reader_open_source(struct byte_source *source, const struct reader_options *options,
                                 struct reader **opened)
{
    AUTO(reader_close) struct reader *reader = NEW(struct reader);
    struct cursor_setting *setting = &reader->catalog.setting;

    setting->source = source;
    setting->options = *options;
    setting->options.on_loss = options->on_loss ?: print_loss;
    setting->options.on_warning = options->on_warning ?: print_warning;
    if (!options->has_range) {
        setting->options.begin = INT64_MIN;
        setting->options.end = INT64_MAX;
    }
    TRY(catalog_update(&reader->catalog, false));
    *opened = TAKE(reader);
    return NULL;
}

static void ignore_loss(void *context, const struct loss *loss)
{
    (void)context;
    (void)loss;
}

static void ignore_warning(void *context, struct error *warning)
{
    (void)context;
    error_free(warning);
}

struct reader_options reader_quiet_options(void)
{
    return (struct reader_options){.on_loss = ignore_loss, .on_warning = ignore_warning};
}

struct error *reader_open(const string_vector *paths, const struct reader_options *options,
                          struct reader **reader)
{
    return reader_open_source(folder_source_new(paths, options->follow), options, reader);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    catalog_free(&reader->catalog);
    VECTOR_FREE(&reader->heap);
    free(reader);
}

struct trace_catalog *reader_catalog(struct reader *reader)
{
    return &reader->catalog;
}

size_t reader_class_count(const struct reader *reader)
{
    return reader->catalog.classes.count;
}

const struct event_class *reader_class(const struct reader *reader, size_t index)
{
    return reader->catalog.classes.items[index];
}

size_t reader_trace_count(const struct reader *reader)
{
    return reader->catalog.traces.count;
}

const struct opened_trace *reader_trace(const struct reader *reader, size_t index)
{
    return &reader->catalog.traces.items[index]->plan.trace;
}
