#include "ctf/reader/cursor.h"

#include "ctf/packet.h"

#include <inttypes.h>
#include <sys/param.h>

/* Far above any file, and far enough below 2^64 that no sum of positions wraps. */
#define MOST_PACKET_BITS (UINT64_C(1) << 60)

static __attribute__((format(printf, 3, 4))) enum cursor_status
corrupt(struct stream_cursor *cursor, uint64_t position, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *cause = vformat_string(format, arguments);
    va_end(arguments);
    cursor->setting->error = error_remedy(
        error_new("Cannot decode %s at offset %" PRIu64 ": %s", cursor_file(cursor)->file->path,
                  cursor->packet_offset + position / 8, cause),
        "The file is damaged, or does not belong with its metadata. To read the rest of the "
        "trace, move the file out of its folder.");
    return CURSOR_FAILED;
}

static enum cursor_status undecodable(struct stream_cursor *cursor, uint64_t position,
                                      enum decode_status status)
{
    if (status == DECODE_NO_OPTION)
        return corrupt(cursor, position, "a variant's tag selects none of its options");
    if (status == DECODE_TOO_WIDE)
        return corrupt(cursor, position, "an integer has more than 64 bits");
    return corrupt(cursor, position, "an event's arrays hold more than %d values",
                   MOST_EVENT_VALUES);
}

static void drop_window(struct stream_cursor *cursor)
{
    free(TAKE(cursor->window));
    cursor->window_size = 0;
    cursor->zeros = (struct zero_run){UINT64_MAX, UINT64_MAX};
    cursor->decoder.limit = 0;
}

/* Points the decoder at what the window holds from `position` to `end`, which may be nothing. */
static void aim(struct stream_cursor *cursor, uint64_t position, uint64_t end)
{
    struct decoder *decoder = &cursor->decoder;
    uint64_t offset = cursor->packet_offset + position / 8;
    uint64_t window_end = cursor->window_offset + cursor->window_size;

    decoder->position = position;
    decoder->limit = 0;
    if (offset < cursor->window_offset || offset >= window_end)
        return;
    decoder->bytes = cursor->window + (offset - cursor->window_offset);
    decoder->first_byte = position / 8;
    decoder->limit = MIN((window_end - cursor->packet_offset) * 8, end);
}

/* Moves the window to start at `position`, with more of what follows than it held before. */
static enum cursor_status read_more(struct stream_cursor *cursor, uint64_t position)
{
    struct byte_source *source = cursor->setting->source;
    const struct source_file *file = cursor_file(cursor)->file;
    uint64_t offset = cursor->packet_offset + position / 8;
    uint64_t window_end = cursor->window_offset + cursor->window_size;
    size_t held = offset >= cursor->window_offset && offset < window_end ? window_end - offset : 0;
    size_t size = MIN(MAX(held * 2, cursor->setting->window_size), MOST_EVENT_BYTES);

    if (offset + held >= file->size)
        return CURSOR_DRY;
    if (held >= MOST_EVENT_BYTES)
        return corrupt(cursor, position, "an event is larger than %d MiB", MOST_EVENT_BYTES >> 20);
    /* A packet that is skipped need not be decompressed. */
    if (file->is_compressed && !held && !position)
        size = source->kind->head_at(file, offset) ?: size;
    size = MIN(size, file->size - offset);
    cursor->window = reallocate(cursor->window, size + DECODE_SLACK, 1);
    cursor->setting->error = source->kind->read(source, file, offset, cursor->window, &size);
    if (cursor->setting->error)
        return CURSOR_FAILED;
    memset(cursor->window + size, 0, DECODE_SLACK);
    cursor->window_offset = offset;
    cursor->window_size = size;
    zero_fill_scan_window(cursor, held);
    return size > held ? CURSOR_READY : CURSOR_DRY;
}

void cursor_fit_plan(struct stream_cursor *cursor)
{
    struct decoder *decoder = &cursor->decoder;
    size_t had = cursor->value_capacity;

    if (cursor->file_index == cursor->files.count || cursor_file(cursor)->plan->slot_count <= had)
        return;
    cursor->value_capacity = cursor_file(cursor)->plan->slot_count;
    decoder->values = reallocate(decoder->values, cursor->value_capacity, sizeof(struct value));
    memset(decoder->values + had, 0, (cursor->value_capacity - had) * sizeof(struct value));
    cursor->event.values = decoder->values;
    free(cursor->spare_values);
    cursor->spare_values = allocate(cursor->value_capacity, sizeof(struct value));
}

static uint64_t integer_of(const struct stream_cursor *cursor, const struct field *field)
{
    return field ? cursor->decoder.values[field->slot].integer : 0;
}

