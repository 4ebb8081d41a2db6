/*
 * The session engine. It turns configurations into published rules, buffers and traces. `record`
 * and the daemon are its two owners. `record` makes all of these calls on one thread. The daemon
 * holds engine_lock(), and makes those that change a session in that session's jobs: see worker.h.
 * A call that fails has changed nothing, unless it says otherwise.
 */
#pragma once

#include "config/config.h"
#include "session/engine/snapshot_cause.h"

#include <sillage/event.h>
#include <sys/types.h>

struct engine;
struct remote_kind;
struct session;

/* For `record`: only programs that inherit engine_mark_process() see it, and nothing outlives it.
 */
MUST_CHECK struct error *engine_open_private(struct engine **engine);
/* Gives the process the token that leads its descendants to a private engine. */
void engine_mark_process(const struct engine *engine);

/*
 * For the daemon, which must hold the run directory's lock. Adopts the sessions of an earlier
 * engine there, however that one ended.
 */
MUST_CHECK struct error *engine_open(const char *run_directory, const struct remote_kind *relay,
                                     struct engine **engine);
/* Sessions that were not destroyed go on filling their buffers, for the next engine to adopt. */
void engine_close(struct engine *engine);
DEFINE_CLEANUP(struct engine *, engine_close)

/* Becomes readable when engine_dispatch() has work: a rotation that is due, or a new buffer. */
int engine_descriptor(const struct engine *engine);
void engine_dispatch(struct engine *engine);

/* In order of creation. */
size_t engine_session_count(const struct engine *engine);
struct session *engine_session_at(const struct engine *engine, size_t index);
struct session *engine_find_session(const struct engine *engine, const char *name);

/* These copy the configuration, which the caller has checked against the limits. */
MUST_CHECK struct error *session_create(struct engine *engine, const struct session_config *config,
                                        struct session **session);
/* session_create() in two steps, of which only the second touches a disk. Its failure destroys. */
struct session *session_reserve(struct engine *engine, const struct session_config *config);
MUST_CHECK struct error *session_open(struct session *session);
/* Takes effect at once, whether or not the session is active. */
MUST_CHECK struct error *session_reconfigure(struct session *session,
                                             const struct session_config *config);
const struct session_config *session_config(const struct session *session);
bool session_is_active(const struct session *session);
bool session_was_started(const struct session *session);
/* Where its trace is, to be freed: its output, or a folder in that. NULL if it has none. */
char *session_trace_path(const struct session *session);

MUST_CHECK struct error *session_start(struct session *session);
/* Returns once everything is in the trace or counted as lost. The report says what went wrong. */
void session_stop(struct session *session);
/* For a stop that has to wait for its turn: no program waits for room any more. Needs no job. */
void session_release_writers(struct session *session);
/* Stops it if need be. `*last_chunk` is the chunk that this archived, to be freed, or NULL. */
void session_destroy(struct session *session, char **last_chunk);
MUST_CHECK struct error *session_clear(struct session *session);
/* Gives the archived chunk's number and its path, to be freed. */
MUST_CHECK struct error *session_rotate(struct session *session, uint64_t *id, char **chunk);
/* Writes a new folder, DESTINATION/NAME-DATE-TIME-N, and gives that path, to be freed. */
MUST_CHECK struct error *session_snapshot(struct session *session,
                                          const struct snapshot_output *output,
                                          const struct snapshot_cause *cause, char **path);
/* The same, straight into a folder. */
MUST_CHECK struct error *session_snapshot_into(struct session *session, const char *folder,
                                               const struct snapshot_cause *cause);
MUST_CHECK struct error *session_regenerate_metadata(struct session *session);
MUST_CHECK struct error *session_regenerate_statedump(struct session *session);

/*
 * For `record`: fork(), for a copy that stands by with the session's buffers attached. If the
 * original is killed, the copy can take the session over, and then stop it or take a snapshot.
 */
pid_t session_fork(struct session *session);
/* Whether it has adopted a buffer that the last copy lacks. */
bool session_has_new_buffers(const struct session *session);
/* Call it when no copy is left. */
void session_forget_standby(struct session *session);
MUST_CHECK struct error *session_take_over(struct session *session);

struct channel_report {
    uint64_t recorded;    /* events in the trace, or in the buffers on their way there */
    uint64_t lost;        /* events that are counted in the trace as discarded */
    uint64_t overwritten; /* events, in a channel that overwrites */
    uint64_t overwritten_blocks;
    uint64_t bytes_written;
    uint64_t waited_ns;    /* for room, by all threads together */
    unsigned fill_percent; /* of the fullest ring */
};

/* The code of a problem that kept a whole program, or a stretch of it, out with no count. */
#define PROBLEM_PROGRAM_MISSED 1000

struct session_report {
    VECTOR(struct channel_report) channels; /* in the configuration's order */
    unsigned programs;                      /* attached to the session's buffers now */
    /* Whatever kept events out: a full disk, overflow, a program that could not attach. */
    VECTOR(struct error *) problems;
    /* Rules that matched no event of any program so far. For `stop`, `destroy` and `record`. */
    VECTOR(struct error *) idle_rules;
};

/* For such a problem that the caller knows of. Takes the error. */
void session_note_missed(struct session *session, struct error *cause);

void session_report(struct session *session, struct session_report *report);
/* The same with no job and no wait. It misses the buffers that the session has yet to adopt. */
void session_report_at_once(struct session *session, struct session_report *report);
/* Cheaper, for a progress line: no problems and no idle rules. */
void session_count(struct session *session, struct session_report *report);
bool session_report_has_missed_programs(const struct session_report *report);
void session_report_free(struct session_report *report);

struct program {
    pid_t pid;
    char *name;
    VECTOR(struct sillage_description *) events;
};
typedef VECTOR(struct program) program_vector;

/* The instrumented programs that are running, whether or not a session traces them. */
void engine_list_programs(struct engine *engine, program_vector *programs);
void program_vector_free(program_vector *programs);

/* For `record`, to explain an empty trace. */
struct engine_census {
    unsigned started; /* programs that have loaded libsillage */
    unsigned events;  /* that they declared, apart from the library's own */
};

struct engine_census engine_census(const struct engine *engine);

/* Writes the traces that are in the ring files below `shm_path`, for `lttng-crash`. */
MUST_CHECK struct error *engine_salvage(const char *shm_path, const char *output);
