#include "session/engine/worker.h"

#include "config/refusal.h"
#include "session/engine/engine.h"
#include "shared/ring/clock.h"

#include <inttypes.h>
#include <semaphore.h>

struct session_worker {
    struct session *session; /* NULL once it is gone */
    char *name;
    struct session_job *first, **last;
    unsigned queued;
    bool is_running;

    pthread_mutex_t calls_lock;
    TAILQ_HEAD(, file_call) calls; /* oldest first */
};

/* A mutex is not fair. Whoever is next waits inside the turnstile, where nobody can overtake. */
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned running_workers;

/* One thread stays asleep for the next worker, since a busy machine is slow to run a new one. */
static struct spare_thread {
    sem_t wake;
    struct session_worker *worker;
} * spare;

static _Thread_local struct session_worker *current;
static _Thread_local bool is_unlocked;

void engine_lock(void)
{
    pthread_mutex_lock(&turnstile);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&turnstile);
}

void engine_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

struct session_worker *worker_current(void)
{
    return current;
}

bool worker_let_go(void)
{
    if (!current || is_unlocked)
        return false;
    is_unlocked = true;
    engine_unlock();
    return true;
}

void worker_take_back(const bool *has_let_go)
{
    if (*has_let_go) {
        engine_lock();
        is_unlocked = false;
    }
}

struct session_worker *worker_new(struct session *session)
{
    struct session_worker *worker = NEW(struct session_worker);

    worker->session = session;
    worker->name = copy_string(session->config->name);
    worker->last = &worker->first;
    pthread_mutex_init(&worker->calls_lock, NULL);
    TAILQ_INIT(&worker->calls);
    return worker;
}

void worker_detach(struct session_worker *worker)
{
    worker->session = NULL;
}

void worker_release(struct session_worker *worker)
{
    if (worker->session || worker->is_running)
        return;
    pthread_mutex_destroy(&worker->calls_lock);
    free(worker->name);
    free(worker);
}

bool workers_are_busy(void)
{
    return running_workers;
}

/* `as` is NULL on a borrowed thread, which may be in the middle of a walk over all sessions. */
static void run_jobs(struct session_worker *worker, struct session_worker *as)
{
    struct session_worker *const before = current;

    current = as;
    for (struct session_job *job; (job = worker->first);) {
        worker->first = job->next;
        if (!--worker->queued)
            worker->last = &worker->first;
        job->run(job, worker->session);
    }
    current = before;
    worker->is_running = false;
    running_workers--;
    worker_release(worker);
}

static void *work(void *first)
{
    struct spare_thread self = {.worker = first};

    sem_init(&self.wake, 0, 0);
    for (bool stays = true; stays;) {
        engine_lock();
        run_jobs(self.worker, self.worker);
        stays = !spare;
        if (stays)
            spare = &self;
        engine_unlock();
        while (stays && sem_wait(&self.wake) != 0) {
        }
    }
    sem_destroy(&self.wake);
    return NULL;
}

static bool find_thread(struct session_worker *worker)
{
    pthread_t thread;

    if (spare) {
        spare->worker = worker;
        return sem_post(&TAKE(spare)->wake) == 0;
    }
    if (start_quiet_thread(&thread, work, worker) != 0)
        return false;
    pthread_detach(thread);
    return true;
}

void session_submit(struct session *session, struct session_job *job)
{
    struct session_worker *worker = job->worker = session->worker;

    job->next = NULL;
    *worker->last = job;
    worker->last = &job->next;
    worker->queued++;
    if (worker->is_running)
        return;
    worker->is_running = true;
    running_workers++;
    /* Without threads to spare, `destroy` must still work, as it is what frees some. */
    if (!session->engine->policy.has_workers || session->kind.runs_jobs_at_once ||
        !find_thread(worker))
        run_jobs(worker, NULL);
}

unsigned session_queued_jobs(const struct session *session)
{
    return session->worker->queued;
}

struct session *job_session(const struct session_job *job)
{
    return job->worker->session;
}

void file_call_begin(struct file_call *call)
{
    if (!call->worker)
        return;
    pthread_mutex_lock(&call->worker->calls_lock);
    call->since = monotonic_now();
    TAILQ_INSERT_TAIL(&call->worker->calls, call, link);
    pthread_mutex_unlock(&call->worker->calls_lock);
}

void file_call_end(struct file_call *call)
{
    if (!call->worker)
        return;
    pthread_mutex_lock(&call->worker->calls_lock);
    TAILQ_REMOVE(&call->worker->calls, call, link);
    pthread_mutex_unlock(&call->worker->calls_lock);
}

struct error *worker_obstacle(struct session_worker *worker, uint64_t patience_ns)
{
    struct error *obstacle = NULL;

    pthread_mutex_lock(&worker->calls_lock);

    const struct file_call *call = TAILQ_FIRST(&worker->calls);
    const uint64_t waited_ns = call ? monotonic_now() - call->since : 0;
    if (call && waited_ns >= patience_ns)
        obstacle = error_remedy(
            REFUSE(REFUSED_STUCK, "Session %s is stuck: it has waited %" PRIu64 " s to %s %s%s%s",
                   worker->name, waited_ns / 1000000000, call->verb, call->root,
                   call->path ? "/" : "", call->path ?: ""),
            "Check that %s. Once it answers, the session goes on, and carries out the commands "
            "that it has been given.",
            destination_is_remote(call->root) ? "relay" : "file system");
    pthread_mutex_unlock(&worker->calls_lock);
    return obstacle;
}