/* With DECODE_DONE, `packet.plan` is NULL if the magic number or the stream's id is wrong. */
static enum decode_status decode_head(struct stream_cursor *cursor)
{
    const struct decode_plan *plan = cursor_file(cursor)->plan;
    struct decoder *decoder = &cursor->decoder;
    struct packet *packet = &cursor->packet;

    decoder_drop_elements(decoder);
    decoder->position = 0;
    packet->plan = NULL;

    enum decode_status status = decode(decoder, plan->header_steps);
    packet->by_role[ROLE_STREAM_CLASS] = integer_of(cursor, plan->by_role[ROLE_STREAM_CLASS]);
    packet->by_role[ROLE_MAGIC] = plan->by_role[ROLE_MAGIC]
                                      ? (uint32_t)integer_of(cursor, plan->by_role[ROLE_MAGIC])
                                      : CTF_PACKET_MAGIC;
    if (status != DECODE_DONE || packet->by_role[ROLE_MAGIC] != CTF_PACKET_MAGIC)
        return status;
    packet->plan = !plan->by_role[ROLE_STREAM_CLASS] && plan->streams.count == 1
                       ? plan->streams.items[0]
                       : plan_find_stream(plan, packet->by_role[ROLE_STREAM_CLASS]);
    return packet->plan ? decode(decoder, packet->plan->packet_steps) : DECODE_DONE;
}

static void describe_packet(struct stream_cursor *cursor)
{
    struct packet *packet = &cursor->packet;
    const struct field *const *fields = packet->plan->by_role;
    uint64_t *by_role = packet->by_role;

    for (int i = ROLE_MAGIC; i < PACKET_ROLE_COUNT; i++)
        by_role[i] = integer_of(cursor, fields[i]);
    packet->has_times = fields[ROLE_PACKET_BEGIN] && fields[ROLE_PACKET_END];
    packet->begin = stream_plan_time(packet->plan, by_role[ROLE_PACKET_BEGIN]);
    packet->end = stream_plan_time(packet->plan, by_role[ROLE_PACKET_END]);
    packet->bits = packet->content_bits = UINT64_MAX;
    packet->is_sound = true;
    if (!fields[ROLE_PACKET_BITS] && !fields[ROLE_CONTENT_BITS])
        return;
    packet->content_bits =
        by_role[fields[ROLE_CONTENT_BITS] ? ROLE_CONTENT_BITS : ROLE_PACKET_BITS];
    packet->bits =
        fields[ROLE_PACKET_BITS] ? by_role[ROLE_PACKET_BITS] : (packet->content_bits + 7) / 8 * 8;
    packet->is_sound = packet->bits % 8 == 0 && packet->bits <= MOST_PACKET_BITS &&
                       packet->content_bits <= packet->bits &&
                       packet->content_bits >= cursor->decoder.position;
}

/* Fills in `packet` from whatever is at the packet's offset. */
static enum cursor_status read_head(struct stream_cursor *cursor)
{
    struct decoder *decoder = &cursor->decoder;
    uint64_t clock = decoder->clock;

    for (;;) {
        aim(cursor, 0, UINT64_MAX);

        enum decode_status decoded = decoder->limit ? decode_head(cursor) : DECODE_SHORT;
        decoder->clock = clock;
        if (decoded == DECODE_DONE)
            break;
        if (decoded != DECODE_SHORT)
            return undecodable(cursor, 0, decoded);

        enum cursor_status status = read_more(cursor, 0);
        if (status != CURSOR_READY)
            return status;
    }
    if (cursor->packet.plan)
        describe_packet(cursor);
    return CURSOR_READY;
}

/* Moves to the next byte that could start a magic number, which is the same in both byte orders. */
static enum cursor_status seek_magic(struct stream_cursor *cursor)
{
    for (;;) {
        aim(cursor, 0, UINT64_MAX);

        const size_t size = cursor->decoder.limit / 8;
        const uint8_t *bytes = cursor->decoder.bytes;
        const uint8_t *found = size ? memchr(bytes, CTF_PACKET_MAGIC & 0xff, size) : NULL;

        cursor->packet_offset += found ? (size_t)(found - bytes) : size;
        if (found)
            return CURSOR_READY;

        enum cursor_status status = read_more(cursor, 0);
        if (status != CURSOR_READY)
            return status;
    }
}

/* Moves to the first whole packet at or after the packet's offset. */
static enum cursor_status seek_packet(struct stream_cursor *cursor)
{
    const struct packet *packet = &cursor->packet, *previous = &cursor->previous;

