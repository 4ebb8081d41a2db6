#include "session/record/late_entries.h"

#include "analysis/providers.h"
#include "analysis/symbols/task_ids.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "ctf/packet.h"
#include "session/conversion.h"
#include "shared/ring/layout.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    /* In a record's size. */
    IS_LATE = 1 << 15,
    /* By which a program's reading of the clock differs from a ring's. */
    USUAL_SKEW_NS = 250,
    MOST_SKEW_NS = 5000,
};

/* A place among a stream file's records, whose sizes only the reader can tell. */
struct record_walk {
    size_t at, packet_end, next_packet;
    uint64_t time; /* as the file has it, with no offset to the Epoch */
    uint32_t id;
    uint64_t wait;
    size_t body; /* where the latest record's contexts start */
};

struct late_entry {
    uint64_t time;
    size_t body;
    uint32_t id, body_size;
};

struct call_stream {
    char *path;
    const char *bytes;
    size_t size;
    mode_t mode;
    struct record_walk walk;
    VECTOR(uint16_t) record_sizes;
    VECTOR(struct late_entry) entries;
    struct map
        passed_waits; /* of late entries, by the `body` of the record that tells of them now */
};

struct entry_mover {
    VECTOR(struct call_stream) streams; /* by the reader's number for each file */
    struct map latest_times, waits;     /* by thread */
};

static struct ctf_packet packet_at(const struct call_stream *stream, size_t offset)
{
    struct ctf_packet packet;

    memcpy(&packet, stream->bytes + offset, sizeof packet);
    return packet;
}

static void enter_packet(const struct call_stream *stream, struct record_walk *walk)
{
    const struct ctf_packet packet = packet_at(stream, walk->next_packet);

    walk->at = walk->next_packet + sizeof packet;
    walk->packet_end = walk->next_packet + packet.content_size / 8;
    walk->next_packet += packet.packet_size / 8;
    walk->time = packet.timestamp_begin;
}

/* docs/ring.md has the three headers. */
static void read_header(const struct call_stream *stream, struct record_walk *walk)
{
    const char *header = stream->bytes + walk->at;
    uint64_t wait_began;
    uint32_t low_time;
    uint16_t id;

    memcpy(&id, header, sizeof id);
    memcpy(&low_time, header + sizeof id, sizeof low_time);
    walk->wait = 0;
    if (id < RECORD_WAITED_ID) {
        walk->id = id;
        walk->time += (uint32_t)(low_time - walk->time);
        walk->body = walk->at + RECORD_COMPACT_HEADER;
        return;
    }
    walk->body =
        walk->at + (id == RECORD_WAITED_ID ? RECORD_WAITED_HEADER : RECORD_EXTENDED_HEADER);
    memcpy(&walk->id, header + sizeof id, sizeof walk->id);
    memcpy(&wait_began, header + sizeof id + sizeof walk->id, sizeof wait_began);
    memcpy(&walk->time, stream->bytes + walk->body - sizeof walk->time, sizeof walk->time);
    walk->wait = walk->time - wait_began;
}

static struct error *open_stream(struct call_stream *stream, const char *path)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (file < 0 || fstat(file, &status) != 0)
        return error_system(errno, "Cannot open %s", path);

    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return error_system(errno, "Cannot map %s", path);
    *stream = (struct call_stream){copy_string(path), bytes, status.st_size,
                                   .mode = status.st_mode & 0777};
    return NULL;
}

struct call_class {
    const struct field *tid, *began;
    uint64_t origin;
};

/*
 * The two readings of the clock may disagree a little, and the thread's order must hold. An entry
 * that is far behind was overtaken by a signal handler's events, which belong inside its call.
 */
static uint64_t true_time(uint64_t began, uint64_t latest_of_thread)
{
    return began + MOST_SKEW_NS < latest_of_thread ? began + USUAL_SKEW_NS
                                                   : MAX(began, latest_of_thread + 1);
}

