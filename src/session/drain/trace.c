#include "session/drain/trace.h"

#include "base/hash.h"
#include "ctf/dialect.h"
#include "ctf/folder_names.h"
#include "ctf/json/writer.h"
#include "shared/unflatten.h"

#include <inttypes.h>

void uuid_from_seed(uint8_t uuid[16], uint64_t seed, const char *name)
{
    const uint64_t first = hash_pair(seed, hash_bytes(name, strlen(name)));

    memcpy(uuid, (uint64_t[]){first, hash_pair(first, seed)}, 16);
    /* Marks it as a random UUID. */
    uuid[6] = (uuid[6] & 0x0f) | 0x40;
    uuid[8] = (uuid[8] & 0x3f) | 0x80;
}

struct trace_writer *trace_new(const char *folder, const struct ctf_trace *identity)
{
    struct trace_writer *trace = NEW(struct trace_writer);

    trace->folder = copy_string(folder);
    trace->identity = *identity;
    trace->identity.name = copy_string(identity->name);
    trace->identity.container = copy_string(identity->container);
    trace->identity.program = copy_string(identity->program);
    pthread_mutex_init(&trace->lock, NULL);
    pthread_mutex_init(&trace->file_lock, NULL);
    return trace;
}

static void free_contexts(struct stream_class *class)
{
    VECTOR_FOR_EACH(context, &class->contexts)
        free((char *)context->name);
    VECTOR_FREE(&class->contexts);
}

void trace_free(struct trace_writer *trace)
{
    VECTOR_FOR_EACH(class, &trace->classes) {
        free_contexts(class);
        VECTOR_FOR_EACH(event, &class->events)
            free(event->flat);
        VECTOR_FREE(&class->events);
    }
    VECTOR_FREE(&trace->classes);
    pthread_mutex_destroy(&trace->lock);
    pthread_mutex_destroy(&trace->file_lock);
    free((char *)trace->identity.name);
    free((char *)trace->identity.container);
    free((char *)trace->identity.program);
    free(trace->folder);
    free(trace);
}

static struct stream_class *class_at(struct trace_writer *trace, uint32_t stream_id)
{
    while (trace->classes.count <= stream_id)
        VECTOR_ADD(&trace->classes);
    return &trace->classes.items[stream_id];
}

void trace_set_class(struct trace_writer *trace, uint32_t stream_id,
                     struct ctf_stream_traits traits, const struct sillage_field *contexts,
                     size_t context_count, size_t common_contexts)
{
    pthread_mutex_lock(&trace->lock);

    struct stream_class *class = class_at(trace, stream_id);
    free_contexts(class);
    for (size_t index = 0; index < context_count; index++) {
        struct sillage_field *context = VECTOR_ADD(&class->contexts);

        *context = contexts[index];
        context->name = copy_string(context->name);
    }
    class->common_contexts = common_contexts;
    class->traits = traits;
    class->used = trace->has_news = true;
    pthread_mutex_unlock(&trace->lock);
}

static bool knows(const struct stream_class *class, uint32_t id)
{
    return id < class->events.count && class->events.items[id].flat;
}

static void learn(struct trace_writer *trace, struct stream_class *class, uint32_t id,
                  const void *shared, size_t size)
{
    AUTO_FREE struct flat_description *flat = copy_bytes(shared, size);
    AUTO_FREE struct sillage_description *description = description_unflatten(flat, size);

    if (!description || flat->size != size || id >= CATALOG_CAPACITY || knows(class, id))
        return;
    while (class->events.count <= id)
        VECTOR_ADD(&class->events);
    class->events.items[id].flat = TAKE(flat);
    trace->has_news = true;
}

void trace_learn_event(struct trace_writer *trace, uint32_t stream_id, uint32_t id,
                       const void *flat, size_t size)
{
    pthread_mutex_lock(&trace->lock);
    learn(trace, class_at(trace, stream_id), id, flat, size);
    pthread_mutex_unlock(&trace->lock);
}

