/* How much memory a session's buffers hold, and giving back what they do not need. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct session;

struct ring_memory {
    int cpu; /* or -1 for a ring that any CPU writes to */
    uint64_t bytes;
};

/* Of the rings of one user or process. */
struct buffer_memory {
    uint32_t channel; /* its place in the configuration */
    bool is_of_process;
    uint32_t owner; /* a process's id, or a user's */
    uint64_t bytes;
    VECTOR(struct ring_memory) rings;
};
typedef VECTOR(struct buffer_memory) buffer_memories;

struct reclaimed_channel {
    char *name;
    uint64_t bytes;
    uint64_t dropped_events; /* of a flight recorder, which count as overwritten */
};
typedef VECTOR(struct reclaimed_channel) reclaimed_channels;

/* Adds each buffer that programs write to. */
void session_measure_memory(const struct session *session, buffer_memories *memory);

/*
 * A job. Frees the sub-buffers of the user-space channels of these names, or of all if there are
 * none, that were closed at least `age_us` ago.
 */
MUST_CHECK struct error *session_reclaim(struct session *session, const string_vector *names,
                                         uint64_t age_us, reclaimed_channels *reclaimed);

/* The same for the channels that ask for it, and when that is next due, or 0. */
void session_reclaim_by_age(struct session *session);
uint64_t session_next_reclaim(const struct session *session);
