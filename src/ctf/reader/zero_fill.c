#include "ctf/reader/zero_fill.h"

#include "ctf/reader/cursor.h"

#include <sys/param.h>

enum {
    /* A disk's sector. A shorter run is a suspect only at the end of its file. */
    LONG_RUN = 512,
    STRIDE = LONG_RUN / 2,
    LONGEST_HEADER = 64,
    /* A narrower timestamp is zero too often to prove anything. */
    LEAST_CLOCK_BITS = 24,
};

static const uint8_t zeros[LONGEST_HEADER + DECODE_SLACK];

static size_t start_of_zeros(const uint8_t *bytes, size_t at, size_t lowest)
{
    while (at >= lowest + sizeof(uint64_t) && !load_word(bytes + at - sizeof(uint64_t)))
        at -= sizeof(uint64_t);
    while (at > lowest && !bytes[at - 1])
        at--;
    return at;
}

static size_t end_of_zeros(const uint8_t *bytes, size_t at, size_t size)
{
    while (at + sizeof(uint64_t) <= size && !load_word(bytes + at))
        at += sizeof(uint64_t);
    while (at < size && !bytes[at])
        at++;
    return at;
}

static uint64_t window_end(const struct stream_cursor *cursor)
{
    return cursor->window_offset + cursor->window_size;
}

static bool window_ends_file(const struct stream_cursor *cursor)
{
    return window_end(cursor) >= cursor_file(cursor)->file->size;
}

/* A long run holds a whole stride, so one look in each is enough. */
static void find_run(struct stream_cursor *cursor, size_t from)
{
    const uint8_t *bytes = cursor->window;
    const size_t size = cursor->window_size;
    size_t begin = size, end = size;

    for (size_t at = from; at + STRIDE <= size; at += STRIDE) {
        if (__builtin_expect(load_word(bytes + at) || load_word(bytes + at + STRIDE / 2) ||
                                 load_word(bytes + at + STRIDE - sizeof(uint64_t)),
                             1))
            continue;
        begin = start_of_zeros(bytes, at, from);
        end = end_of_zeros(bytes, at, size);
        if (end - begin >= LONG_RUN)
            break;
        begin = end = size;
    }
    if (begin == size && window_ends_file(cursor))
        begin = start_of_zeros(bytes, size, from);
    cursor->zeros = begin == size ? (struct zero_run){UINT64_MAX, UINT64_MAX}
                                  : (struct zero_run){cursor->window_offset + begin,
                                                      cursor->window_offset + end};
}

void zero_fill_scan_window(struct stream_cursor *cursor, uint64_t least_size)
{
    const size_t size = cursor->window_size;

    /* A few zeros at the end may be the start of a long run, so they wait for the next window. */
    if (!window_ends_file(cursor) && size > least_size + LONG_RUN) {
        const size_t kept = start_of_zeros(cursor->window, size, size - LONG_RUN);

        if (kept > size - LONG_RUN)
            cursor->window_size = kept;
    }
    find_run(cursor, 0);
}

/* Positions count bits from the start of the packet, and offsets bytes from that of the file. */
static uint64_t offset_of(const struct stream_cursor *cursor, uint64_t position)
{
    return cursor->packet_offset + position / 8;
}

static void forget_runs_before(struct stream_cursor *cursor, uint64_t offset)
{
    while (cursor->zeros.end <= offset)
        find_run(cursor, cursor->zeros.end - cursor->window_offset);
}

/* Where a header of zeros at `position` would end, or 0 if such a header proves nothing. */
static uint64_t end_of_blank_header(const struct stream_cursor *cursor, uint64_t position)
{
    struct decoder blank = {.bytes = zeros,
                            .first_byte = position / 8,
                            .position = position,
                            .limit = position / 8 * 8 + LONGEST_HEADER * 8,
                            .clock = 1,
                            .values = cursor->spare_values};
    const enum decode_status status = decode(&blank, cursor->packet.plan->header_steps);

    decoder_drop_elements(&blank);
    /* A timestamp of zero has wrapped the clock to the first value that is too wide for it. */
    return status == DECODE_DONE && !(blank.clock % (1 << LEAST_CLOCK_BITS)) ? blank.position : 0;
}

