/* Makes one thread wait for another in every way that C has, each on a variable of its own. */
#include "truth.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>

static atomic_int waiter;
static int64_t waited;

#define LATER(clock) (until = in_ms(clock, 600000), &until)
static struct timespec until;

/* Gives a time for which the waiter was certainly kept waiting. */
static int64_t keep_waiting(bool spins)
{
    while (!waiter)
        usleep(100);
    if (spins) {
        clockid_t clock = ~(clockid_t)waiter * 8 | 6;
        struct timespec spun = {0};

        while (clock_gettime(clock, &spun) == 0 && spun.tv_nsec < 5000000 && !spun.tv_sec)
            usleep(500);
    } else {
        until_asleep(waiter);
    }

    const int64_t start = now();
    usleep(5000);
    waiter = 0;
    return now() - start;
}

#define TIMED(call)                  \
    do {                             \
        const int64_t start = now(); \
                                     \
        waiter = gettid();           \
        call;                        \
        waited = now() - start;      \
    } while (0)

#define CASE(table, kind, type, name, setup, take, wait, release, done) \
    static type name;                                                   \
    static void *wait_for_##name(void *unused)                          \
    {                                                                   \
        type *lock = &name;                                             \
                                                                        \
        TIMED(wait);                                                    \
        done;                                                           \
        return unused;                                                  \
    }                                                                   \
    __attribute__((constructor)) static void hold_##name(void)          \
    {                                                                   \
        type *lock = &name;                                             \
        pthread_t thread;                                               \
                                                                        \
        setup;                                                          \
        take;                                                           \
        pthread_create(&thread, NULL, wait_for_##name, NULL);           \
                                                                        \
        const int64_t least = keep_waiting(!strcmp(kind, "spinlock"));  \
        release;                                                        \
        pthread_join(thread, NULL);                                     \
        say_wait(table, #name, kind, least, waited);                    \
    }

#define MUTEX(name, wait)                                                           \
    CASE("locks", "mutex", pthread_mutex_t, name, , pthread_mutex_lock(lock), wait, \
         pthread_mutex_unlock(lock), pthread_mutex_unlock(lock))
MUTEX(plain, pthread_mutex_lock(lock))
MUTEX(timed, pthread_mutex_timedlock(lock, LATER(CLOCK_REALTIME)))
MUTEX(clocked, pthread_mutex_clocklock(lock, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))

#define C11(name, wait)                                                                     \
    CASE("locks", "mutex", mtx_t, name, mtx_init(lock, mtx_timed), mtx_trylock(lock), wait, \
         mtx_unlock(lock), mtx_unlock(lock))
C11(c11_plain, mtx_lock(lock))
C11(c11_timed, mtx_timedlock(lock, LATER(CLOCK_REALTIME)))

#define RWLOCK(name, take, wait)                                                   \
    CASE("locks", "rwlock", pthread_rwlock_t, name, , pthread_rwlock_##take(lock), \
         pthread_rwlock_##wait, pthread_rwlock_unlock(lock), pthread_rwlock_unlock(lock))
RWLOCK(reader, wrlock, rdlock(lock))
RWLOCK(writer, rdlock, wrlock(lock))
RWLOCK(timed_reader, trywrlock, timedrdlock(lock, LATER(CLOCK_REALTIME)))
RWLOCK(timed_writer, tryrdlock, timedwrlock(lock, LATER(CLOCK_REALTIME)))
RWLOCK(clocked_reader, wrlock, clockrdlock(lock, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))
RWLOCK(clocked_writer, wrlock, clockwrlock(lock, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))

CASE("locks", "spinlock", pthread_spinlock_t, spinner, pthread_spin_init(lock, 0),
     pthread_spin_lock(lock), pthread_spin_lock(lock), pthread_spin_unlock(lock),
     pthread_spin_unlock(lock))

#define SEMAPHORE(name, wait) \
    CASE("locks", "semaphore", sem_t, name, sem_init(lock, 0, 0), , wait, sem_post(lock), )
SEMAPHORE(plain_semaphore, sem_wait(lock))
SEMAPHORE(timed_semaphore, sem_timedwait(lock, LATER(CLOCK_REALTIME)))
SEMAPHORE(clocked_semaphore, sem_clockwait(lock, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))

/* Nobody holds these when the waiter wakes, so they are not contended. */
static pthread_mutex_t quiet;
static mtx_t c11_quiet;

#define CONDITION(name, wait, wake)                                                               \
    CASE("conditions", "condition", pthread_cond_t, name, , , (pthread_mutex_lock(&quiet), wait), \
         wake(lock), pthread_mutex_unlock(&quiet))
CONDITION(plain_condition, pthread_cond_wait(lock, &quiet), pthread_cond_signal)
CONDITION(timed_condition, pthread_cond_timedwait(lock, &quiet, LATER(CLOCK_REALTIME)),
          pthread_cond_broadcast)
CONDITION(clocked_condition,
          pthread_cond_clockwait(lock, &quiet, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)),
          pthread_cond_signal)
CASE("conditions", "condition", cnd_t, c11_condition,
     (cnd_init(lock), mtx_init(&c11_quiet, mtx_plain)), ,
     (mtx_lock(&c11_quiet), cnd_wait(lock, &c11_quiet)), cnd_signal(lock), mtx_unlock(&c11_quiet))

/* The wait ends with the time-out, and the lock is not taken. */
static pthread_mutex_t given_up;

static void *give_up(void *unused)
{
    until = in_ms(CLOCK_REALTIME, 100);
    TIMED(pthread_mutex_timedlock(&given_up, &until));
    return unused;
}

/* The signal comes at once, and the mutex only later. */
static pthread_mutex_t retaken;
static pthread_cond_t prompt;

static void *retake(void *unused)
{
    pthread_mutex_lock(&retaken);
    TIMED(pthread_cond_wait(&prompt, &retaken));
    pthread_mutex_unlock(&retaken);
    return unused;
}

static sem_t cancelled;

static void *be_cancelled(void *unused)
{
    TIMED(sem_wait(&cancelled));
    return unused;
}

/* Readers share it, and its only writer takes it twice over by itself. */
static pthread_rwlock_t shared_by_readers;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void *read_along(void *unused)
{
    pthread_rwlock_rdlock(&shared_by_readers);
    pthread_rwlock_unlock(&shared_by_readers);
    return unused;
}

static struct {
    _Alignas(4096) pthread_mutex_t mutex;
} between_processes;

static void wait_for_another_process(void)
{
    pthread_mutex_t *lock =
        mmap(&between_processes, sizeof between_processes, PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(lock, &attributes);
    pthread_mutex_lock(lock);

    const int64_t start = now();
    if (!(waiter = fork()))
        _exit(pthread_mutex_lock(lock));
    while (__atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(100);

    const int64_t least = keep_waiting(false);
    pthread_mutex_unlock(lock);
    wait(NULL);
    say_wait("locks", "between_processes", "mutex", least, now() - start);
}

int main(void)
{
    pthread_t thread;

    pthread_mutex_lock(&given_up);
    pthread_create(&thread, NULL, give_up, NULL);
    pthread_join(thread, NULL);
    say_wait("locks", "given_up", "mutex", 0, waited);

    waiter = 0;
    pthread_create(&thread, NULL, retake, NULL);
    keep_waiting(false);
    pthread_mutex_lock(&retaken);
    pthread_cond_signal(&prompt);

    int64_t start = now();
    usleep(50000);

    int64_t least = now() - start;
    pthread_mutex_unlock(&retaken);
    pthread_join(thread, NULL);
    say_wait("locks", "retaken", "mutex", least, waited);
    say_wait("conditions", "prompt", "condition", 5000000, waited - least);

    sem_init(&cancelled, 0, 0);
    start = now();
    pthread_create(&thread, NULL, be_cancelled, NULL);
    least = keep_waiting(false);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    say_wait("locks", "cancelled", "semaphore", least, now() - start);

    pthread_rwlock_rdlock(&shared_by_readers);
    pthread_create(&thread, NULL, read_along, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 2; i++)
        pthread_mutex_lock(&recursive);
    wait_for_another_process();
    return 0;
}