    if (!cursor_file(cursor)->plan->by_role[ROLE_MAGIC])
        return CURSOR_DRY;
    for (;; cursor->packet_offset++) {
        enum cursor_status status = seek_magic(cursor);

        if (status == CURSOR_READY)
            status = read_head(cursor);
        if (status != CURSOR_READY)
            return status;
        if (packet->plan && packet->is_sound && !zero_fill_hides_head(cursor) &&
            (!previous->plan ||
             packet->by_role[ROLE_STREAM_INSTANCE] == previous->by_role[ROLE_STREAM_INSTANCE]))
            return CURSOR_READY;
    }
}

/* Reports the zeros, in which what starts at `position` has ended, and finds the next packet. */
static enum cursor_status skip_zeros(struct stream_cursor *cursor, uint64_t position)
{
    const struct reader_options *options = &cursor->setting->options;
    const struct source_file *file = cursor_file(cursor)->file;
    const uint64_t from = cursor->packet_offset + position / 8;

    cursor->packet_offset = cursor->zeros.end;
    cursor->plan = NULL;
    cursor->has_skipped_zeros = true;

    enum cursor_status status = seek_packet(cursor);
    if (status == CURSOR_DRY)
        cursor->packet_offset = file->size;
    if (status != CURSOR_FAILED)
        options->on_warning(
            options->context,
            error_remedy(error_new("%s is partly zero-filled; the events from offset %" PRIu64
                                   " to %" PRIu64 " are missing",
                                   file->path, from, cursor->packet_offset),
                         "A crash or an unfinished copy does that. Copy the file again."));
    return status;
}

/* If damage to a compressed file is what ends the bytes after `position`, reports and skips it. */
static bool skip_gap(struct stream_cursor *cursor, uint64_t position)
{
    const struct reader_options *options = &cursor->setting->options;
    const struct source_file *file = cursor_file(cursor)->file;
    const uint64_t from = cursor->packet_offset + position / 8;
    const uint64_t reached = from + (from == cursor->window_offset ? cursor->window_size : 0);
    const uint64_t end =
        file->is_compressed ? cursor->setting->source->kind->gap_end(file, reached) : 0;

    if (!end)
        return false;
    options->on_warning(options->context,
                        error_remedy(error_new("%s is damaged; the events from offset %" PRIu64
                                               " of its plain form to the next whole packet are "
                                               "missing",
                                               file->path, from),
                                     "Copy the file again."));
    drop_window(cursor);
    cursor->packet_offset = end;
    cursor->plan = NULL;
    cursor->has_skipped_zeros = true;
    return true;
}

enum cursor_status cursor_peek(struct stream_cursor *cursor)
{
    const struct packet *packet = &cursor->packet;

    cursor_fit_plan(cursor);
    if (!cursor->packet_offset && cursor_file(cursor)->start) {
        cursor->packet_offset = cursor_file(cursor)->start;
        cursor->has_skipped_zeros = true;
    }

    enum cursor_status status = read_head(cursor);
    while (status == CURSOR_DRY && skip_gap(cursor, 0))
        status = read_head(cursor);
    if (status != CURSOR_READY)
        return status;
    if (zero_fill_hides_head(cursor))
        return skip_zeros(cursor, 0);
    if (packet->by_role[ROLE_MAGIC] != CTF_PACKET_MAGIC && !packet->plan)
        return corrupt(cursor, 0, "a packet does not start with CTF's magic number");
    if (!packet->plan)
        return corrupt(cursor, 0, "the metadata declares no stream %" PRIu64,
                       packet->by_role[ROLE_STREAM_CLASS]);
    if (!packet->is_sound)
        return corrupt(cursor, 0, "a packet of %" PRIu64 " bits cannot hold %" PRIu64, packet->bits,
                       packet->content_bits);
    return CURSOR_READY;
}

/* How far a counter has moved since the last packet. One that went back has started again. */
static uint64_t counted(const struct stream_cursor *cursor, enum field_role role)
{
    const struct field *field = cursor->packet.plan->by_role[role];
    uint64_t now = cursor->packet.by_role[role], before = cursor->previous.by_role[role];

    if (!field || (now < before && field->bits == 64))
        return 0;
    return (now - before) & UINT64_MAX >> (64 - field->bits);
}

static void report_loss(struct stream_cursor *cursor, struct loss loss)
{
    const struct reader_options *options = &cursor->setting->options;

    loss.stream = &cursor->stream;
    loss.has_time = cursor->packet.has_times;
    if (!loss.has_time || (loss.end >= options->begin && loss.begin <= options->end))
        options->on_loss(options->context, &loss);
}