void trace_learn(struct trace_writer *trace, uint32_t stream_id,
                 const struct event_catalog *catalog)
{
    pthread_mutex_lock(&trace->lock);

    struct stream_class *class = class_at(trace, stream_id);
    const uint32_t count = catalog_count(catalog);
    /* Honest entries do not overlap, so a forged catalog costs no more than a full one. */
    size_t budget = CATALOG_HEAP_SIZE;

    for (uint32_t id = 0; id < count && class->first_unknown < count; id++) {
        size_t size = knows(class, id) ? class->events.items[id].flat->size : 0;
        const void *entry = size ? NULL : catalog_entry(catalog, id, &size);

        if (size > budget)
            break;
        budget -= size;
        if (entry)
            learn(trace, class, id, entry, size);
    }
    while (knows(class, class->first_unknown))
        class->first_unknown++;
    pthread_mutex_unlock(&trace->lock);
}

void trace_teach(struct trace_writer *trace, uint32_t stream_id, struct event_catalog *catalog)
{
    pthread_mutex_lock(&trace->lock);

    const struct stream_class *class = class_at(trace, stream_id);
    for (uint32_t id = 0; id < class->events.count; id++) {
        if (knows(class, id))
            catalog_restore(catalog, id, class->events.items[id].flat);
    }
    pthread_mutex_unlock(&trace->lock);
}

static void describe_event(const struct stream_class *class, uint32_t stream_id, uint32_t id,
                           struct buffer *text)
{
    const struct flat_description *flat = class->events.items[id].flat;
    AUTO_FREE struct sillage_description *description = description_unflatten(flat, flat->size);
    const size_t common = class->common_contexts;
    const size_t own = flat->context_count > common && flat->context_count <= class->contexts.count
                           ? flat->context_count - common
                           : 0;

    ctf_write_event(text, stream_id, id, description, own ? &class->contexts.items[common] : NULL,
                    own);
}

static void describe(const struct trace_writer *trace, bool everything, struct buffer *text)
{
    for (uint32_t stream_id = 0; stream_id < trace->classes.count; stream_id++) {
        const struct stream_class *class = &trace->classes.items[stream_id];

        if (!class->used)
            continue;
        if (everything || !class->declared)
            ctf_write_stream(text, stream_id, class->traits, class->contexts.items,
                             class->common_contexts);
        for (uint32_t id = 0; id < class->events.count; id++) {
            if (knows(class, id) && (everything || !class->events.items[id].declared))
                describe_event(class, stream_id, id, text);
        }
    }
}

/* An older file is replaced in one step, so the streams beside it can be read at all times. */
static struct error *write_afresh(struct store *store, const char *path, const struct iovec *text)
{
    if (!store->kind->size(store, path))
        return store->kind->append(store, path, 0, text, 1);

    AUTO_FREE char *draft =
        format_string("%.*s.metadata", (int)(strlen(path) - strlen("metadata")), path);
    TRY(store->kind->remove(store, draft));
    TRY(store->kind->append(store, draft, 0, text, 1));
    return store->kind->move(store, draft, path);
}

/* False if the file has it all. */
static bool draft_text(struct trace_writer *trace, bool afresh, struct buffer *text)
{
    pthread_mutex_lock(&trace->lock);

    const bool is_needed = afresh || trace->has_news;
    if (is_needed) {
        describe(trace, afresh, text);
        VECTOR_FOR_EACH(class, &trace->classes) {
            class->drafted = class->used;
            VECTOR_FOR_EACH(event, &class->events)
                event->drafted = class->used && event->flat;
        }
    }
    trace->has_news = false;
    pthread_mutex_unlock(&trace->lock);
    return is_needed;
}

static void settle_draft(struct trace_writer *trace, bool is_written)
{
    pthread_mutex_lock(&trace->lock);
    trace->has_news |= !is_written;
    VECTOR_FOR_EACH(class, &trace->classes) {
        class->declared |= is_written && class->drafted;
        VECTOR_FOR_EACH(event, &class->events)
            event->declared |= is_written && event->drafted;
    }
    pthread_mutex_unlock(&trace->lock);
}