static bool covers_header(const struct stream_cursor *cursor, uint64_t position, uint64_t clock)
{
    const uint64_t offset = offset_of(cursor, position);

    if (!clock || position >= cursor->packet.content_bits || offset < cursor->zeros.begin ||
        offset >= cursor->zeros.end)
        return false;

    const uint64_t end = end_of_blank_header(cursor, position);

    return end && offset_of(cursor, MIN(end, cursor->packet.content_bits) + 7) <= cursor->zeros.end;
}

static bool covers_next_magic(const struct stream_cursor *cursor)
{
    return cursor_file(cursor)->plan->by_role[ROLE_MAGIC] &&
           cursor->zeros.end > offset_of(cursor, cursor->packet.bits);
}

/* The zeros begin or end within the event's header. */
static bool has_torn_time(const struct stream_cursor *cursor, uint64_t position)
{
    const struct packet *packet = &cursor->packet;
    const int64_t time = cursor->event.time;

    if (!packet_has_whole_times(packet) || (time >= packet->begin && time <= packet->end))
        return false;
    return (time < packet->begin ? (uint64_t)packet->begin - time : (uint64_t)time - packet->end) >
               LATE_EVENT_NANOSECONDS &&
           cursor->zeros.begin < offset_of(cursor, end_of_blank_header(cursor, position));
}

enum zero_verdict zero_fill_judge_event(struct stream_cursor *cursor, uint64_t position,
                                        uint64_t clock)
{
    const uint64_t end = cursor->decoder.position, end_offset = offset_of(cursor, end);

    forget_runs_before(cursor, offset_of(cursor, position));
    while (cursor->zeros.begin < offset_of(cursor, end + 7)) {
        if (covers_header(cursor, position, clock) || has_torn_time(cursor, position))
            return ZEROS_ARE_DAMAGE;
        if (cursor->zeros.end <= end_offset) {
            forget_runs_before(cursor, cursor->zeros.end);
            continue;
        }
        /* If what follows is lost, nobody can say how much of this event was lost with it. */
        if (end == cursor->packet.content_bits ? covers_next_magic(cursor)
                                               : covers_header(cursor, end, cursor->decoder.clock))
            return ZEROS_ARE_DAMAGE;
        break;
    }
    return cursor->zeros.begin < offset_of(cursor, end + 7) &&
                   cursor->zeros.end == window_end(cursor) && !window_ends_file(cursor) &&
                   window_end(cursor) <= end_offset + LONGEST_HEADER
               ? ZEROS_NEED_MORE
               : ZEROS_ARE_DATA;
}

static bool is_long(const struct zero_run *run)
{
    return run->end - run->begin >= LONG_RUN;
}

bool zero_fill_hides_head(struct stream_cursor *cursor)
{
    const struct packet *packet = &cursor->packet;
    const uint64_t head_end = offset_of(cursor, cursor->decoder.position);

    forget_runs_before(cursor, cursor->packet_offset);
    if (cursor->zeros.begin >= head_end || cursor->zeros.end < head_end)
        return false;
    if (!packet->plan || !packet->is_sound)
        return is_long(&cursor->zeros) || cursor->zeros.end > head_end;
    return covers_header(cursor, cursor->decoder.position,
                         packet->by_role[ROLE_PACKET_BEGIN] ?: cursor->decoder.clock);
}

bool zero_fill_explains_failure(struct stream_cursor *cursor, uint64_t position, uint64_t clock)
{
    forget_runs_before(cursor, offset_of(cursor, position));
    return covers_header(cursor, position, clock) ||
           (is_long(&cursor->zeros) &&
            cursor->zeros.begin < offset_of(cursor, position) + LONGEST_HEADER);
}