static void report_losses(struct stream_cursor *cursor)
{
    const struct packet *packet = &cursor->packet, *previous = &cursor->previous;
    uint64_t events = counted(cursor, ROLE_DISCARDED), packets = counted(cursor, ROLE_SEQUENCE);

    if (!previous->plan) {
        const struct reader_options *options = &cursor->setting->options;

        cursor->stream.class_id = packet->plan->id;
        if (packets && packet->has_times && options->on_late_start)
            options->on_late_start(options->context, &cursor->stream, packet->begin);
        /* Unless this is the stream's very first packet, the count includes earlier ones' loss. */
        if (events)
            report_loss(cursor, (struct loss){.events = packets ? 0 : events,
                                              .begin = packet->begin,
                                              .end = packet->end});
        return;
    }
    if (events)
        report_loss(cursor,
                    (struct loss){.events = events, .begin = previous->end, .end = packet->end});
    if (packets > 1 && !cursor->has_skipped_zeros)
        report_loss(
            cursor,
            (struct loss){.packets = packets - 1, .begin = previous->end, .end = packet->begin});
}

/* Snapshots that follow each other closely hold some of the same packets. */
static bool repeats_earlier_file(const struct stream_cursor *cursor)
{
    const struct packet *packet = &cursor->packet, *previous = &cursor->previous;

    return previous->plan && cursor->previous_file_index != cursor->file_index &&
           packet->has_times && packet->plan->by_role[ROLE_SEQUENCE] &&
           packet->by_role[ROLE_SEQUENCE] <= previous->by_role[ROLE_SEQUENCE] &&
           packet->by_role[ROLE_PACKET_END] && packet->end <= previous->end;
}

static bool ends_before_range(const struct stream_cursor *cursor)
{
    const struct packet *packet = &cursor->packet;
    int64_t begin = cursor->setting->options.begin;

    return packet_has_whole_times(packet) && packet->end > packet->begin && packet->end < begin &&
           (uint64_t)begin - packet->end > LATE_EVENT_NANOSECONDS;
}

static void leave_packet(struct stream_cursor *cursor)
{
    struct byte_source *source = cursor->setting->source;

    cursor->packet_offset += cursor->packet.bits / 8;
    cursor->plan = NULL;
    cursor->decoder.limit = 0;
    if (source->kind->release)
        source->kind->release(source, cursor_file(cursor)->file, cursor->packet_offset);
}

/* Decodes the head again, from a copy that lasts as long as the packet. */
static void keep_head(struct stream_cursor *cursor)
{
    struct decoder *decoder = &cursor->decoder;
    size_t size = (decoder->position + 7) / 8;
    uint8_t *head = memcpy(allocate(size + DECODE_SLACK, 1), decoder->bytes, size);

    pool_free(&cursor->packet_memory);
    decoder->bytes = head;
    decoder->limit = decoder->position;
    decode_head(cursor);
    cursor->packet_memory = decoder->elements;
    decoder->elements = (struct pool){0};
    pool_adopt(&cursor->packet_memory, head);
}

static enum cursor_status enter_packet(struct stream_cursor *cursor)
{
    enum cursor_status status = cursor_peek(cursor);
    bool is_wanted = false;

    if (status != CURSOR_READY)
        return status;
    if (!repeats_earlier_file(cursor)) {
        report_losses(cursor);
        cursor->previous = cursor->packet;
        cursor->has_skipped_zeros = false;
        cursor->previous_file_index = cursor->file_index;
        is_wanted = !ends_before_range(cursor);
    }
    if (!is_wanted && cursor->packet.bits != UINT64_MAX) {
        leave_packet(cursor);
        return CURSOR_READY;
    }
    keep_head(cursor);
    cursor->plan = cursor->packet.plan;
    cursor->decoder.event_id = cursor->plan->first_event_id;
    return CURSOR_READY;
}

static enum cursor_status explain_event(struct stream_cursor *cursor, uint64_t position,
                                        enum decode_status decoded, bool found)
{
    if (decoded == DECODE_DONE && !found)
        return corrupt(cursor, position, "the metadata declares no event %" PRIu64,
                       cursor->decoder.event_id);
    if (decoded == DECODE_DONE)
        return corrupt(cursor, position, "an event takes no room, so the stream has no end");
    if (decoded == DECODE_SHORT)
        return corrupt(cursor, position, "an event goes on past the end of its packet");
    return undecodable(cursor, position, decoded);
}

static void stop_short_of_zeros(struct stream_cursor *cursor)
{
    const uint64_t begin = cursor->zeros.begin;

    if (begin < cursor->packet_offset + (cursor->decoder.limit + 7) / 8)
        cursor->decoder.limit =
            begin > cursor->packet_offset ? (begin - cursor->packet_offset) * 8 : 0;
}