static struct error *note_record(struct entry_mover *mover, const struct event_place *place,
                                 const struct call_class *class, const struct ctf_event *event)
{
    while (mover->streams.count <= place->file_index)
        (void)VECTOR_ADD(&mover->streams);

    struct call_stream *stream = &mover->streams.items[place->file_index];
    struct record_walk *walk = &stream->walk;
    if (!stream->path)
        TRY(open_stream(stream, place->path));
    while (walk->at == walk->packet_end)
        enter_packet(stream, walk);
    read_header(stream, walk);

    const size_t end = place->end_bit / 8;
    const uint64_t thread =
        hash_pair(class->origin, class->tid ? event_value(event, class->tid)->integer : 0);
    const uint64_t began = class->began ? event_value(event, class->began)->integer : 0;
    const uint64_t wait = map_remove(&mover->waits, thread);
    const uint64_t latest = map_get(&mover->latest_times, thread);
    uint64_t time = walk->time;

    if (end - walk->at >= IS_LATE)
        return error_new("%s has an event that is too large", stream->path);
    *VECTOR_ADD(&stream->record_sizes) = (end - walk->at) | (began ? IS_LATE : 0);
    walk->at = end;
    if (began) {
        time = MIN(time, true_time(began, latest));
        *VECTOR_ADD(&stream->entries) =
            (struct late_entry){time, walk->body, walk->id, end - walk->body};
    }
    if (began && wait + walk->wait)
        map_set(&mover->waits, thread, wait + walk->wait);
    else if (wait)
        map_set(&stream->passed_waits, walk->body, wait);
    map_set(&mover->latest_times, thread, MAX(time, latest) ?: 1);
    return NULL;
}

/* A thread moves between CPUs, so its order shows only when all of their files are merged. */
static struct error *find_entries(struct entry_mover *mover, const char *trace)
{
    struct reader_options options = reader_quiet_options();
    AUTO(reader_close) struct reader *reader = NULL;

    options.wants_file = is_file_of_calls;
    TRY(reader_open(&(string_vector){.items = (char **)&trace, .count = 1}, &options, &reader));

    AUTO_FREE struct call_class *classes = allocate(reader_class_count(reader), sizeof *classes);
    for (size_t index = 0; index < reader_class_count(reader); index++) {
        const struct event_class *class = reader_class(reader, index);

        classes[index] =
            (struct call_class){event_class_tid(class), event_class_field(class, CALL_FIELD_BEGAN),
                                hash_pair(class->trace->index, event_class_pid_ns(class))};
    }
    for (const struct ctf_event *event; (event = reader_next(reader));) {
        const struct event_place place = reader_place(reader);

        TRY(note_record(mover, &place, &classes[event->class->index], event));
    }
    return reader_take_error(reader);
}

struct stream_copy {
    const struct call_stream *stream;
    FILE *file;
    struct buffer records; /* of the packet that is being made */
    struct ctf_packet packet;
    uint64_t time, written, dropped_packets;
    size_t next_entry, next_record;
};

static void put_header(struct stream_copy *copy, uint32_t id, uint64_t time, uint64_t wait)
{
    const bool is_compact = !wait && id < RECORD_WAITED_ID && !((time - copy->time) >> 32);
    const uint16_t tag = is_compact ? id : wait ? RECORD_WAITED_ID : RECORD_EXTENDED_ID;

    buffer_append(&copy->records, &tag, sizeof tag);
    buffer_append(&copy->records, &(uint32_t){is_compact ? time : id}, sizeof(uint32_t));
    if (wait)
        buffer_append(&copy->records, &(uint64_t){time - wait}, sizeof time);
    if (!is_compact)
        buffer_append(&copy->records, &time, sizeof time);
    copy->time = time;
}

static void put_entries_before(struct stream_copy *copy, uint64_t time)
{
    const struct call_stream *stream = copy->stream;

    for (; copy->next_entry < stream->entries.count; copy->next_entry++) {
        const struct late_entry *entry = &stream->entries.items[copy->next_entry];

        if (entry->time > time)
            return;
        /* A flight recorder has overwritten that moment, and would have the entry with it. */
        if (entry->time < copy->time && !copy->written && copy->packet.packet_seq_num)
            continue;
        put_header(copy, entry->id, MAX(entry->time, copy->time), 0);
        buffer_append(&copy->records, stream->bytes + entry->body, entry->body_size - sizeof time);
        buffer_append(&copy->records, &(uint64_t){0}, sizeof time);
    }
}

