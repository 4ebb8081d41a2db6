#include "ctf/reader/catalog.h"

#include "base/sorted.h"
#include "ctf/packet.h"

#include <search.h>
#include <sys/param.h>

enum {
    PEEK_WINDOW = 1024,
    LEAST_WINDOW = 4 << 10,
    MOST_WINDOW = 128 << 10,
    ALL_WINDOWS = 32 << 20,
};

static int compare_traces(const void *left, const void *right)
{
    return COMPARE((uintptr_t)((const struct listed_trace *)left)->metadata,
                   (uintptr_t)((const struct listed_trace *)right)->metadata);
}

/* Chunks of one trace share its UUID. The order is the one in which babeltrace2 breaks ties. */
static int compare_streams(const void *left_stream, const void *right_stream)
{
    const struct listed_stream *left = left_stream, *right = right_stream;

    return COMPARE(!left->uuid, !right->uuid)
               ?: (left->uuid ? strcasecmp(left->uuid, right->uuid)
                              : COMPARE(left->trace_index, right->trace_index))
               ?: COMPARE(left->class_id, right->class_id)
               ?: COMPARE(left->instance, right->instance)
               ?: COMPARE(left->file_number, right->file_number);
}

static int compare_stream_pointers(const void *left, const void *right)
{
    return compare_streams(*(void *const *)left, *(void *const *)right);
}

static void add_trace(struct trace_catalog *catalog, const struct source_file *metadata)
{
    struct listed_trace *trace = NEW(struct listed_trace);
    const char *slash = strrchr(metadata->path, '/') ?: metadata->path;

    trace->metadata = metadata;
    trace->parser.schema = &trace->plan.schema;
    trace->plan.trace.index = catalog->traces.count;
    trace->plan.trace.path =
        pool_adopt(&trace->plan.schema.pool, copy_bytes(metadata->path, slash - metadata->path));
    *VECTOR_ADD(&catalog->traces) = trace;
    tsearch(trace, &catalog->traces_by_file, compare_traces);
}

static void note_new_files(struct trace_catalog *catalog)
{
    const struct byte_source *source = catalog->setting.source;
    const struct reader_options *options = &catalog->setting.options;

    while (catalog->file_count < source->files.count) {
        const struct source_file *file = source->files.items[catalog->file_count++];

        if (!file->metadata) {
            add_trace(catalog, file);
            continue;
        }
        if (options->wants_file && !options->wants_file(options->context, file->path))
            continue;

        struct listed_trace **trace =
            tfind(&file->metadata, &catalog->traces_by_file, compare_traces);
        *VECTOR_ADD(&catalog->unsorted) = (struct stream_file){
            .file = file, .plan = &(*trace)->plan, .number = catalog->file_count};
    }
}

static struct error *read_metadata(struct trace_catalog *catalog, struct listed_trace *trace)
{
    struct byte_source *source = catalog->setting.source;
    const struct source_file *file = trace->metadata;

    if (file->size > MOST_METADATA_BYTES)
        return error_new("%s is larger than %d MiB, the most that metadata may be", file->path,
                         MOST_METADATA_BYTES >> 20);
    if (file->size <= trace->size_read)
        return NULL;

    size_t size = file->size - trace->size_read;
    AUTO_FREE char *bytes = allocate(size, 1);
    TRY(source->kind->read(source, file, trace->size_read, bytes, &size));
    trace->size_read += size;

    struct error *error = metadata_parse(&trace->parser, bytes, size) ?: plan_update(&trace->plan);
    /* Streams that are under way may come to the classes that were declared before an error. */
    while (trace->class_count < trace->plan.events.count) {
        struct event_class *class = &trace->plan.events.items[trace->class_count++]->class;

        class->index = catalog->classes.count;
        *VECTOR_ADD(&catalog->classes) = class;
    }
    return error_prefix(error, "Cannot read %s", file->path);
}

static void warn(const struct trace_catalog *catalog, struct error *warning)
{
    catalog->setting.options.on_warning(catalog->setting.options.context, warning);
}

