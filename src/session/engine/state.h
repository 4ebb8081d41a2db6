/* What a daemon saves of a session beside its configuration, so that the next one can adopt it. */
#pragma once

#include "session/drain/stream.h"

#define SESSION_STATE_VERSION 1

struct saved_event {
    uint32_t id;
    char *flat; /* in hexadecimal */
};

/* Where one user's streams of a channel ended at the last stop, and the ids that they used. */
struct history {
    uint32_t user;
    VECTOR(struct stream_place) places;
    VECTOR(struct saved_event) events;
};

struct channel_state {
    uint64_t serial;      /* of its buffers, while it has any */
    uint64_t file_layout; /* of its file under --shm-path: see RING_FILE_LAYOUT */
    bool has_begun;
    uint32_t common_contexts;    /* that it had when it began */
    struct stream_totals totals; /* of the buffers that have gone */
    VECTOR(struct history) histories;
};

struct session_state {
    uint64_t number; /* in order of creation */
    uint64_t seed;   /* of its traces' UUIDs */
    struct ctf_clock clock;
    int64_t clock_offset;
    bool was_started, is_active;
    bool has_buffers;    /* a stop that was cut short leaves this without is_active */
    bool was_orphaned;   /* it was active while no daemon ran, since its totals began */
    uint64_t start_time; /* of its buffers; while it has none, the end of the last ones */
    uint64_t state_dump;
    uint64_t snapshots_taken;
    VECTOR(struct channel_state) channels;

    char *subfolder;         /* of the output, if another trace was there first */
    uint64_t epoch, cleared; /* as in struct drain_output */
    uint64_t chunk_id;
    char *chunk_date; /* when it began, as its folder has it */
    bool chunk_is_used;
    bool was_cleared_since_stop;
    /* A chunk that is still to be moved to `archive`, or removed if that is NULL. */
    char *retiring;
    char *archive;

    char *queue_note; /* an event queue's, and else NULL */
    bool wants_arrivals;
    uint64_t counts_for; /* in a map's keeper, the seed of the map's session; else 0 */
};

struct engine;
struct session;

/* These do nothing if the engine has no state directory. */
MUST_CHECK struct error *session_save(const struct session *session);
void session_forget(const struct session *session);

/* Notes for a successor whether programs in containers are traced. True if that is a change. */
bool save_container_use(const struct engine *engine, bool is_in_use);

/* NULL, with no error, if the session is from an earlier boot and `any_boot` is false. */
MUST_CHECK struct error *session_load(struct engine *engine, const char *path, bool any_boot,
                                      struct session **session);
void session_state_clear(struct session_state *state);
void channel_state_clear(struct channel_state *state);

/* Under --shm-path, beside the ring files. */
#define SALVAGE_FILE "session.json"
