/*
 * A viewer merges the streams that it knows, and stops with an error if one that it learns of later
 * starts in its past. So each subscription has one made-up stream, the gate. It stays at the
 * session's horizon, which keeps the viewer from running ahead, and does not move while any stream
 * is unannounced. babeltrace 2.0 hears of new streams only along with a packet, so the gate has an
 * empty one for the purpose.
 */
#include "stream/live/subscription.h"

#include "base/hash.h"
#include "stream/live/abi.h"
#include "stream/live/cursor.h"
#include "stream/live/declarations.h"

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    MAX_CLASSES = 1 << 20, /* past which a viewer gets an error */
    MAX_STREAMS_IN_REPLY = 64,
    MAX_BYTES_IN_REPLY = 1 << 20,
};

/* No ring has this number. */
#define GATE_INSTANCE INT64_MAX

struct subscribed_trace {
    uint64_t id; /* also that of its metadata stream */
    uint8_t uuid[16];
    struct declarations declarations;
    /*
     * Read as soon as a viewer is told that there is some: `clear` may remove the file before the
     * viewer asks, and babeltrace 1 asks until it gets something.
     */
    struct buffer promised_metadata;
    size_t stream_count; /* a viewer forgets a trace with its last stream */
};

struct subscribed_stream {
    uint64_t id, key;
    struct subscribed_trace *trace; /* NULL until it is announced */
    char *newest_path;
    unsigned lag; /* in clock cycles */
    bool ended;
    struct live_cursor cursor;
};

struct subscription {
    struct broadcast *broadcast;
    VECTOR(struct subscribed_stream *) streams; /* the announced ones come first */
    size_t announced, unread_files, streams_added, classes;
    struct subscribed_stream *gate;
    struct map streams_by_key, streams_by_id, traces_by_uuid, traces_by_id;
    bool overwhelmed;
};

/* Keeps the count of unread files right across a change to a stream's cursor. */
#define COUNTED(subscription, stream, change)                          \
    do {                                                               \
        (subscription)->unread_files -= (stream)->cursor.unread.count; \
        change;                                                        \
        (subscription)->unread_files += (stream)->cursor.unread.count; \
    } while (0)

static uint64_t uuid_key(const uint8_t uuid[16])
{
    return hash_bytes(uuid, 16);
}

struct subscription *subscription_new(struct broadcast *broadcast)
{
    struct subscription *subscription = NEW(struct subscription);

    subscription->broadcast = broadcast;
    return subscription;
}

static void remove_stream(struct subscription *subscription, struct subscribed_stream *stream)
{
    struct subscribed_trace *trace = stream->trace;
    size_t index = subscription->streams.count - 1;

    while (subscription->streams.items[index] != stream)
        index--;
    VECTOR_REMOVE(&subscription->streams, index);
    map_remove(&subscription->streams_by_key, stream->key);
    map_remove(&subscription->streams_by_id, stream->id);
    subscription->announced -= trace != NULL;
    if (trace && !--trace->stream_count) {
        map_remove(&subscription->traces_by_uuid, uuid_key(trace->uuid));
        map_remove(&subscription->traces_by_id, trace->id);
        subscription->classes -= trace->declarations.sent.count;
        declarations_free(&trace->declarations);
        buffer_free(&trace->promised_metadata);
        free(trace);
    }
    if (stream == subscription->gate)
        subscription->gate = NULL;
    COUNTED(subscription, stream, cursor_free(&stream->cursor, subscription->broadcast));
    free(stream->newest_path);
    free(stream);
}

void subscription_free(struct subscription *subscription)
{
    while (subscription->streams.count)
        remove_stream(subscription, subscription->streams.items[subscription->streams.count - 1]);
    VECTOR_FREE(&subscription->streams);
    map_free(&subscription->streams_by_key);
    map_free(&subscription->streams_by_id);
    map_free(&subscription->traces_by_uuid);
    map_free(&subscription->traces_by_id);
    free(subscription);
}

struct broadcast *subscription_broadcast(const struct subscription *subscription)
{
    return subscription->broadcast;
}