static void fill_packet(struct stream_copy *copy, struct record_walk *walk)
{
    const struct call_stream *stream = copy->stream;

    copy->records.size = 0;
    copy->time = copy->packet.timestamp_begin;
    while (walk->at < walk->packet_end && copy->next_record < stream->record_sizes.count) {
        const uint16_t size = stream->record_sizes.items[copy->next_record++];

        read_header(stream, walk);
        walk->at += size & ~IS_LATE;
        if (size & IS_LATE)
            continue;
        put_entries_before(copy, walk->time);
        put_header(copy, walk->id, walk->time,
                   walk->wait + map_get(&stream->passed_waits, walk->body));
        buffer_append(&copy->records, stream->bytes + walk->body, walk->at - walk->body);
    }
    put_entries_before(copy, copy->packet.timestamp_end);
}

/* The packets keep their times and their counts of losses, and only their records change. */
static void copy_packets(struct stream_copy *copy)
{
    const struct call_stream *stream = copy->stream;

    for (struct record_walk walk = {0}; walk.next_packet + sizeof copy->packet <= stream->size;) {
        copy->packet = packet_at(stream, walk.next_packet);
        enter_packet(stream, &walk);
        fill_packet(copy, &walk);

        const bool is_last = walk.next_packet + sizeof copy->packet > stream->size;
        /* Trace Compass stops at an empty packet. */
        if (!copy->records.size && copy->written && !is_last) {
            copy->dropped_packets++;
            continue;
        }

        /* Readers take a file that is shorter than its listed size for a damaged copy. */
        const uint64_t size = sizeof copy->packet + copy->records.size;
        const uint64_t padding =
            is_last ? stream->size - MIN(stream->size, copy->written + size) : 0;
        copy->packet.content_size = 8 * size;
        copy->packet.packet_size = 8 * (size + padding);
        copy->packet.packet_seq_num -= copy->dropped_packets;
        memset(buffer_reserve(&copy->records, padding), 0, padding);
        fwrite(&copy->packet, sizeof copy->packet, 1, copy->file);
        fwrite(copy->records.data, copy->records.size + padding, 1, copy->file);
        copy->written += size;
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct late_entry *a = left, *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->body < b->body ? -1 : 1;
}

static struct error *rewrite(struct call_stream *stream)
{
    const char *name = basename(stream->path);
    AUTO_FREE char *draft =
        format_string("%.*s.%s.new", (int)(name - stream->path), stream->path, name);
    struct stream_copy copy = {stream, .file = fopen(draft, "we")};

    if (!copy.file)
        return error_system(errno, "Cannot create %s", draft);
    fchmod(fileno(copy.file), stream->mode);
    if (stream->entries.count)
        qsort(stream->entries.items, stream->entries.count, sizeof(struct late_entry),
              compare_entries);
    copy_packets(&copy);
    buffer_free(&copy.records);

    const bool has_failed = ferror(copy.file);
    if (fclose(copy.file) == 0 && !has_failed && rename(draft, stream->path) == 0)
        return NULL;

    struct error *error = error_system(errno, "Cannot write %s", draft);
    unlink(draft);
    return error;
}

static struct error *move_in_plain_files(const char *trace)
{
    struct entry_mover mover = {0};
    struct error *error = find_entries(&mover, trace);

    VECTOR_FOR_EACH(stream, &mover.streams) {
        if (!error && (stream->entries.count || stream->passed_waits.count))
            error = rewrite(stream);
        if (stream->path)
            munmap((void *)stream->bytes, stream->size);
        free(stream->path);
        VECTOR_FREE(&stream->record_sizes);
        VECTOR_FREE(&stream->entries);
        map_free(&stream->passed_waits);
    }
    VECTOR_FREE(&mover.streams);
    map_free(&mover.latest_times);
    map_free(&mover.waits);
    return error;
}

/* Only calls that were slow are there, so their files are small enough to be plain for a while. */
struct error *late_entries_move(const char *trace, bool is_compressed)
{
    struct trace_conversion conversion = {.wants_file = is_file_of_calls};
    struct error *error = is_compressed ? convert_in_place(&conversion, trace) : NULL;

    error = error ?: move_in_plain_files(trace);
    conversion.compresses = true;
    if (conversion.files)
        error_warn(convert_in_place(&conversion, trace));
    return error_prefix(error, "The trace has entries at the ends of their calls");
}
