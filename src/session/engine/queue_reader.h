/*
 * Reads an event queue's buffers in place of a drain: merges their rings by time, and finds the
 * fields of their records, trusting none. The decoder of src/ctf/reader does not fit: it needs a
 * plan compiled from metadata, which a queue never writes, and spare bytes after the data.
 */
#pragma once

#include "session/engine/session.h"

MUST_CHECK struct error *queue_reader_open(struct session *session, struct channel_buffer *buffer);
void queue_reader_close(struct queue_reader *reader);
/* The events that found no room, or could not be read. */
uint64_t queue_lost(const struct session *queue);

/* The bytes are in bounds, but shared with programs, so a string need not end where it did. */
struct queued_value {
    const char *bytes; /* NULL for a field that only filters see */
    uint64_t count;    /* of elements, or of a string's characters */
};

struct queued_event {
    const struct sillage_description *description;
    enum domain domain;
    uint64_t time;
    bool is_beside_loss; /* events of its thread may be missing just before or after it */
    uint16_t number;     /* it is one more than its thread's previous, unless some may be missing */
    const char *contexts[CONFIG_MAX_CONTEXTS];
    struct queued_value fields[SILLAGE_MAX_FIELDS];
};

/* How records hold a context. It has no name. Only the kernel's has a string. */
struct sillage_field queued_context(enum domain domain, const char *name);

/*
 * Gives each thread's events in order. An event lasts until the next call of the engine, and stays
 * in the buffer for a later daemon until the next call of this or of queue_next_time().
 */
bool queue_next(struct session *queue, struct queued_event *event);
/* The time of the event that it would give, which is at least 1; or 0 if there is none. */
uint64_t queue_next_time(struct session *queue);