static struct subscribed_stream *add_stream(struct subscription *subscription,
                                            const struct ctf_packet *header, const char *path)
{
    struct subscribed_stream *stream = NEW(struct subscribed_stream);

    stream->id = ++subscription->broadcast->all->last_id;
    stream->lag = subscription->streams_added++ % LIVE_MAX_STREAMS;
    stream->key = live_stream_key(header);
    stream->newest_path = copy_string(path);
    cursor_init(&stream->cursor, header, subscription->gate ? subscription->gate->cursor.floor : 0);
    map_set_pointer(&subscription->streams_by_key, stream->key, stream);
    return *VECTOR_ADD(&subscription->streams) = stream;
}

static void add_gate(struct subscription *subscription, const struct ctf_packet *model,
                     const char *path)
{
    AUTO_FREE char *gate_path = format_string("%.*shorizon", (int)(basename(path) - path), path);
    struct ctf_packet header = *model;

    header.stream_instance_id = GATE_INSTANCE;
    header.events_discarded = 0;
    subscription->gate = add_stream(subscription, &header, gate_path);
}

void subscription_add_packet(struct subscription *subscription, const char *path, uint64_t offset,
                             uint64_t size, const struct ctf_packet *header)
{
    subscription->overwhelmed |= subscription->streams.count >= LIVE_MAX_STREAMS ||
                                 subscription->unread_files >= LIVE_MAX_UNREAD_FILES;
    if (subscription->overwhelmed)
        return;
    if (!subscription->gate)
        add_gate(subscription, header, path);

    struct subscribed_stream *stream =
        map_get_pointer(&subscription->streams_by_key, live_stream_key(header))
            ?: add_stream(subscription, header, path);

    if (strcmp(stream->newest_path, path) != 0) {
        free(stream->newest_path);
        stream->newest_path = copy_string(path);
    }
    stream->ended = false;
    if (size)
        COUNTED(subscription, stream, cursor_add(&stream->cursor, path, offset, size));
}

void subscription_truncate(struct subscription *subscription, const char *path, uint64_t size)
{
    VECTOR_FOR_EACH(stream, &subscription->streams)
        COUNTED(subscription, *stream, cursor_truncate(&(*stream)->cursor, path, size));
}

void subscription_move(struct subscription *subscription, const char *from, const char *to)
{
    const bool had_gate = subscription->gate;

    for (size_t index = subscription->streams.count; index--;) {
        struct subscribed_stream *stream = subscription->streams.items[index];
        const bool is_gone = !follow_move(&stream->newest_path, from, to);

        COUNTED(subscription, stream, cursor_move(&stream->cursor, from, to));
        if (stream->trace)
            follow_move(&stream->trace->declarations.folder, from, to);
        /* Its metadata may be gone for good too, so no viewer must hear of it. */
        else if (is_gone && !stream->cursor.unread.count)
            remove_stream(subscription, stream);
    }
    if (had_gate && !subscription->gate && subscription->streams.count)
        add_gate(subscription, &subscription->streams.items[0]->cursor.header,
                 subscription->streams.items[0]->newest_path);
}

void subscription_end_stream(struct subscription *subscription, const char *path)
{
    VECTOR_FOR_EACH(stream, &subscription->streams)
        (*stream)->ended |= strcmp((*stream)->newest_path, path) == 0;
}

static void put_stream(struct buffer *reply, uint64_t id, const struct subscribed_trace *trace,
                       const char *name)
{
    struct live_stream entry = {htobe64(id), htobe64(trace->id), htobe32(id == trace->id), "", ""};

    snprintf(entry.folder, sizeof entry.folder, "%s", trace->declarations.folder);
    snprintf(entry.name, sizeof entry.name, "%s", name);
    buffer_append(reply, &entry, sizeof entry);
}

/* Whether the trace has metadata that the viewer has not had. */
static bool promise_metadata(struct subscription *subscription, struct subscribed_trace *trace)
{
    subscription->classes -= trace->declarations.sent.count;
    if (!subscription->overwhelmed && !trace->promised_metadata.size)
        declarations_take(&trace->declarations, subscription->broadcast, &trace->promised_metadata);
    subscription->classes += trace->declarations.sent.count;
    subscription->overwhelmed |= subscription->classes > MAX_CLASSES;
    return trace->promised_metadata.size;
}