/* Puts the file's start before the declarations if `afresh`, and all into the trace's format. */
static struct error *finish_text(const struct ctf_trace *identity, bool afresh, struct buffer *text)
{
    AUTO_FREE char *declarations = buffer_take(text);
    AUTO_BUFFER struct buffer preamble = {0};

    if (afresh || identity->is_ctf_2)
        ctf_write_preamble(identity->is_ctf_2 ? &preamble : text, identity);
    if (identity->is_ctf_2)
        return ctf_2_write(text, preamble.data, afresh, declarations);
    buffer_append_string(text, declarations);
    if (identity->has_metadata_packets && text->size)
        metadata_pack(text, identity->uuid);
    return NULL;
}

static struct error *declare(struct trace_writer *trace, const struct drain_output *output)
{
    const bool afresh = trace->epoch != output->epoch;
    AUTO_BUFFER struct buffer text = {0};

    if (!draft_text(trace, afresh, &text))
        return NULL;

    struct error *error = finish_text(&trace->identity, afresh, &text);
    AUTO_FREE char *path = format_string("%s%s/metadata", output->prefix, trace->folder);
    const struct iovec part = {text.data, text.size};
    if (!error && afresh)
        error = write_afresh(output->store, path, &part);
    else if (!error && text.size)
        error = output->store->kind->append(output->store, path, trace->metadata_size, &part, 1);
    settle_draft(trace, !error);
    TRY(error);
    trace->metadata_size = (afresh ? 0 : trace->metadata_size) + text.size;
    trace->epoch = output->epoch;
    return NULL;
}

struct error *trace_declare(struct trace_writer *trace, const struct drain_output *output)
{
    pthread_mutex_lock(&trace->file_lock);

    struct error *error = declare(trace, output);
    pthread_mutex_unlock(&trace->file_lock);
    return error;
}

struct error *trace_append(struct trace_writer *trace, const struct drain_output *output,
                           const char *name, const char *text, size_t size)
{
    struct store *store = output->store;
    AUTO_FREE char *path = format_string("%s%s/%s", output->prefix, trace->folder, name);

    pthread_mutex_lock(&trace->file_lock);

    struct error *error = store->kind->append(store, path, store->kind->size(store, path),
                                              &(struct iovec){(char *)text, size}, 1);
    pthread_mutex_unlock(&trace->file_lock);
    return error;
}

bool trace_list_stream(struct trace_writer *trace, const struct drain_output *output,
                       const char *name, uint64_t size)
{
    AUTO_FREE char *line = format_string("%" PRIu64 " %s\n", size, name);
    AUTO(error_free)
    struct error *error = trace_append(trace, output, CTF_STREAM_LIST, line, strlen(line));

    return !error;
}

void trace_redeclare(struct trace_writer *trace, int64_t clock_offset)
{
    pthread_mutex_lock(&trace->file_lock);
    pthread_mutex_lock(&trace->lock);
    trace->epoch = 0;
    trace->identity.clock_offset = clock_offset;
    pthread_mutex_unlock(&trace->lock);
    pthread_mutex_unlock(&trace->file_lock);
}

void trace_take_over(struct trace_writer *trace)
{
    pthread_mutex_init(&trace->file_lock, NULL);
    trace_redeclare(trace, trace->identity.clock_offset);
}

struct trace_writer *trace_copy(struct trace_writer *trace, uint64_t uuid_seed)
{
    pthread_mutex_lock(&trace->lock);

    struct trace_writer *copy = trace_new(trace->folder, &trace->identity);
    uuid_from_seed(copy->identity.uuid, uuid_seed, trace->folder);
    for (uint32_t stream_id = 0; stream_id < trace->classes.count; stream_id++) {
        const struct stream_class *class = &trace->classes.items[stream_id];

        if (class->used)
            trace_set_class(copy, stream_id, class->traits, class->contexts.items,
                            class->contexts.count, class->common_contexts);
        for (uint32_t id = 0; id < class->events.count; id++) {
            const struct flat_description *flat = class->events.items[id].flat;

            if (flat)
                trace_learn_event(copy, stream_id, id, flat, flat->size);
        }
    }
    pthread_mutex_unlock(&trace->lock);
    return copy;
}
