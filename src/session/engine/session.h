/* A session: its configuration, state, channels and output. lifecycle.c starts and ends it. */
#pragma once

#include "config/config.h"
#include "session/engine/buffer.h"
#include "session/engine/report.h"
#include "session/engine/state.h"
#include "session/engine/worker.h"

typedef VECTOR(struct trace_writer *) trace_vector;

/* What sets a trigger's event queue apart from a session that writes a trace. */
struct session_kind {
    bool is_hidden; /* from listings, and from look-ups by name */
    bool runs_jobs_at_once, skips_state_dump;
    uint32_t channel_flags;
    /* Reads each buffer in place of a drain, unless this is NULL. */
    struct error *(*open_reader)(struct session *session, struct channel_buffer *buffer);
    /* If set, it takes what it needs from a buffer whose programs have ended, which then goes. */
    void (*retire_buffer)(struct session *session, struct channel_buffer *buffer);
};
#define TRACE_SESSION ((struct session_kind){0})

struct session {
    struct engine *engine;
    struct session_kind kind;
    struct session_config *config;
    struct session_state state;
    VECTOR(struct channel) channels; /* as the configuration's, and as state.channels */
    trace_vector traces;
    struct drain_output output;
    error_vector problems; /* since the last start */
    uint64_t changed_at;   /* when it was last started or configured */
    uint64_t next_rotation, next_live_flush, next_reclaim;

    struct session_worker *worker;
    bool is_tending_queued;
    /* While a change is not saved yet, programs and clients must go on seeing what was before. */
    const struct session_config *previous_config;
    bool is_starting;
    bool is_being_adopted; /* its store is not open yet */
};

/* `buffer` is each of the session's buffers in turn. */
#define FOR_EACH_BUFFER(buffer, session)            \
    VECTOR_FOR_EACH(channel_, &(session)->channels) \
        VECTOR_FOR_EACH(place_, &channel_->buffers) \
            for (struct channel_buffer *buffer = *place_; buffer; buffer = NULL)

uint64_t random_number(void);
void error_vector_free(error_vector *problems);

struct session *session_new(struct engine *engine, struct session_config *config);
void add_missing_channels(struct session *session);
void session_free(struct session *session);
/* Buffers that nothing drains are what a snapshot reads, so they outlast a stop. */
bool session_keeps_buffers(const struct session *session);
/* Stores what all its buffers hold, and removes them. */
void session_finish_buffers(struct session *session);
/* Keeps the error for the next report, unless it is there already. Accepts NULL. */
void session_note(struct session *session, struct error *problem);
/* Notes a problem that kept a whole program out. Takes the error. */
void session_note_missed(struct session *session, struct error *cause);
/* Whether it has a trace of its own, which no later buffer continues. */
bool buffer_stands_alone(const struct channel_buffer *buffer);
/* The buffer of the engine's own user, or NULL. These two also look among the unadopted. */
struct channel_buffer *channel_own_buffer(const struct session *session, size_t index);
struct channel_buffer *channel_user_buffer(const struct session *session, size_t index, uid_t user);
/* The session itself, or that for which a map's keeper counts. NULL if that has gone. */
const struct session *session_in_charge(const struct session *session);
/* Whether that is active, and this has a channel for programs. */
bool session_traces_programs(const struct session *session);

void engine_add_session(struct engine *engine, struct session *session);
/*
 * A session is made in two steps. The first copies the configuration, which the caller has checked
 * against the limits. Only the second touches a disk, and if it fails the session is gone.
 */
struct session *session_reserve(struct engine *engine, const struct session_config *config,
                                struct session_kind kind);
MUST_CHECK struct error *session_open(struct session *session);
/* Takes effect at once, whether or not the session is active. */
MUST_CHECK struct error *session_reconfigure(struct session *session,
                                             const struct session_config *config);
const struct session_config *session_config(const struct session *session);
bool session_is_active(const struct session *session);
/* Where its trace is, to be freed: its output, or a folder in that. NULL if it has none. */
char *session_trace_path(const struct session *session);

MUST_CHECK struct error *session_start(struct session *session);
/* Returns once everything is in the trace or counted as lost. The report says what went wrong. */
void session_stop(struct session *session);
/* The same, but it begins a disposal for the buffers' memory, which the caller must await. */
void session_stop_and_dispose(struct session *session, struct memory_disposal *disposal);
/* For a stop that has to wait for its turn: no program waits for room any more. Needs no job. */
void session_release_writers(struct session *session);
/* Stops it if need be. */
void session_destroy(struct session *session);
/*
 * The first half of that. `*last_chunk` is the chunk that this archived, to be freed, or NULL. It
 * is done in any case: an error says that the session's relay does not have the whole trace.
 */
MUST_CHECK struct error *session_complete(struct session *session, char **last_chunk);
MUST_CHECK struct error *session_regenerate_statedump(struct session *session);
