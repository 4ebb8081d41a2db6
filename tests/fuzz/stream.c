/*
 * Metadata, a NUL, and a stream file. The stream must print the same whether it is all there from
 * the start or arrives a few bytes at a time.
 */
#include "fuzz.h"

#include "ctf/reader/source.h"
#include "views/text/json.h"
#include "views/text/pretty.h"

enum {
    MOST_OUTPUT = 1 << 20,
};

struct memory_source {
    struct byte_source source;
    struct source_file metadata, stream;
    const uint8_t *data;
    size_t stream_size, step;
};

static struct error *update(struct byte_source *source, bool wait)
{
    struct memory_source *memory = (struct memory_source *)source;

    (void)wait;
    memory->stream.size += memory->step;
    if (memory->stream.size >= memory->stream_size) {
        memory->stream.size = memory->stream_size;
        source->has_ended = true;
    }
    return NULL;
}

static struct error *read_memory(struct byte_source *source, const struct source_file *file,
                                 uint64_t offset, void *bytes, size_t *size)
{
    struct memory_source *memory = (struct memory_source *)source;

    if (offset + *size > file->size)
        abort();
    memcpy(bytes, memory->data + (file->metadata ? memory->metadata.size + 1 : 0) + offset, *size);
    return NULL;
}

static void close_memory(struct byte_source *source)
{
    VECTOR_FREE(&source->files);
}

static void count_loss(void *out, const struct loss *loss)
{
    error_free(describe_loss(loss));
    buffer_append_string(out, "loss\n");
}

/* Whether zeros are damage depends on what follows them, which may not have arrived. */
static bool has_zeros;

static void note_warning(void *out, struct error *warning)
{
    (void)out;
    has_zeros |= strstr(warning->cause, "zero-filled") != NULL;
    error_free(warning);
}

static void print(const uint8_t *data, size_t size, size_t metadata_size, size_t step,
                  struct buffer *out)
{
    static const struct source_kind kind = {
        .update = update, .read = read_memory, .close = close_memory};
    struct memory_source memory = {
        .source = {.kind = &kind, .complete_until = INT64_MAX},
        .metadata = {.path = "trace/metadata", .size = metadata_size},
        .stream = {.path = "trace/stream", .metadata = &memory.metadata},
        .data = data,
        .stream_size = size - metadata_size - 1,
        .step = step,
    };
    struct reader_options options = {
        .context = out, .on_loss = count_loss, .on_warning = note_warning};
    AUTO(pretty_free) struct pretty *pretty = pretty_new(&(struct pretty_style){0});
    AUTO(reader_close) struct reader *reader = NULL;
    struct pretty_batch batch = {0};

    *VECTOR_ADD(&memory.source.files) = &memory.metadata;
    *VECTOR_ADD(&memory.source.files) = &memory.stream;
    error_free(reader_open_source(&memory.source, &options, &reader));
    for (const struct ctf_event *event;
         reader && out->size < MOST_OUTPUT && (event = reader_next(reader));) {
        pretty_stage(pretty, &batch, event, NULL);
        pretty_render(pretty, &batch, out);
        json_append_event(out, event, (struct emitter_names){0});
    }
    buffer_free(&batch.staged);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t metadata_size = strnlen((const char *)data, size);
    AUTO_BUFFER struct buffer whole = {0};
    AUTO_BUFFER struct buffer parts = {0};

    if (metadata_size == size)
        return 0;
    has_zeros = false;
    print(data, size, metadata_size, size, &whole);
    if (!whole.size)
        return 0;
    print(data, size, metadata_size, 1 + size % 61, &parts);
    if (!has_zeros && (whole.size != parts.size || memcmp(whole.data, parts.data, whole.size) != 0))
        abort();
    return 0;
}