static void warn_once_if_abandoned(const struct trace_catalog *catalog, struct listed_trace *trace)
{
    const char *path = trace->metadata->path;

    if (!trace->metadata->is_abandoned || trace->is_known_abandoned)
        return;
    trace->is_known_abandoned = true;
    warn(catalog, error_remedy(error_new("The recorder of %.*s was killed, so the last events are "
                                         "missing and were not counted",
                                         (int)(strrchr(path, '/') - path), path),
                               "The release that made it could not write them out."));
}

static void add_to_stream(struct trace_catalog *catalog, const struct stream_file *unsorted,
                          const struct packet *first)
{
    struct stream_file file = *unsorted;
    AUTO_FREE struct listed_stream *fresh = NEW(struct listed_stream);
    bool may_span_files =
        first->plan->by_role[ROLE_STREAM_INSTANCE] && first->plan->by_role[ROLE_PACKET_BEGIN];

    fresh->first_plan = first->plan;
    fresh->uuid = file.plan->schema.uuid;
    fresh->trace_index = file.plan->trace.index;
    fresh->class_id = first->plan->id;
    fresh->instance = first->by_role[ROLE_STREAM_INSTANCE];
    fresh->file_number = may_span_files ? 0 : unsorted->number;

    struct listed_stream *stream =
        *(struct listed_stream **)tsearch(fresh, &catalog->streams_by_identity, compare_streams);
    struct stream_cursor *cursor = &stream->cursor;
    if (stream == fresh) {
        cursor->setting = &catalog->setting;
        cursor->stream.index = catalog->streams.count;
        cursor->event.stream = &cursor->stream;
        *VECTOR_ADD(&catalog->streams) = TAKE(fresh);
    }

    /* A file that the cursor has begun keeps its place. */
    size_t fixed = cursor->file_index + (cursor->value_capacity > 0), at = cursor->files.count;
    file.begin = first->begin;
    (void)VECTOR_ADD(&cursor->files);
    for (; at > fixed && cursor->files.items[at - 1].begin > file.begin; at--)
        cursor->files.items[at] = cursor->files.items[at - 1];
    cursor->files.items[at] = file;
    if (at == 0) {
        free((char *)cursor->stream.path);
        cursor->stream.path = copy_string(file.file->path);
        cursor->stream.trace = &file.plan->trace;
    }
}

/* Whether a file that does not start as the trace's packets do was never meant to. */
static bool is_litter(const struct stream_cursor *peeked, enum cursor_status status)
{
    const struct stream_file *file = cursor_file(peeked);
    const uint8_t first = peeked->window_size && !peeked->window_offset ? *peeked->window : 0;

    if (status == CURSOR_READY || file->file->is_compressed ||
        is_named_like_stream(basename(file->file->path)))
        return false;
    return status == CURSOR_FAILED ? peeked->packet.by_role[ROLE_MAGIC] != CTF_PACKET_MAGIC
                                   : first != (CTF_PACKET_MAGIC & 0xff) && file->file->size;
}

static void keep_warning(void *kept, struct error *warning)
{
    error_free(*(struct error **)kept);
    *(struct error **)kept = warning;
}

/* A file's first packet says which stream it belongs to. */
static struct error *sort_file(struct trace_catalog *catalog, struct stream_file *unsorted,
                               bool *is_settled)
{
    struct cursor_setting setting = catalog->setting;
    __attribute__((cleanup(cursor_free))) struct stream_cursor cursor = {.setting = &setting};
    AUTO(error_free) struct error *zero_filled = NULL;
    const struct source_file *file = unsorted->file;
    const char *name = basename(file->path);
    const bool is_declared = unsorted->plan->header_steps;

    /* Where packets have no magic number, only its name gives a note away. */
    *is_settled = is_declared && !unsorted->plan->by_role[ROLE_MAGIC] && is_named_like_litter(name);
    if (*is_settled)
        return NULL;
    setting.window_size = PEEK_WINDOW;
    setting.options.context = &zero_filled;
    setting.options.on_warning = keep_warning;
    *VECTOR_ADD(&cursor.files) = *unsorted;

    const enum cursor_status status = is_declared ? cursor_peek(&cursor) : CURSOR_DRY;

    if (is_declared && is_litter(&cursor, status)) {
        error_free(setting.error);
        *is_settled = true;
        return NULL;
    }
    TRY(setting.error);
    /* LTTng leaves empty streams. Sillage makes a stream's file only to write a packet to it. */
    if (!file->size && setting.source->has_ended && !setting.source->is_being_written &&
        is_named_like_stream(name) && trace_env(&unsorted->plan->trace, "sillage_trace_format"))
        warn(catalog, error_remedy(error_new("%s is empty, so its events are missing", file->path),
                                   "Copy the file again."));
    if (status != CURSOR_READY && (!setting.source->has_ended || !file->size))
        return NULL;
    if (!is_declared)
        return error_new("Cannot read %s: it declares no trace", file->metadata->path);
    *is_settled = true;
    unsorted->start = cursor.packet_offset;
    if (status == CURSOR_READY)
        add_to_stream(catalog, unsorted, &cursor.packet);
    if (zero_filled)
        warn(catalog, TAKE(zero_filled));
    else if (status != CURSOR_READY && !setting.source->is_being_written)
        warn(catalog, error_new("%s is cut off; it was read up to offset 0", file->path));
    return NULL;
}

