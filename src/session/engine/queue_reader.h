/* What stands in for the drain of a queue's buffer. */
#pragma once

#include "session/engine/event_queue.h"
#include "shared/ring/read.h"

struct queue_cursor {
    struct ring_mark next, head;
    uint64_t resume_at; /* records before this position were read by an earlier daemon */
    bool is_catching_up;
    bool follows_loss;
};

struct queue_reader {
    const struct ring_map *map;
    const struct event_catalog *catalog;
    struct queue_cursor *cursors; /* one for each ring */
    struct queue_cursor *unreleased;
    uint64_t horizon; /* no record up to this time still waits for an earlier one of its thread */
    description_vector descriptions; /* by id, as far as they have been needed */
    size_t description_bytes;
    uint8_t context_count, context_sizes[CONFIG_MAX_CONTEXTS];
    uint64_t unreadable;

    pthread_t listener;
    int alarm;
    bool is_listening, closing;
};

static inline struct session *queue_session(const struct event_queue *queue)
{
    return (struct session *)queue;
}

/* Points the cursors at the rings' tails. */
void queue_reader_resume(struct queue_reader *reader, const struct channel_config *channel);
MUST_CHECK struct error *queue_reader_open(struct session *session, struct channel_buffer *buffer);
void queue_reader_close(struct queue_reader *reader);
