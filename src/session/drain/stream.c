#include "session/drain/stream.h"

#include "ctf/compressed/compressor.h"
#include "session/drain/layouts.h"

#include <inttypes.h>
#include <sys/eventfd.h>

#define EMPTY_PACKET_NS UINT64_C(3)

enum {
    PADDING_PAGE = 4096,
};

struct noted_step {
    uint64_t step; /* written last */
    struct stream_state state;
};

struct notes {
    uint64_t confirmed;
    struct noted_step steps[2]; /* by their number's parity */
};
_Static_assert(sizeof(struct notes) <= sizeof((struct ring *)0)->drain_notes, "they must fit");

char *stream_path(const struct stream_writer *stream, const struct stream_place *place)
{
    const struct stream_group *group = stream->group;
    AUTO_FREE char *path = format_string("%s%s/%s_%u", group->output->prefix, group->trace->folder,
                                         group->channel, stream->index);

    if (!group->file_size && !place->file_index)
        return TAKE(path);
    return format_string("%s%c%" PRIu64, path, group->file_size ? '_' : '.', place->file_index);
}

static uint64_t largest_packet(uint64_t records_size, bool is_compressed)
{
    return sizeof(struct ctf_packet) + records_size +
           (is_compressed ? most_compressed_growth(records_size) : 0);
}

/* A file may have a packet with no records at each end: see put_run() and stream_end(). */
uint32_t stream_block_margin(uint64_t block_size, uint64_t file_size, bool is_compressed)
{
    const uint64_t fullest = largest_packet(block_size - RECORD_SLACK, is_compressed) +
                             2 * largest_packet(0, is_compressed);

    return file_size && file_size < fullest ? fullest - file_size : 0;
}