static struct error *sort_files(struct trace_catalog *catalog)
{
    size_t kept = 0, stream_count = catalog->streams.count;

    VECTOR_FOR_EACH(unsorted, &catalog->unsorted) {
        bool is_settled = false;

        if (unsorted->plan->is_damaged)
            continue;

        struct error *error = sort_file(catalog, unsorted, &is_settled);
        bool must_wait = !error && !is_settled;
        TRY(pass_over_damage(&catalog->setting, error));
        if (must_wait)
            catalog->unsorted.items[kept++] = *unsorted;
    }
    catalog->unsorted.count = kept;
    if (catalog->streams.count == stream_count)
        return NULL;
    qsort(catalog->streams.items, catalog->streams.count, sizeof *catalog->streams.items,
          compare_stream_pointers);
    for (size_t i = 0; i < catalog->streams.count; i++)
        catalog->streams.items[i]->rank = i;

    catalog->setting.window_size =
        MIN(MAX(ALL_WINDOWS / catalog->streams.count, LEAST_WINDOW), MOST_WINDOW);
    return NULL;
}

struct error *catalog_update(struct trace_catalog *catalog, bool wait)
{
    struct byte_source *source = catalog->setting.source;

    struct error *failure = source->kind->update(source, wait);

    VECTOR_FOR_EACH(warning, &source->warnings)
        warn(catalog, *warning);
    VECTOR_FREE(&source->warnings);
    TRY(failure);
    note_new_files(catalog);
    VECTOR_FOR_EACH(trace, &catalog->traces) {
        if ((*trace)->plan.is_damaged)
            continue;

        struct error *error = read_metadata(catalog, *trace);
        (*trace)->plan.is_damaged = error;
        TRY(pass_over_damage(&catalog->setting, error));
        if (source->has_ended && !source->is_being_written && (*trace)->parser.is_cut_off)
            warn(catalog, error_new("%s is cut off in mid-declaration", (*trace)->metadata->path));
        warn_once_if_abandoned(catalog, *trace);
    }
    TRY(sort_files(catalog));
    VECTOR_FOR_EACH(stream, &catalog->streams) {
        if ((*stream)->cursor.value_capacity)
            cursor_fit_plan(&(*stream)->cursor);
    }
    return NULL;
}

static void free_trace(void *node)
{
    struct listed_trace *trace = node;

    metadata_parser_free(&trace->parser);
    plan_free(&trace->plan);
    free(trace);
}

static void free_stream(void *node)
{
    struct listed_stream *stream = node;

    free((char *)stream->cursor.stream.path);
    cursor_free(&stream->cursor);
    free(stream);
}

void catalog_free(struct trace_catalog *catalog)
{
    tdestroy(catalog->streams_by_identity, free_stream);
    tdestroy(catalog->traces_by_file, free_trace);
    VECTOR_FREE(&catalog->traces);
    VECTOR_FREE(&catalog->classes);
    VECTOR_FREE(&catalog->streams);
    VECTOR_FREE(&catalog->unsorted);
    error_free(catalog->setting.error);
    catalog->setting.source->kind->close(catalog->setting.source);
}
