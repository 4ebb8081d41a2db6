/*
 * A viewer merges the streams that it knows, and stops with an error if one that it learns of later
 * starts in its past. So each watch has one made-up stream, the gate. It stays at the session's
 * horizon, which keeps the viewer from running ahead, and does not move while any stream is
 * unannounced. babeltrace 2.0 hears of new streams only along with a packet, so the gate has an
 * empty one for the purpose.
 */
#include "stream/live/watch.h"

#include "base/hash.h"
#include "stream/live/abi.h"
#include "stream/live/cursor.h"
#include "stream/live/declarations.h"

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    /* Past these, a viewer gets an error. */
    MAX_STREAMS = 16384,
    MAX_UNREAD_FILES = 65536,
    MAX_CLASSES = 1 << 20,
    MAX_STREAMS_IN_REPLY = 64,
    MAX_BYTES_IN_REPLY = 1 << 20,
};

/* No ring has this number. */
#define GATE_INSTANCE INT64_MAX

struct watched_trace {
    uint64_t id; /* also that of its metadata stream */
    uint8_t uuid[16];
    struct declarations declarations;
    size_t stream_count; /* a viewer forgets a trace with its last stream */
};

struct watched_stream {
    uint64_t id, key;
    struct watched_trace *trace; /* NULL until it is announced */
    char *newest_path;
    unsigned lag; /* in clock cycles */
    bool ended;
    struct live_cursor cursor;
};

struct watch {
    struct broadcast *broadcast;
    VECTOR(struct watched_stream *) streams; /* the announced ones come first */
    size_t announced, unread_files, streams_added, classes;
    struct watched_stream *gate;
    struct map streams_by_key, streams_by_id, traces_by_uuid, traces_by_id;
    bool overwhelmed;
};

/* Keeps the count of unread files right across a change to a stream's cursor. */
#define COUNTED(watch, stream, change)                          \
    do {                                                        \
        (watch)->unread_files -= (stream)->cursor.unread.count; \
        change;                                                 \
        (watch)->unread_files += (stream)->cursor.unread.count; \
    } while (0)

static uint64_t uuid_key(const uint8_t uuid[16])
{
    return hash_bytes(uuid, 16);
}

/* A stream is the same from one file to the next, and its packets start with what names it. */
static uint64_t stream_key(const struct ctf_packet *header)
{
    return hash_bytes(header, offsetof(struct ctf_packet, timestamp_begin));
}

struct watch *watch_new(struct broadcast *broadcast)
{
    struct watch *watch = NEW(struct watch);

    watch->broadcast = broadcast;
    return watch;
}

static void remove_stream(struct watch *watch, struct watched_stream *stream)
{
    struct watched_trace *trace = stream->trace;
    size_t index = watch->streams.count - 1;

    while (watch->streams.items[index] != stream)
        index--;
    VECTOR_REMOVE(&watch->streams, index);
    map_remove(&watch->streams_by_key, stream->key);
    map_remove(&watch->streams_by_id, stream->id);
    watch->announced -= trace != NULL;
    if (trace && !--trace->stream_count) {
        map_remove(&watch->traces_by_uuid, uuid_key(trace->uuid));
        map_remove(&watch->traces_by_id, trace->id);
        watch->classes -= trace->declarations.sent.count;
        declarations_free(&trace->declarations);
        free(trace);
    }
    if (stream == watch->gate)
        watch->gate = NULL;
    COUNTED(watch, stream, cursor_free(&stream->cursor, watch->broadcast));
    free(stream->newest_path);
    free(stream);
}

void watch_free(struct watch *watch)
{
    while (watch->streams.count)
        remove_stream(watch, watch->streams.items[watch->streams.count - 1]);
    VECTOR_FREE(&watch->streams);
    map_free(&watch->streams_by_key);
    map_free(&watch->streams_by_id);
    map_free(&watch->traces_by_uuid);
    map_free(&watch->traces_by_id);
    free(watch);
}

struct broadcast *watch_broadcast(const struct watch *watch)
{
    return watch->broadcast;
}

size_t watch_stream_count(const struct watch *watch)
{
    return watch->streams.count;
}

static struct watched_stream *add_stream(struct watch *watch, const struct ctf_packet *header,
                                         const char *path)
{
    struct watched_stream *stream = NEW(struct watched_stream);

    stream->id = ++watch->broadcast->all->last_id;
    stream->lag = watch->streams_added++ % MAX_STREAMS;
    stream->key = stream_key(header);
    stream->newest_path = copy_string(path);
    cursor_init(&stream->cursor, header, watch->gate ? watch->gate->cursor.floor : 0);
    map_set_pointer(&watch->streams_by_key, stream->key, stream);
    return *VECTOR_ADD(&watch->streams) = stream;
}

