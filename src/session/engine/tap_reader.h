/* What stands in for the drain of a tap's buffer. */
#pragma once

#include "session/engine/internal.h"
#include "session/engine/tap.h"
#include "shared/ring/read.h"

struct tap_cursor {
    struct ring_mark next, head;
    uint64_t resume_at; /* records before this position were read by an earlier daemon */
    bool is_catching_up;
    bool follows_loss;
};

struct tap_reader {
    const struct ring_map *map;
    const struct event_catalog *catalog;
    struct tap_cursor *cursors; /* one for each ring */
    struct tap_cursor *unreleased;
    uint64_t horizon; /* no record up to this time still waits for an earlier one of its thread */
    description_vector descriptions; /* by id, as far as they have been needed */
    size_t description_bytes;
    uint8_t context_count, context_sizes[CONFIG_MAX_CONTEXTS];
    uint64_t unreadable;

    pthread_t listener;
    int alarm;
    bool is_listening, closing;
};

static inline struct session *tap_session(const struct tap *tap)
{
    return (struct session *)tap;
}

/* Points the cursors at the rings' tails. */
void tap_reader_resume(struct tap_reader *reader, const struct channel_config *channel);
