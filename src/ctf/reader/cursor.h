/* Walks one stream's packets and events through a window of bounded size. */
#pragma once

#include "ctf/reader/plan.h"
#include "ctf/reader/seek.h"
#include "ctf/reader/source.h"
#include "ctf/reader/zero_fill.h"

enum {
    MOST_EVENT_BYTES = 64 << 20,
    /* Some versions of LTTng stamp a packet's last event a little after the packet's end. */
    LATE_EVENT_NANOSECONDS = 100000000,
};

/* What a reader's cursors share. */
struct cursor_setting {
    struct byte_source *source;
    struct reader_options options; /* with both callbacks and a range */
    size_t window_size;
    struct error *error;
};

/* Gives the error back, unless the reader's user takes damage and goes on. */
static inline struct error *pass_over_damage(const struct cursor_setting *setting,
                                             struct error *error)
{
    if (!error || !setting->options.on_damage)
        return error;
    setting->options.on_damage(setting->options.context, error);
    return NULL;
}

struct stream_file {
    const struct source_file *file;
    const struct decode_plan *plan;
    int64_t begin;  /* of its first packet */
    size_t number;  /* among the source's files, from 1 */
    uint64_t start; /* the offset of that packet, which is 0 unless zeros come before it */
};

struct packet {
    const struct stream_plan *plan;
    uint64_t by_role[PACKET_ROLE_COUNT]; /* 0 where the plan has none */
    uint64_t bits, content_bits;         /* UINT64_MAX if it lasts as long as its file */
    int64_t begin, end;
    bool has_times;
    bool is_sound; /* its sizes fit each other */
};

/* A packet that was never closed has no end time, and a short one may have wrapped. */
static inline bool packet_has_whole_times(const struct packet *packet)
{
    return packet->has_times && packet->plan->by_role[ROLE_PACKET_END]->bits == 64 &&
           packet->plan->by_role[ROLE_PACKET_BEGIN]->bits == 64 && packet->end >= packet->begin &&
           packet->by_role[ROLE_PACKET_END];
}

struct stream_cursor {
    struct ctf_event event;
    struct decoder decoder;
    uint64_t event_position;        /* where `event` begins in its packet */
    const struct stream_plan *plan; /* NULL between packets */
    struct cursor_setting *setting;
    struct ctf_stream stream;

    VECTOR(struct stream_file) files; /* in time order */
    size_t file_index;
    uint64_t packet_offset; /* in the file */
    struct packet packet, previous;
    size_t previous_file_index;

    uint8_t *window;
    uint64_t window_offset; /* in the file */
    size_t window_size;
    struct zero_run zeros;  /* the window's next suspect, which the fast path stops short of */
    bool has_skipped_zeros; /* since the previous packet */
    size_t value_capacity;
    struct value
        *spare_values; /* as many as the decoder's, for a trial that must not touch those */
    /* The packet's own values must outlast the window and each event's arrays. */
    struct pool packet_memory;
};

static inline const struct stream_file *cursor_file(const struct stream_cursor *cursor)
{
    return &cursor->files.items[cursor->file_index];
}

enum cursor_status {
    CURSOR_READY,
    CURSOR_DRY,    /* the files hold no more for now */
    CURSOR_FAILED, /* the setting has the error */
};

/* Reads the head of the next packet into `packet`, past any zeros, and stays before it. */
enum cursor_status cursor_peek(struct stream_cursor *cursor);
enum cursor_status cursor_advance_slowly(struct stream_cursor *cursor);
/* The next advance gives the marked event. With NULL, the stream has ended. */
enum cursor_status cursor_seek(struct stream_cursor *cursor, const struct stream_mark *mark);
/* Makes room for the values of event classes that the plan has gained. */
void cursor_fit_plan(struct stream_cursor *cursor);
/* Frees what the cursor holds. */
void cursor_free(struct stream_cursor *cursor);

/* Tries to decode the event at the position. With DECODE_DONE, `*found` says if its id is known. */
static inline __attribute__((always_inline)) enum decode_status
cursor_decode_event(struct stream_cursor *cursor, bool *found)
{
    struct decoder *decoder = &cursor->decoder;
    const struct stream_plan *plan = cursor->plan;
    enum decode_status status =
        plan->has_compact_header && decode_compact_header(decoder, plan->header_steps)
            ? DECODE_DONE
            : decode(decoder, plan->header_steps);
    const struct event_plan *event = *stream_plan_place(plan, decoder->event_id);

    *found = event;
    if (status != DECODE_DONE || !event)
        return status;
    cursor->event.time = stream_plan_time(plan, decoder->clock);
    cursor->event.class = &event->class;
    return event->packed_bits ? decode_packed_integers(decoder, event->steps, event->packed_bits)
                              : decode(decoder, event->steps);
}

/* Decodes the next event into `event`. */
static inline __attribute__((always_inline)) enum cursor_status
cursor_advance(struct stream_cursor *cursor)
{
    struct decoder *decoder = &cursor->decoder;
    uint64_t position = decoder->position, clock = decoder->clock;
    bool found;

    cursor->event_position = position;
    if (position < decoder->limit && !decoder->element_count) {
        if (cursor_decode_event(cursor, &found) == DECODE_DONE && found &&
            decoder->position > position)
            return CURSOR_READY;
        decoder->position = position;
        decoder->clock = clock;
    }
    return cursor_advance_slowly(cursor);
}