/* With CURSOR_READY there is an event, unless the cursor is now between packets. */
static enum cursor_status read_event(struct stream_cursor *cursor)
{
    struct decoder *decoder = &cursor->decoder;
    uint64_t position = decoder->position, clock = decoder->clock;

    cursor->event_position = position;
    for (;;) {
        bool found = false;

        decoder_drop_elements(decoder);
        aim(cursor, position, cursor->packet.content_bits);

        enum decode_status decoded =
            position < decoder->limit ? cursor_decode_event(cursor, &found) : DECODE_SHORT;
        enum zero_verdict verdict = ZEROS_NEED_MORE;

        if (decoded == DECODE_DONE && found && decoder->position > position)
            verdict = zero_fill_judge_event(cursor, position, clock);
        else if (decoded != DECODE_SHORT || decoder->limit == cursor->packet.content_bits) {
            if (!zero_fill_explains_failure(cursor, position, clock))
                return explain_event(cursor, position, decoded, found);
            verdict = ZEROS_ARE_DAMAGE;
        }
        if (verdict == ZEROS_ARE_DATA) {
            stop_short_of_zeros(cursor);
            return CURSOR_READY;
        }
        decoder->position = position;
        decoder->clock = clock;
        if (verdict == ZEROS_ARE_DAMAGE)
            return skip_zeros(cursor, position);

        enum cursor_status status = read_more(cursor, position);
        if (status != CURSOR_READY)
            return status == CURSOR_DRY && skip_gap(cursor, position) ? CURSOR_READY : status;
    }
}

static void warn_if_cut_off(struct stream_cursor *cursor)
{
    const struct reader_options *options = &cursor->setting->options;
    const struct source_file *file = cursor_file(cursor)->file;
    uint64_t reached = cursor->packet_offset;
    bool is_whole = reached == file->size;

    if (cursor->plan) {
        reached += (cursor->decoder.position + 7) / 8;
        is_whole = reached == file->size && cursor->packet.bits == UINT64_MAX;
    }
    if (!is_whole && !cursor->setting->source->is_being_written)
        options->on_warning(options->context,
                            error_new("%s is cut off; it was read up to offset %" PRIu64,
                                      file->path, MIN(reached, file->size)));
}

static void leave_file(struct stream_cursor *cursor)
{
    drop_window(cursor);
    cursor->file_index++;
    cursor->packet_offset = 0;
    cursor->plan = NULL;
}

enum cursor_status cursor_advance_slowly(struct stream_cursor *cursor)
{
    while (cursor->file_index < cursor->files.count) {
        enum cursor_status status = CURSOR_READY;

        if (!cursor->plan)
            status = enter_packet(cursor);
        else if (cursor->decoder.position == cursor->packet.content_bits)
            leave_packet(cursor);
        else if ((status = read_event(cursor)) == CURSOR_READY && cursor->plan)
            return status;
        if (status == CURSOR_FAILED) {
            cursor->setting->error = pass_over_damage(cursor->setting, cursor->setting->error);
            if (cursor->setting->error)
                return status;
            leave_file(cursor);
        } else if (status == CURSOR_DRY) {
            drop_window(cursor);
            if (!cursor->setting->source->has_ended &&
                cursor->file_index + 1 == cursor->files.count)
                break;
            warn_if_cut_off(cursor);
            leave_file(cursor);
        }
    }
    return CURSOR_DRY;
}

enum cursor_status cursor_seek(struct stream_cursor *cursor, const struct stream_mark *mark)
{
    leave_file(cursor);
    cursor->file_index = mark ? MIN(mark->file, cursor->files.count) : cursor->files.count;
    if (cursor->file_index == cursor->files.count)
        return CURSOR_DRY;
    cursor->packet_offset = mark->packet_offset;

    enum cursor_status status = cursor_peek(cursor);
    if (status != CURSOR_READY)
        return status;
    /* A packet that follows itself has no loss to report. */
    cursor->previous = cursor->packet;
    cursor->previous_file_index = cursor->file_index;
    status = enter_packet(cursor);
    /* An event's own time is as good as the one before it to complete its short timestamp. */
    cursor->decoder.clock = mark->clock;
    cursor->decoder.position = MIN(mark->position, cursor->packet.content_bits);
    return status;
}

void cursor_free(struct stream_cursor *cursor)
{
    drop_window(cursor);
    decoder_drop_elements(&cursor->decoder);
    pool_free(&cursor->packet_memory);
    free(cursor->decoder.values);
    free(cursor->spare_values);
    VECTOR_FREE(&cursor->files);
}
