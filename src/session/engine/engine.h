/*
 * The session engine. It turns configurations into published rules, buffers and traces. `record`
 * and the daemon are its two tracers. `record` makes all of these calls on one thread. The daemon
 * holds engine_lock(), and makes those that change a session in that session's jobs: see worker.h.
 * A call that fails has changed nothing, unless it says otherwise.
 */
#pragma once

#include "session/engine/policy.h"
#include "session/engine/registries.h"
#include "session/engine/rotation_news.h"
#include "session/engine/scanner.h"
#include "session/engine/session.h"
#include "session/engine/snapshot_cause.h"

struct engine {
    struct engine_policy policy;
    uint64_t token; /* that leads `record`'s descendants here: see shared/recording.h */
    uint32_t cpu_count;
    bool clock_is_counter;
    int64_t time_offset; /* of its time namespace */
    VECTOR(struct session *) sessions;
    /* Hidden ones come last, so an event is in its traces before any trigger hears of it. */
    size_t hidden_count;
    bool maps_are_stale; /* a session or a trigger that has to do with maps has changed */
    uint64_t sessions_made;
    size_t adoptions_left;

    VECTOR(struct ipc_namespace *) namespaces; /* the first is its own */
    struct scanner scanner;
    VECTOR(struct known_registry) registries; /* the first is its own */
    string_vector invalid_events;
    struct trouble refusals[16]; /* the latest providers that programs could not take in */
    size_t refusal_count;
    uint32_t rules_serial;
    bool has_published;
    bool has_new_namespace; /* since the last session_fork() */

    int events, alarm, timer; /* an epoll set of the other two */
    uint64_t next_exit_check;
    int queue_alarm;   /* an eventfd: a queue has events, or `arrivals` has changed */
    uint64_t arrivals; /* changes when a program may have started */
    struct rotation_listener rotation_listener;
    const char *trace_environment; /* entries for the metadata of each trace, or NULL; not owned */
};

/* The caller then gives it a registry. Even on failure, there is an engine to be closed. */
MUST_CHECK struct error *engine_open(const struct engine_policy *policy, const struct home *home,
                                     struct engine **engine);
/* For `record`: only programs that inherit engine_mark_process() see it. Nothing outlives it. */
MUST_CHECK struct error *engine_open_private(struct engine **engine);
/* Gives the process the token that leads its descendants to a private engine. */
void engine_mark_process(const struct engine *engine);
/*
 * In place of that, gives its rules to a running process. Other programs that share that one's
 * registry get them too, so sessions must track the one that they want.
 */
void engine_adopt_process(struct engine *engine, pid_t pid);

/* Sessions that were not destroyed go on filling their buffers, for the next engine to adopt. */
void engine_close(struct engine *engine);
DEFINE_CLEANUP(struct engine *, engine_close)

/* For when `events` is readable: a rotation is due, or a program has made a buffer. */
void engine_dispatch(struct engine *engine);

/* Those that are not hidden, which are first in `sessions` and in order of creation. */
size_t engine_session_count(const struct engine *engine);
struct session *engine_find_session(const struct engine *engine, const char *name);

/* Writes a new folder, DESTINATION/NAME-DATE-TIME-N, and gives that path, to be freed. */
MUST_CHECK struct error *session_snapshot(struct session *session,
                                          const struct snapshot_output *output,
                                          const struct snapshot_cause *cause, char **path);
/* The same, straight into a folder. */
MUST_CHECK struct error *session_snapshot_into(struct session *session, const char *folder,
                                               const struct snapshot_cause *cause);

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

typedef void program_visitor(void *data, pid_t pid, const description_vector *events);
/* The instrumented programs that are running, whether or not a session traces them. */
void engine_list_programs(struct engine *engine, program_visitor *visit, void *data);

struct arrival {
    pid_t pid;
    int registry; /* with the place, what tells it from an earlier program with that id */
    uint32_t place;
};
typedef VECTOR(struct arrival) arrival_vector;

/* The programs that say that they are running. One that died without exit() still says so. */
void engine_list_arrivals(const struct engine *engine, arrival_vector *arrivals);
/* Whether that process really is running a program that uses the registry. */
bool arrival_is_present(const struct arrival *arrival);

/* For `record`, to explain an empty trace. */
struct engine_census {
    unsigned started; /* programs that have loaded libsillage */
    unsigned events;  /* that they declared, apart from the library's own */
};

struct engine_census engine_census(const struct engine *engine);

/* Writes the traces that are in the ring files below `shm_path`, for `lttng-crash`. */
MUST_CHECK struct error *engine_salvage(const char *shm_path, const char *output);