static void propose(struct stream_writer *stream, const struct stream_state *next)
{
    struct notes *notes = (struct notes *)stream->notes;

    if (!notes)
        return;

    struct noted_step *slot = &notes->steps[(stream->step + 1) % 2];
    STORE(&slot->step, 0, RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    slot->state = *next;
    STORE(&slot->step, stream->step + 1, RELEASE);
}

static void confirm(struct stream_writer *stream, const struct stream_state *next)
{
    STORE(&stream->revision, stream->revision + 1, RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    stream->state = *next;
    STORE(&stream->revision, stream->revision + 1, RELEASE);
    stream->step++;
    if (stream->notes)
        STORE(&((struct notes *)stream->notes)->confirmed, stream->step, RELEASE);
}

/* For a step that writes nothing. */
static void advance(struct stream_writer *stream, const struct stream_state *next)
{
    propose(stream, next);
    confirm(stream, next);
}

void stream_notes_begin(uint64_t *notes, const struct stream_state *state)
{
    advance(&(struct stream_writer){.notes = notes}, state);
}

struct error *stream_recover(struct stream_writer *stream)
{
    /* Programs can write these. False notes can only mislead about this stream's own files. */
    const struct notes notes = *(const struct notes *)stream->notes;
    const struct noted_step *proposed = &notes.steps[(notes.confirmed + 1) % 2];
    struct store *store = stream->group->output->store;

    stream->step = notes.confirmed;
    if (notes.confirmed)
        stream->state = notes.steps[notes.confirmed % 2].state;
    if (proposed->step != notes.confirmed + 1 || !store ||
        stream->state.place.epoch != stream->group->output->epoch)
        return NULL;

    AUTO_FREE char *path = stream_path(stream, &stream->state.place);
    const uint64_t size = store->kind->size(store, path);
    /* A file that is longer than any step could make it was converted meanwhile, and is not cut. */
    if (size <= stream->state.place.file_size || size > proposed->state.place.file_size)
        return NULL;
    if (size != proposed->state.place.file_size)
        return store->kind->truncate(store, path, stream->state.place.file_size);
    confirm(stream, &proposed->state);
    return NULL;
}

/* Loss counts and times only grow, whatever order they were read in. */
static struct stream_state moved_to(const struct stream_writer *stream, const struct ring_mark *to)
{
    struct stream_state next = stream->state;

    if (to->lost > next.mark.lost) {
        next.place.discarded += to->lost - next.mark.lost;
        next.totals.refused += to->lost - next.mark.lost;
        next.mark.lost = to->lost;
    }
    if (to->time > next.mark.time)
        next.mark.time = to->time;
    next.mark.position = to->position;
    next.mark.count = to->count;
    return next;
}

static void enter_epoch(struct stream_writer *stream)
{
    const struct drain_output *output = stream->group->output;
    struct stream_state next = stream->state;

    if (next.place.epoch == output->epoch)
        return;
    if (next.place.epoch < output->cleared)
        next.place = (struct stream_place){0};
    next.place.epoch = output->epoch;
    next.place.file_index = next.place.file_size = next.place.file_is_closed = 0;
    next.place.plain_size = 0;
    advance(stream, &next);
}

/* A run of records, ready for a store but for its packet's head. */
struct packed_run {
    const struct ring_run *run;
    struct buffer pieces; /* empty unless the trace is compressed */
};

static void free_packed(struct packed_run *packed)
{
    buffer_free(&packed->pieces);
}
#define AUTO_PACKED __attribute__((cleanup(free_packed)))

static struct packed_run pack_run(const struct stream_group *group, const struct ring_run *run)
{
    struct packed_run packed = {.run = run};

    if (group->trace->identity.is_compressed)
        compress_records(run->bytes, run->size, stream_group_layouts(group), &packed.pieces);
    return packed;
}

static uint64_t stored_size(const struct packed_run *packed)
{
    return packed->pieces.size ?: sizeof(struct ctf_packet) + packed->run->size;
}

/* Room is kept for a last packet of losses, which must never push the newest records out. */
static bool needs_next_file(const struct stream_writer *stream, const struct packed_run *packed)
{
    const struct stream_group *group = stream->group;
    const struct stream_place *place = &stream->state.place;
    const size_t records_size = packed->run->size;
    const uint64_t needed =
        stored_size(packed) + (records_size ? largest_packet(0, packed->pieces.size) : 0);

    if (!place->file_size || (!records_size && group->file_count == 1))
        return false;
    return (records_size && place->file_is_closed) ||
           (group->file_size && place->file_size + needed > group->file_size);
}

static struct error *make_room(struct stream_writer *stream, const struct packed_run *packed)
{
    const struct stream_group *group = stream->group;
    struct store *store = group->output->store;
    struct stream_state next = stream->state;

    if (!needs_next_file(stream, packed))
        return NULL;
    stream_list_file(stream);
    next.place.file_size = next.place.plain_size = next.place.file_is_closed = 0;
    next.place.file_index++;
    if (group->file_count)
        next.place.file_index %= group->file_count;

    /* If a kill comes between these two, the next drain finds the old file full and does both. */
    AUTO_FREE char *path = stream_path(stream, &next.place);
    if (group->file_size)
        TRY(store->kind->remove(store, path));
    advance(stream, &next);
    return NULL;
}

static void count_bytes(struct drain_output *output, uint64_t size)
{
    const uint64_t limit = LOAD(&output->byte_limit, RELAXED);
    const uint64_t total = __atomic_add_fetch(&output->bytes, size, __ATOMIC_RELAXED);

    if (limit && total >= limit && total - size < limit)
        eventfd_write(output->alarm, 1);
}

/*
 * For a packet of this size, which has records. It is less than a page. One that is cut in
 * mid-block and still owes a count of losses leaves room for the packet of stream_end().
 */
static size_t padding_after(const struct stream_writer *stream, uint64_t size,
                            const struct ring_mark *end, bool owes_count)
{
    const struct stream_group *group = stream->group;
    const bool may_be_last = end->position != ring_block_start(&group->map, end->position);
    const uint64_t left = group->file_size - stream->state.place.file_size - size -
                          (owes_count && may_be_last ? sizeof(struct ctf_packet) : 0);

    if (group->padding == PAD_TO_PAGES)
        return -size % PADDING_PAGE;
    return group->padding == PAD_FULL_FILES && group->file_size && left < PADDING_PAGE ? left : 0;
}

static struct error *put_packet(struct stream_writer *stream, struct stream_state next,
                                uint64_t begin, uint64_t discarded, struct packed_run *packed)
{
    const struct ring_run *run = packed->run;
    const struct stream_group *group = stream->group;
    const struct stream_place *place = &stream->state.place;
    static char zeros[PADDING_PAGE];
    const uint64_t content_size = sizeof(struct ctf_packet) + run->size;
    const bool has_plain_records = run->size && !packed->pieces.size;
    const size_t padding = has_plain_records ? padding_after(stream, content_size, &run->end,
                                                             discarded != next.place.discarded)
                                             : 0;
    const uint64_t size = content_size + padding;
    const uint64_t stored = stored_size(packed) + padding;
    struct ctf_packet packet = {
        .magic = CTF_PACKET_MAGIC,
        .stream_id = group->stream_id,
        .stream_instance_id = stream->index,
        .timestamp_begin = begin,
        .timestamp_end = next.mark.time,
        .content_size = 8 * content_size,
        .packet_size = 8 * size,
        .packet_seq_num = place->sequence,
        .events_discarded = discarded,
        .cpu_id = run->cpu,
    };
    struct iovec parts[] = {
        {&packet, sizeof packet}, {(char *)run->bytes, run->size}, {zeros, padding}};
    const int part_count = padding ? 3 : has_plain_records ? 2 : 1;
    AUTO_FREE char *path = stream_path(stream, place);

    memcpy(packet.uuid, group->trace->identity.uuid, sizeof packet.uuid);
    if (packed->pieces.size) {
        compressed_set_head(&packed->pieces, &packet);
        parts[0] = (struct iovec){packed->pieces.data, packed->pieces.size};
    }
    next.place.file_is_closed = place->file_size && !run->size;
    next.place.file_size += stored;
    next.place.plain_size += size;
    next.place.sequence++;
    next.place.discarded_stored = discarded;
    next.totals.recorded += next.mark.count - stream->state.mark.count;
    next.totals.bytes += stored;

    propose(stream, &next);
    TRY(group->output->store->kind->append(group->output->store, path, place->file_size, parts,
                                           part_count));
    confirm(stream, &next);
    count_bytes(group->output, stored);
    return NULL;
}

/* How far the run's packet could begin after the mark: up to its first record, or its end. */
static uint64_t room_before(const struct stream_writer *stream, const struct ring_run *run)
{
    const uint64_t mark = stream->state.mark.time;
    const uint64_t to_end = run->end.time > mark ? run->end.time - mark : 0;
    uint64_t to_record = to_end;
    uint32_t low_time;
    uint16_t id;

    if (run->size >= RECORD_COMPACT_HEADER) {
        memcpy(&id, run->bytes, sizeof id);
        memcpy(&low_time, run->bytes + sizeof id, sizeof low_time);
        to_record = (uint32_t)(low_time - mark);

        const size_t header =
            id == RECORD_WAITED_ID ? RECORD_WAITED_HEADER : RECORD_EXTENDED_HEADER;
        if (id >= RECORD_WAITED_ID && run->size >= header) {
            memcpy(&to_record, run->bytes + header - sizeof to_record, sizeof to_record);
            to_record -= mark;
        }
    }
    return to_record < to_end ? to_record : to_end;
}

/*
 * babeltrace2 sorts the packets of a stream's files by when they begin, and reverses those that
 * begin together. A packet may last no time at all, so where the records allow it, the next one
 * begins 2 ns later, which also leaves a time for an empty packet between them.
 */
static struct error *put_run(struct stream_writer *stream, const struct ring_run *run)
{
    const struct stream_place *place = &stream->state.place;
    const uint64_t room = room_before(stream, run), gap = room < 2 ? room : 2;
    const uint64_t begin = stream->state.mark.time + gap;
    AUTO_PACKED struct packed_run packed = pack_run(stream->group, run);

    TRY(make_room(stream, &packed));

    /* Readers count loss between two packets, so none may be new in a file's first. */
    const bool owes_loss =
        !place->file_size && moved_to(stream, &run->end).place.discarded != place->discarded_stored;
    const bool defers_loss = owes_loss && gap < 2 && run->size;

    if (owes_loss && !defers_loss) {
        const struct ring_run no_records = {.cpu = run->cpu};
        AUTO_PACKED struct packed_run nothing = pack_run(stream->group, &no_records);
        struct stream_state empty = stream->state;

        empty.mark.time += gap / 2;
        TRY(put_packet(stream, empty, empty.mark.time, place->discarded_stored, &nothing));
    }

    const struct stream_state next = moved_to(stream, &run->end);
    return put_packet(stream, next, begin,
                      defers_loss ? place->discarded_stored : next.place.discarded, &packed);
}

/* Files that are written in a circle are listed on the first lap only, and with no size. */
void stream_list_file(struct stream_writer *stream)
{
    const struct stream_group *group = stream->group;
    const struct stream_place *place = &stream->state.place, *listed = &stream->listed;
    const bool is_listed = listed->epoch == place->epoch &&
                           (group->file_count ? place->file_index <= listed->file_index
                                              : place->file_index == listed->file_index &&
                                                    place->file_size == listed->file_size);

    if (is_listed || !place->file_size || place->epoch != group->output->epoch)
        return;

    AUTO_FREE char *path = stream_path(stream, place);
    if (trace_list_stream(group->trace, group->output, basename(path),
                          group->file_count ? 0 : place->plain_size))
        stream->listed = *place;
}

static struct error *store_or_drop(struct stream_writer *stream, const struct ring_run *run)
{
    const struct stream_place *place = &stream->state.place;
    struct error *error = put_run(stream, run);

    if (error)
        stream_drop(stream, run);
    else if (stream->listed.epoch != place->epoch || stream->listed.file_index != place->file_index)
        stream_list_file(stream);
    return error;
}

struct error *stream_begin(struct stream_writer *stream)
{
    const uint32_t cpu = ring_usual_cpu(&stream->group->map, stream->index);

    enter_epoch(stream);
    if (stream->state.place.file_size)
        return NULL;
    return store_or_drop(stream, &(struct ring_run){.end = stream->state.mark, .cpu = cpu});
}

struct error *stream_write(struct stream_writer *stream, const struct ring_run *run)
{
    enter_epoch(stream);
    if (run->size)
        return store_or_drop(stream, run);

    /* The rest of a block that was flushed. The next packet takes its time and its losses. */
    struct stream_state next = moved_to(stream, &run->end);
    next.mark.time = stream->state.mark.time;
    advance(stream, &next);
    return NULL;
}

bool stream_owes_a_count(const struct stream_writer *stream)
{
    const struct stream_place *place = &stream->state.place;

    return place->discarded != place->discarded_stored &&
           place->epoch >= stream->group->output->cleared;
}

uint64_t stream_backlog(const struct stream_writer *stream)
{
    const uint64_t head = LOAD(&stream->group->map.set->rings[stream->index].head, RELAXED);
    const uint64_t position = stream->state.mark.position;

    return ring_distance(position, head_position(head, position));
}

/* A packet with no records needs a moment of its own: see put_run(). Gives how long it may last. */
static uint64_t reserve_time(const struct stream_writer *stream)
{
    const struct ring_mark *mark = &stream->state.mark;

    if (!stream->notes)
        return EMPTY_PACKET_NS;

    struct ring *ring = &stream->group->map.set->rings[stream->index];
    if (LOAD(&ring->floor, RELAXED) < mark->time + 2 * EMPTY_PACKET_NS)
        STORE(&ring->floor, mark->time + 2 * EMPTY_PACKET_NS, SEQ_CST);
    return !LOAD(&ring->holder, SEQ_CST) &&
                   head_position(LOAD(&ring->head, SEQ_CST), mark->position) == mark->position
               ? EMPTY_PACKET_NS
               : 0;
}

struct error *stream_end(struct stream_writer *stream, uint64_t lost)
{
    const struct stream_group *group = stream->group;
    struct ring_run empty = {.end = stream->state.mark,
                             .cpu = ring_usual_cpu(&group->map, stream->index)};

    if (lost <= empty.end.lost && !stream_owes_a_count(stream))
        return NULL;
    empty.end.lost = lost;
    empty.end.time += reserve_time(stream);
    enter_epoch(stream);

    struct error *error = trace_declare(group->trace, group->output);
    if (error)
        stream_drop(stream, &empty);
    return error ?: store_or_drop(stream, &empty);
}

void stream_drop(struct stream_writer *stream, const struct ring_run *run)
{
    enter_epoch(stream);

    struct stream_state next = moved_to(stream, &run->end);
    const uint64_t count = next.mark.count - stream->state.mark.count;
    next.place.discarded += count;
    next.totals.dropped += count;
    advance(stream, &next);
}

void stream_skip(struct stream_writer *stream, const struct ring_mark *to)
{
    const struct ring_map *map = &stream->group->map;

    enter_epoch(stream);

    const struct ring_mark from = stream->state.mark;
    const uint64_t distance = ring_distance(from.position, to->position);
    const uint64_t blocks = (distance + map->geometry.block_size - 1) / map->geometry.block_size;
    struct stream_state next = moved_to(stream, to);

    /* Readers learn of it from the gap in the packets' numbers. */
    next.place.sequence += blocks;
    next.totals.overwritten_blocks += blocks;
    if (to->count - from.count <= distance / RECORD_COMPACT_HEADER)
        next.totals.overwritten += to->count - from.count;
    advance(stream, &next);
}

void stream_clear(struct stream_writer *stream, const struct ring_mark *to)
{
    struct stream_state next = moved_to(stream, to);

    next.totals = (struct stream_totals){0};
    advance(stream, &next);
}

void stream_totals_add(struct stream_totals *sum, const struct stream_totals *more)
{
    sum->recorded += more->recorded;
    sum->refused += more->refused;
    sum->dropped += more->dropped;
    sum->overwritten += more->overwritten;
    sum->overwritten_blocks += more->overwritten_blocks;
    sum->bytes += more->bytes;
}
