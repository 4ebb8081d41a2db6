/* Only the streams that hold the others back are fetched, so each has about a packet in memory. */
#include "stream/live/source.h"

#include "base/map.h"
#include "stream/live/client.h"

#include <limits.h>
#include <sys/param.h>

enum {
    MAX_STREAMS = 65536,
    /* Asking this often in each period of the live timer adds little to an event's delay. */
    POLLS_IN_A_PERIOD = 16,
    SHORTEST_POLL_US = 500,
    LONGEST_POLL_US = 100000,
};

struct live_file {
    struct source_file file;
    uint64_t id;
    struct buffer bytes; /* the file's last ones */
    uint64_t known_until;
    bool is_stale; /* for metadata: the relay has more */
};

struct live_source {
    struct byte_source source;
    struct live_client client;
    struct map traces;                  /* their metadata, by the relay's id for the trace */
    VECTOR(struct live_file *) streams; /* that have not ended */
    bool has_new_streams, session_ended;
};

static struct live_file *add_file(struct live_source *live, const char *folder, const char *name)
{
    struct live_file *file = NEW(struct live_file);

    file->file.path = format_string("%s/%s", folder, name);
    *VECTOR_ADD(&live->source.files) = &file->file;
    return file;
}

static struct error *take_streams(struct live_source *live, const struct live_stream_list *list)
{
    if (list->count + live->streams.count > MAX_STREAMS)
        return error_new("%s has more than %d streams", live->client.url, MAX_STREAMS);
    for (uint32_t i = 0; i < list->count; i++) {
        struct live_stream entry;

        TRY(live_client_next_stream(&live->client, &entry));

        struct live_file *metadata = map_get_pointer(&live->traces, entry.trace_id);

        if (!metadata) {
            metadata = add_file(live, entry.folder, "metadata");
            map_set_pointer(&live->traces, entry.trace_id, metadata);
        }

        struct live_file *file =
            entry.is_metadata ? metadata : add_file(live, entry.folder, entry.name);

        file->id = entry.id;
        if (entry.is_metadata) {
            metadata->is_stale = true;
        } else {
            file->file.metadata = &metadata->file;
            *VECTOR_ADD(&live->streams) = file;
        }
    }
    return NULL;
}

static struct error *look_for_streams(struct live_source *live)
{
    struct live_stream_list list;

    TRY(live_client_ask_streams(&live->client, &list));
    live->has_new_streams = list.count;
    live->session_ended |= list.status == LIVE_STREAMS_ENDED || list.status == LIVE_STREAMS_FAILED;
    return take_streams(live, &list);
}

static struct error *heed(struct live_source *live, struct live_file *stream, uint32_t flags)
{
    struct live_file *metadata = (struct live_file *)stream->file.metadata;
    size_t before = metadata->bytes.size;

    live->has_new_streams |= (flags & LIVE_FLAG_NEW_STREAM) != 0;
    if (!metadata->is_stale && !(flags & LIVE_FLAG_NEW_METADATA))
        return NULL;
    TRY(live_client_get_metadata(&live->client, metadata->id, &metadata->bytes));
    metadata->file.size += metadata->bytes.size - before;
    metadata->is_stale = false;
    return NULL;
}

static struct error *fetch_packet(struct live_source *live, struct live_file *stream,
                                  const struct live_index *index)
{
    uint64_t size = index->packet_size / CHAR_BIT;
    size_t start = stream->bytes.size;

    TRY(heed(live, stream, index->flags));
    for (uint64_t done; (done = stream->bytes.size - start) < size;) {
        uint32_t flags;

        TRY(live_client_get_packet(&live->client, stream->id, index->offset + done, size - done,
                                   &stream->bytes, &flags));
        TRY(heed(live, stream, flags));
    }
    stream->file.size += size;
    return NULL;
}

static uint64_t least_known(const struct live_source *live)
{
    uint64_t least = UINT64_MAX;

    VECTOR_FOR_EACH(stream, &live->streams)
        least = MIN(least, (*stream)->known_until);
    return least;
}

static struct error *advance_laggards(struct live_source *live, bool *has_news)
{
    uint64_t least = least_known(live);

    for (size_t i = live->streams.count; i--;) {
        struct live_file *stream = live->streams.items[i];
        struct live_index index;

        if (stream->known_until > least)
            continue;
        TRY(live_client_next_index(&live->client, stream->id, &index));
        if (index.status == LIVE_INDEX_FAILED)
            return error_remedy(error_new("The relay stopped serving %s", live->client.url),
                                "This viewer may have fallen too far behind. Start it again.");
        if (index.status == LIVE_OK)
            TRY(fetch_packet(live, stream, &index));
        if (index.status == LIVE_OK || index.status == LIVE_INDEX_INACTIVE)
            stream->known_until = MAX(stream->known_until, index.timestamp_end);
        if (index.status == LIVE_INDEX_ENDED)
            VECTOR_REMOVE(&live->streams, i);
        *has_news |= index.status == LIVE_OK || index.status == LIVE_INDEX_ENDED ||
                     stream->known_until > least;
    }
    return NULL;
}

static struct error *update_live(struct byte_source *source, bool wait)
{
    struct live_source *live = (struct live_source *)source;
    uint32_t pause_us = live->client.timer_us / POLLS_IN_A_PERIOD;
    bool has_news = false;

    TRY(advance_laggards(live, &has_news));
    if (!live->session_ended && (live->has_new_streams || !has_news))
        TRY(look_for_streams(live));
    source->has_ended = live->session_ended && !live->streams.count;
    if (live->streams.count)
        source->complete_until = (int64_t)MIN(least_known(live), INT64_MAX);
    if (wait && !has_news && !live->has_new_streams && !source->has_ended)
        usleep(MAX(SHORTEST_POLL_US, MIN(pause_us, LONGEST_POLL_US)));
    return NULL;
}

static struct error *read_live(struct byte_source *source, const struct source_file *file,
                               uint64_t offset, void *bytes, size_t *size)
{
    const struct buffer *held = &((const struct live_file *)file)->bytes;

    (void)source;
    if (*size)
        memcpy(bytes, held->data + held->size - (file->size - offset), *size);
    return NULL;
}

static void release_live(struct byte_source *source, const struct source_file *file,
                         uint64_t offset)
{
    struct buffer *held = &((struct live_file *)file)->bytes;
    uint64_t kept = file->size - MIN(offset, file->size);

    (void)source;
    if (!kept) {
        buffer_free(held);
    } else if (kept <= held->size / 2) {
        memmove(held->data, held->data + held->size - kept, kept);
        held->size = kept;
    }
}

static void close_live(struct byte_source *source)
{
    struct live_source *live = (struct live_source *)source;

    VECTOR_FOR_EACH(file, &source->files) {
        buffer_free(&((struct live_file *)*file)->bytes);
        free((*file)->path);
        free(*file);
    }
    VECTOR_FREE(&source->files);
    VECTOR_FREE(&live->streams);
    map_free(&live->traces);
    live_client_close(&live->client);
    free(live);
}

struct error *live_source_open(const char *url, struct byte_source **source)
{
    static const struct source_kind kind = {
        .update = update_live, .read = read_live, .release = release_live, .close = close_live};
    struct live_source *live = NEW(struct live_source);
    struct live_stream_list list;

    live->source = (struct byte_source){.kind = &kind, .counts_cycles = true};

    struct error *error = live_client_open(&live->client, url, &list) ?: take_streams(live, &list);

    if (error)
        close_live(&live->source);
    else
        *source = &live->source;
    return error;
}