static void announce(struct subscription *subscription, struct subscribed_stream *stream,
                     struct buffer *entries)
{
    const uint8_t *uuid = stream->cursor.header.uuid;
    struct subscribed_trace *trace = map_get_pointer(&subscription->traces_by_uuid, uuid_key(uuid));

    if (!trace) {
        trace = NEW(struct subscribed_trace);
        trace->id = ++subscription->broadcast->all->last_id;
        declarations_locate(&trace->declarations, stream->newest_path);
        memcpy(trace->uuid, uuid, sizeof trace->uuid);
        map_set_pointer(&subscription->traces_by_uuid, uuid_key(uuid), trace);
        map_set_pointer(&subscription->traces_by_id, trace->id, trace);
        promise_metadata(subscription, trace);
        put_stream(entries, trace->id, trace, "metadata");
    }
    trace->stream_count++;
    stream->trace = trace;
    map_set_pointer(&subscription->streams_by_id, stream->id, stream);
    put_stream(entries, stream->id, trace, basename(stream->newest_path));
}

static void list_streams(struct subscription *subscription, uint32_t status_of_none,
                         struct buffer *reply)
{
    AUTO_BUFFER struct buffer entries = {0};
    size_t end = MIN(subscription->streams.count, subscription->announced + MAX_STREAMS_IN_REPLY);

    while (subscription->announced < end && !subscription->broadcast->is_opening_streams)
        announce(subscription, subscription->streams.items[subscription->announced++], &entries);

    struct live_stream_list list = {htobe32(entries.size ? LIVE_OK : status_of_none),
                                    htobe32(entries.size / sizeof(struct live_stream))};

    buffer_append(reply, &list, sizeof list);
    if (entries.size)
        buffer_append(reply, entries.data, entries.size);
}

void subscription_welcome(struct subscription *subscription, struct buffer *reply)
{
    list_streams(subscription, LIVE_OK, reply);
}

void subscription_list_new_streams(struct subscription *subscription, bool has_stopped_reading,
                                   struct buffer *reply)
{
    /* A viewer that hears of the end drops the streams that it has not finished. */
    const bool is_over =
        subscription->broadcast->ended && (!subscription->streams.count || has_stopped_reading);

    list_streams(subscription, is_over ? LIVE_STREAMS_ENDED : LIVE_STREAMS_NOTHING_NEW, reply);
}

static uint32_t advance_gate(struct subscription *subscription, uint32_t *flags)
{
    if (subscription->announced == subscription->streams.count)
        return subscription->broadcast->ended ? LIVE_INDEX_ENDED : LIVE_INDEX_INACTIVE;
    if (subscription->broadcast->is_opening_streams)
        return LIVE_INDEX_RETRY;
    cursor_make_empty(&subscription->gate->cursor);
    *flags |= LIVE_FLAG_NEW_STREAM;
    return LIVE_OK;
}

static uint32_t advance_stream(struct subscription *subscription, struct subscribed_stream *stream,
                               uint32_t *flags)
{
    struct declarations *declarations = &stream->trace->declarations;
    bool found;

    COUNTED(subscription, stream, found = cursor_next(&stream->cursor, subscription->broadcast));
    if (!found)
        return stream->ended || subscription->broadcast->ended ? LIVE_INDEX_ENDED
                                                               : LIVE_INDEX_INACTIVE;
    /* After a rotation, the metadata that a packet needs is the copy beside it. */
    if (stream->cursor.path)
        declarations_locate(declarations, stream->cursor.path);
    if (promise_metadata(subscription, stream->trace))
        *flags |= LIVE_FLAG_NEW_METADATA;
    return LIVE_OK;
}

/* babeltrace2 warns of two streams that are inactive up to the same time, hence the lag. */
static uint64_t inactive_until(const struct subscription *subscription,
                               const struct subscribed_stream *stream)
{
    return subscription->broadcast->horizon - MIN(subscription->broadcast->horizon, stream->lag);
}

bool subscription_awaits_streams(const struct subscription *subscription)
{
    return subscription->broadcast->is_opening_streams ||
           (!subscription->streams.count && !subscription->broadcast->ended);
}

