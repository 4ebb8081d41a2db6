/*
 * Keeps one session's disk from holding up the others. One lock guards all of a daemon's engine.
 * The daemon's loop holds it except while it sleeps, and only reads sessions. Whatever changes a
 * session is a job, and a session's jobs run in order on a thread of its own, which it has while
 * there are any. That thread holds the lock too, but lets go of it while it waits for the
 * session's files or drains. So at each such wait the session must be fit for others to read.
 *
 * `record` and taps have no such thread: their jobs run at once, and nothing is let go.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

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

/* Names the file or relay that has kept the session waiting for so long, or gives NULL. */
struct error *session_obstacle(const struct session *session, uint64_t patience_ns);
/* The same for a job that has not ended, and its session, which may be gone by now. */
struct error *job_obstacle(const struct session_job *job, uint64_t patience_ns);
struct session *job_session(const struct session_job *job);