static void add_gate(struct watch *watch, const struct ctf_packet *model, const char *path)
{
    AUTO_FREE char *gate_path = format_string("%.*shorizon", (int)(basename(path) - path), path);
    struct ctf_packet header = *model;

    header.stream_instance_id = GATE_INSTANCE;
    header.events_discarded = 0;
    watch->gate = add_stream(watch, &header, gate_path);
}

void watch_add_packet(struct watch *watch, const char *path, uint64_t offset, uint64_t size,
                      const struct ctf_packet *header)
{
    watch->overwhelmed |=
        watch->streams.count >= MAX_STREAMS || watch->unread_files >= MAX_UNREAD_FILES;
    if (watch->overwhelmed)
        return;
    if (!watch->gate)
        add_gate(watch, header, path);

    struct watched_stream *stream = map_get_pointer(&watch->streams_by_key, stream_key(header))
                                        ?: add_stream(watch, header, path);

    if (strcmp(stream->newest_path, path) != 0) {
        free(stream->newest_path);
        stream->newest_path = copy_string(path);
    }
    stream->ended = false;
    COUNTED(watch, stream, cursor_add(&stream->cursor, path, offset, size));
}

void watch_truncate(struct watch *watch, const char *path, uint64_t size)
{
    VECTOR_FOR_EACH(stream, &watch->streams)
        COUNTED(watch, *stream, cursor_truncate(&(*stream)->cursor, path, size));
}

void watch_move(struct watch *watch, const char *from, const char *to)
{
    VECTOR_FOR_EACH(item, &watch->streams) {
        struct watched_stream *stream = *item;

        COUNTED(watch, stream, cursor_move(&stream->cursor, from, to));
        follow_move(&stream->newest_path, from, to);
        if (stream->trace)
            follow_move(&stream->trace->declarations.folder, from, to);
    }
}

void watch_end_stream(struct watch *watch, const char *path)
{
    VECTOR_FOR_EACH(stream, &watch->streams)
        (*stream)->ended |= strcmp((*stream)->newest_path, path) == 0;
}

static void put_stream(struct buffer *reply, uint64_t id, const struct watched_trace *trace,
                       const char *name)
{
    struct live_stream entry = {htobe64(id), htobe64(trace->id), htobe32(id == trace->id), "", ""};

    snprintf(entry.folder, sizeof entry.folder, "%s", trace->declarations.folder);
    snprintf(entry.name, sizeof entry.name, "%s", name);
    buffer_append(reply, &entry, sizeof entry);
}

static void announce(struct watch *watch, struct watched_stream *stream, struct buffer *entries)
{
    const uint8_t *uuid = stream->cursor.header.uuid;
    struct watched_trace *trace = map_get_pointer(&watch->traces_by_uuid, uuid_key(uuid));

    if (!trace) {
        trace = NEW(struct watched_trace);
        trace->id = ++watch->broadcast->all->last_id;
        declarations_locate(&trace->declarations, stream->newest_path);
        memcpy(trace->uuid, uuid, sizeof trace->uuid);
        map_set_pointer(&watch->traces_by_uuid, uuid_key(uuid), trace);
        map_set_pointer(&watch->traces_by_id, trace->id, trace);
        put_stream(entries, trace->id, trace, "metadata");
    }
    trace->stream_count++;
    stream->trace = trace;
    map_set_pointer(&watch->streams_by_id, stream->id, stream);
    put_stream(entries, stream->id, trace, basename(stream->newest_path));
}

void watch_list_new_streams(struct watch *watch, struct buffer *reply)
{
    AUTO_BUFFER struct buffer entries = {0};
    size_t end = MIN(watch->streams.count, watch->announced + MAX_STREAMS_IN_REPLY);
    uint32_t status = LIVE_STREAMS_NOTHING_NEW;

    while (watch->announced < end)
        announce(watch, watch->streams.items[watch->announced++], &entries);
    if (entries.size)
        status = LIVE_OK;
    /* A viewer that hears of the end drops the streams that it has not finished. */
    else if (watch->broadcast->ended && !watch->streams.count)
        status = LIVE_STREAMS_ENDED;

    struct live_stream_list list = {htobe32(status),
                                    htobe32(entries.size / sizeof(struct live_stream))};

    buffer_append(reply, &list, sizeof list);
    if (entries.size)
        buffer_append(reply, entries.data, entries.size);
}

static uint32_t advance_gate(struct watch *watch, uint32_t *flags)
{
    if (watch->announced == watch->streams.count)
        return watch->broadcast->ended ? LIVE_INDEX_ENDED : LIVE_INDEX_INACTIVE;
    cursor_make_empty(&watch->gate->cursor);
    *flags |= LIVE_FLAG_NEW_STREAM;
    return LIVE_OK;
}

