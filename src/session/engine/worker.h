/*
 * Keeps one session's disk from holding up the others. One lock guards all of a daemon's engine.
 * The daemon's loop holds it except while it sleeps, and only reads sessions. Whatever changes a
 * session is a job, and a session's jobs run in order on a thread of its own, which it has while
 * there are any. That thread holds the lock too, but lets go of it while it waits for the
 * session's files or drains. So at each such wait the session must be fit for others to read.
 *
 * `record` and queues have no such thread: their jobs run at once, and nothing is let go.
 */
#pragma once

#include "session/store/store.h"

#include <stdbool.h>
#include <sys/queue.h>

struct session;
struct session_worker;

/* A call that has not returned for this long is reported. */
#define STUCK_AFTER_NS UINT64_C(2000000000)

void engine_lock(void);
void engine_unlock(void);

struct session_job {
    /* The session is NULL if an earlier job destroyed it. This may free the job. */
    void (*run)(struct session_job *job, struct session *session);
    struct session_worker *worker;
    struct session_job *next;
};

/* If no thread can be started, the job has run by the time that this returns. */
void session_submit(struct session *session, struct session_job *job);
/* Those that have not begun. */
unsigned session_queued_jobs(const struct session *session);

/* Names the file or relay that has kept its session waiting for so long, or gives NULL. */
struct error *worker_obstacle(struct session_worker *worker, uint64_t patience_ns);
struct session *job_session(const struct session_job *job);

struct session_worker *worker_new(struct session *session);
/* Before the session is freed, which may wait, and after. The worker goes with its last job. */
void worker_detach(struct session_worker *worker);
void worker_release(struct session_worker *worker);
bool workers_are_busy(void);
/* That of the calling thread, or NULL. */
struct session_worker *worker_current(void);

bool worker_let_go(void);
void worker_take_back(const bool *has_let_go);

/* Lets others run during the call, which may touch only what belongs to this session's drains. */
#define UNLOCKED(call)                                                                       \
    ({                                                                                       \
        __attribute__((cleanup(worker_take_back))) const bool has_let_go_ = worker_let_go(); \
        call;                                                                                \
    })

/* A call to a file system or a relay that is under way, on any thread. */
struct file_call {
    struct session_worker *worker;  /* or NULL, if nobody will ask */
    const char *verb, *root, *path; /* the path is below the root, or NULL */
    uint64_t since;
    TAILQ_ENTRY(file_call) link;
};

void file_call_begin(struct file_call *call);
void file_call_end(struct file_call *call);

/* UNLOCKED, and known to worker_obstacle() meanwhile. */
#define WATCHED_CALL(whose, what, folder, below, call)                             \
    ({                                                                             \
        __attribute__((cleanup(file_call_end))) struct file_call file_call_ = {    \
            .worker = (whose), .verb = (what), .root = (folder), .path = (below)}; \
        file_call_begin(&file_call_);                                              \
        UNLOCKED(call);                                                            \
    })
#define FILE_CALL(what, path, call) WATCHED_CALL(worker_current(), what, path, NULL, call)

/* Takes over a store, and makes each of its calls a WATCHED_CALL. `root` is for messages. */
struct store *watched_store_new(struct store *inner, const char *root,
                                struct session_worker *worker);