bool subscription_awaits_index(const struct subscription *subscription, uint64_t stream_id)
{
    const struct subscribed_stream *stream =
        map_get_pointer(&subscription->streams_by_id, stream_id);

    return stream && !subscription->overwhelmed && !subscription->broadcast->ended &&
           !stream->ended && !stream->cursor.unread.count &&
           inactive_until(subscription, stream) <= stream->cursor.floor &&
           (stream != subscription->gate || subscription->announced == subscription->streams.count);
}

bool subscription_next_index(struct subscription *subscription, uint64_t stream_id,
                             struct buffer *reply)
{
    struct subscribed_stream *stream = map_get_pointer(&subscription->streams_by_id, stream_id);

    if (!stream)
        return false;

    struct live_cursor *cursor = &stream->cursor;
    const struct ctf_packet *header = &cursor->header;
    uint32_t flags = 0;
    uint32_t status = subscription->overwhelmed      ? LIVE_INDEX_FAILED
                      : stream == subscription->gate ? advance_gate(subscription, &flags)
                                                     : advance_stream(subscription, stream, &flags);

    if (status == LIVE_INDEX_INACTIVE && inactive_until(subscription, stream) <= cursor->floor)
        status = LIVE_INDEX_RETRY;
    else if (status == LIVE_INDEX_INACTIVE)
        cursor->floor = inactive_until(subscription, stream);

    struct live_index index = {
        .offset = htobe64(cursor->offset),
        .packet_size = htobe64(header->packet_size),
        .content_size = htobe64(header->content_size),
        .timestamp_begin = htobe64(header->timestamp_begin),
        .timestamp_end = htobe64(cursor->floor),
        .events_discarded = htobe64(header->events_discarded),
        .stream_class_id = htobe64(header->stream_id),
        .status = htobe32(status),
        .flags = htobe32(flags),
    };

    buffer_append(reply, &index, sizeof index);
    if (status == LIVE_INDEX_ENDED)
        remove_stream(subscription, stream);
    return true;
}

bool subscription_read_packet(struct subscription *subscription, uint64_t stream_id,
                              uint64_t offset, size_t size, struct buffer *reply)
{
    struct subscribed_stream *stream = map_get_pointer(&subscription->streams_by_id, stream_id);
    struct live_packet_reply header = {.status = htobe32(LIVE_PACKET_FAILED)};

    if (!stream)
        return false;
    size = MIN(size, MAX_BYTES_IN_REPLY);

    char *room = buffer_reserve(reply, sizeof header + size);

    if (cursor_read(&stream->cursor, subscription->broadcast, offset, room + sizeof header, size))
        header = (struct live_packet_reply){htobe32(LIVE_OK), htobe32(size), 0};
    memcpy(room, &header, sizeof header);
    reply->size += sizeof header + be32toh(header.size);
    return true;
}

bool subscription_read_metadata(struct subscription *subscription, uint64_t trace_id,
                                struct buffer *reply)
{
    struct subscribed_trace *trace = map_get_pointer(&subscription->traces_by_id, trace_id);

    if (!trace)
        return false;

    promise_metadata(subscription, trace);

    AUTO_BUFFER struct buffer text = trace->promised_metadata;
    struct live_metadata_reply header = {.status = htobe32(LIVE_METADATA_NOTHING_NEW)};
    struct live_metadata_packet packet = {.magic = LIVE_METADATA_MAGIC, .major = 1, .minor = 8};

    trace->promised_metadata = (struct buffer){0};
    if (!text.size) {
        buffer_append(reply, &header, sizeof header);
        return true;
    }

    const size_t packet_size = subscription->broadcast->is_ctf_2 ? 0 : sizeof packet;
    header = (struct live_metadata_reply){htobe64(packet_size + text.size), htobe32(LIVE_OK)};
    packet.content_size = packet.packet_size = (sizeof packet + text.size) * CHAR_BIT;
    memcpy(packet.uuid, trace->uuid, sizeof packet.uuid);
    buffer_append(reply, &header, sizeof header);
    buffer_append(reply, &packet, packet_size);
    buffer_append(reply, text.data, text.size);
    return true;
}