static uint32_t advance_stream(struct watch *watch, struct watched_stream *stream, uint32_t *flags)
{
    struct declarations *declarations = &stream->trace->declarations;
    bool found;

    COUNTED(watch, stream, found = cursor_next(&stream->cursor, watch->broadcast));
    if (!found)
        return stream->ended || watch->broadcast->ended ? LIVE_INDEX_ENDED : LIVE_INDEX_INACTIVE;
    /* After a rotation, the metadata that a packet needs is the copy beside it. */
    if (stream->cursor.path)
        declarations_locate(declarations, stream->cursor.path);
    if (declarations_may_have_news(declarations, watch->broadcast))
        *flags |= LIVE_FLAG_NEW_METADATA;
    return LIVE_OK;
}

/* babeltrace2 warns of two streams that are inactive up to the same time, hence the lag. */
static uint64_t inactive_until(const struct watch *watch, const struct watched_stream *stream)
{
    return watch->broadcast->horizon - MIN(watch->broadcast->horizon, stream->lag);
}

bool watch_awaits_streams(const struct watch *watch)
{
    return !watch->streams.count && !watch->broadcast->ended;
}

bool watch_awaits_index(const struct watch *watch, uint64_t stream_id)
{
    const struct watched_stream *stream = map_get_pointer(&watch->streams_by_id, stream_id);

    return stream && !watch->overwhelmed && !watch->broadcast->ended && !stream->ended &&
           !stream->cursor.unread.count && inactive_until(watch, stream) <= stream->cursor.floor &&
           (stream != watch->gate || watch->announced == watch->streams.count);
}

bool watch_next_index(struct watch *watch, uint64_t stream_id, struct buffer *reply)
{
    struct watched_stream *stream = map_get_pointer(&watch->streams_by_id, stream_id);

    if (!stream)
        return false;

    struct live_cursor *cursor = &stream->cursor;
    const struct ctf_packet *header = &cursor->header;
    uint32_t flags = 0;
    uint32_t status = watch->overwhelmed      ? LIVE_INDEX_FAILED
                      : stream == watch->gate ? advance_gate(watch, &flags)
                                              : advance_stream(watch, stream, &flags);

    if (status == LIVE_INDEX_INACTIVE && inactive_until(watch, stream) <= cursor->floor)
        status = LIVE_INDEX_RETRY;
    else if (status == LIVE_INDEX_INACTIVE)
        cursor->floor = inactive_until(watch, stream);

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
        remove_stream(watch, stream);
    return true;
}

bool watch_read_packet(struct watch *watch, uint64_t stream_id, uint64_t offset, size_t size,
                       struct buffer *reply)
{
    struct watched_stream *stream = map_get_pointer(&watch->streams_by_id, stream_id);
    struct live_packet_reply header = {.status = htobe32(LIVE_PACKET_FAILED)};

    if (!stream)
        return false;
    size = MIN(size, MAX_BYTES_IN_REPLY);

    char *room = buffer_reserve(reply, sizeof header + size);

    if (cursor_read(&stream->cursor, watch->broadcast, offset, room + sizeof header, size))
        header = (struct live_packet_reply){htobe32(LIVE_OK), htobe32(size), 0};
    memcpy(room, &header, sizeof header);
    reply->size += sizeof header + be32toh(header.size);
    return true;
}

bool watch_read_metadata(struct watch *watch, uint64_t trace_id, struct buffer *reply)
{
    struct watched_trace *trace = map_get_pointer(&watch->traces_by_id, trace_id);

    if (!trace)
        return false;

    AUTO_BUFFER struct buffer text = {0};
    struct live_metadata_reply header = {.status = htobe32(LIVE_METADATA_NOTHING_NEW)};
    struct live_metadata_packet packet = {.magic = LIVE_METADATA_MAGIC, .major = 1, .minor = 8};

    watch->classes -= trace->declarations.sent.count;
    if (!watch->overwhelmed)
        declarations_take(&trace->declarations, watch->broadcast, &text);
    watch->classes += trace->declarations.sent.count;
    watch->overwhelmed |= watch->classes > MAX_CLASSES;
    if (!text.size) {
        buffer_append(reply, &header, sizeof header);
        return true;
    }
    header = (struct live_metadata_reply){htobe64(sizeof packet + text.size), htobe32(LIVE_OK)};
    packet.content_size = packet.packet_size = (sizeof packet + text.size) * CHAR_BIT;
    memcpy(packet.uuid, trace->uuid, sizeof packet.uuid);
    buffer_append(reply, &header, sizeof header);
    buffer_append(reply, &packet, sizeof packet);
    buffer_append(reply, text.data, text.size);
    return true;
}
