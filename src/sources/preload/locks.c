/*
 * Mutexes, read-write locks, spin locks and semaphores. The time from a request to its acquisition
 * is the wait. A request for a lock that is visibly taken is followed by `busy`, which shows
 * contention even where the trace lacks the holder's events.
 */
#include "sources/preload/waiting.h"

#include <semaphore.h>

#define MUTEX_EVENT(name, ...)                                                           \
    BUILTIN_EVENT(name##_event, "lttng_ust_pthread:pthread_mutex_" #name, SILLAGE_TRACE, \
                  BUILTIN_ADDRESS(mutex), __VA_ARGS__)
#define REQUEST_EVENTS(name)                       \
    LOCK_EVENT(name##_req, BUILTIN_ADDRESS(lock)); \
    LOCK_EVENT(name##_acq, BUILTIN_ADDRESS(lock), BUILTIN_STATUS(status))

MUTEX_EVENT(lock_req);
MUTEX_EVENT(lock_acq, BUILTIN_STATUS(status));
MUTEX_EVENT(trylock, BUILTIN_STATUS(status));
MUTEX_EVENT(unlock, BUILTIN_STATUS(status));
REQUEST_EVENTS(read);
REQUEST_EVENTS(write);
REQUEST_EVENTS(spin);
REQUEST_EVENTS(sem);
LOCK_EVENT(rwlock_unlock, BUILTIN_ADDRESS(lock));
LOCK_EVENT(spin_unlock, BUILTIN_ADDRESS(lock));
LOCK_EVENT(sem_post, BUILTIN_ADDRESS(lock));
LOCK_EVENT(busy, BUILTIN_ADDRESS(lock), BUILTIN_STATUS(holder));
LOCK_EVENT(deadline, BUILTIN_ADDRESS(lock));

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&lock_req_event, &lock_acq_event, &trylock_event, &unlock_event,
                     &read_req_event, &read_acq_event, &write_req_event, &write_acq_event,
                     &spin_req_event, &spin_acq_event, &sem_req_event, &sem_acq_event,
                     &rwlock_unlock_event, &spin_unlock_event, &sem_post_event, &busy_event,
                     &deadline_event);
}

/* What a look at a lock gives, unless it gives its holder's thread id. */
enum {
    LOOKS_FREE = -1,
    HOLDER_UNKNOWN = 0,
};

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/* Static initializers in compiled programs fix these layouts for good. */
#ifdef __GLIBC__
static int look_at_mutex(const void *lock)
{
    enum {
        PROTECTS_PRIORITY = 64,
        BELOW_CEILING = (1 << 19) - 1, /* the rest of such a mutex's word is never zero */
    };
    const pthread_mutex_t *mutex = lock;
    const int state = PEEK(mutex->__data.__kind) & PROTECTS_PRIORITY ? BELOW_CEILING : ~0;

    return PEEK(mutex->__data.__lock) & state ? PEEK(mutex->__data.__owner) : LOOKS_FREE;
}

static int look_as_reader(const pthread_rwlock_t *lock)
{
    return PEEK(lock->__data.__cur_writer) ?: LOOKS_FREE;
}

static int look_as_writer(const pthread_rwlock_t *lock)
{
    enum {
        READER_SHIFT = 3
    };

    return PEEK(lock->__data.__readers) >> READER_SHIFT ? PEEK(lock->__data.__cur_writer)
                                                        : look_as_reader(lock);
}
#else
#define look_at_mutex(lock) LOOKS_FREE
#define look_as_reader(lock) LOOKS_FREE
#define look_as_writer(lock) LOOKS_FREE
#endif

static int look_at_semaphore(sem_t *semaphore)
{
    int value = 0;

    return NEXT(sem_getvalue)(semaphore, &value) == 0 && value <= 0 ? HOLDER_UNKNOWN : LOOKS_FREE;
}

enum patience {
    FOREVER,
    UNTIL_DEADLINE,
};

static inline __attribute__((always_inline)) void request(const struct call_origin *origin,
                                                          struct sillage_site *site,
                                                          const volatile void *lock, int holder,
                                                          enum patience patience)
{
    wait_begin();
    EMIT_FROM(origin, site, {(uintptr_t)lock});
    if (holder != LOOKS_FREE)
        EMIT_FROM(origin, &busy_event, {(uintptr_t)lock}, {.i = holder});
    if (patience == UNTIL_DEADLINE)
        EMIT_FROM(origin, &deadline_event, {(uintptr_t)lock});
}

#define FROM_ERRNO(result) ((result) ? errno : 0)

#define LOCKER(function, events, look, patience, as_errno, parameters, arguments)                \
    SILLAGE_API int function parameters                                                          \
    {                                                                                            \
        __auto_type next = NEXT(function);                                                       \
                                                                                                 \
        request(CALL_ORIGIN, &events##_req_event, lock, look, patience);                         \
                                                                                                 \
        const int result = next arguments;                                                       \
        EMIT_FROM(CALL_ORIGIN, &events##_acq_event, {(uintptr_t)lock}, {.i = as_errno(result)}); \
        return result;                                                                           \
    }

/* The three ways to wait: for ever, until a time of day, and until a time of any clock. */
#define LOCKERS(plain, timed, clocked, type, events, look)                      \
    LOCKER(plain, events, look(lock), FOREVER, AS_ERRNO, (type * lock), (lock)) \
    LOCKER(timed, events, look(lock), UNTIL_DEADLINE, AS_ERRNO,                 \
           (type * lock, const struct timespec *until), (lock, until))          \
    LOCKER(clocked, events, look(lock), UNTIL_DEADLINE, AS_ERRNO,               \
           (type * lock, clockid_t clock, const struct timespec *until), (lock, clock, until))

/* For a call that does not wait, and is recorded with its result. */
#define RECORDED_AFTER(function, type, event, as_errno)                                     \
    SILLAGE_API int function(type *lock)                                                    \
    {                                                                                       \
        const int result = NEXT(function)(lock);                                            \
                                                                                            \
        EMIT_FROM(CALL_ORIGIN, &event##_event, {(uintptr_t)lock}, {.i = as_errno(result)}); \
        return result;                                                                      \
    }

/* For a release, so that the next acquisition comes later in the trace. */
#define RECORDED_BEFORE(function, type, event)                     \
    SILLAGE_API int function(type *lock)                           \
    {                                                              \
        EMIT_FROM(CALL_ORIGIN, &event##_event, {(uintptr_t)lock}); \
        return NEXT(function)(lock);                               \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
LOCKERS(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t, lock,
        look_at_mutex)
RECORDED_AFTER(pthread_mutex_trylock, pthread_mutex_t, trylock, AS_ERRNO)
RECORDED_AFTER(pthread_mutex_unlock, pthread_mutex_t, unlock, AS_ERRNO)

LOCKER(mtx_lock, lock, look_at_mutex(lock), FOREVER, errno_of_c11, (mtx_t * lock), (lock))
LOCKER(mtx_timedlock, lock, look_at_mutex(lock), UNTIL_DEADLINE, errno_of_c11,
       (mtx_t * lock, const struct timespec *until), (lock, until))
RECORDED_AFTER(mtx_trylock, mtx_t, trylock, errno_of_c11)
RECORDED_AFTER(mtx_unlock, mtx_t, unlock, errno_of_c11)

LOCKERS(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
        pthread_rwlock_t, read, look_as_reader)
LOCKERS(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
        pthread_rwlock_t, write, look_as_writer)
RECORDED_AFTER(pthread_rwlock_tryrdlock, pthread_rwlock_t, read_acq, AS_ERRNO)
RECORDED_AFTER(pthread_rwlock_trywrlock, pthread_rwlock_t, write_acq, AS_ERRNO)
RECORDED_BEFORE(pthread_rwlock_unlock, pthread_rwlock_t, rwlock_unlock)

LOCKER(pthread_spin_lock, spin, LOOKS_FREE, FOREVER, AS_ERRNO, (pthread_spinlock_t * lock), (lock))
RECORDED_AFTER(pthread_spin_trylock, pthread_spinlock_t, spin_acq, AS_ERRNO)
RECORDED_BEFORE(pthread_spin_unlock, pthread_spinlock_t, spin_unlock)

#define SEMAPHORE_WAITER(function, patience, parameters, arguments)                       \
    SILLAGE_API int function parameters                                                   \
    {                                                                                     \
        struct wait_ending ending = {CALL_ORIGIN, &sem_acq_event, lock};                  \
        volatile int result = 0;                                                          \
                                                                                          \
        request(ending.origin, &sem_req_event, lock, look_at_semaphore(lock), patience);  \
        UNLESS_CANCELLED(wait_end_cancelled, &ending, result = NEXT(function) arguments); \
        wait_end(&ending, FROM_ERRNO(result));                                            \
        return result;                                                                    \
    }

SEMAPHORE_WAITER(sem_wait, FOREVER, (sem_t * lock), (lock))
SEMAPHORE_WAITER(sem_timedwait, UNTIL_DEADLINE, (sem_t * lock, const struct timespec *until),
                 (lock, until))
SEMAPHORE_WAITER(sem_clockwait, UNTIL_DEADLINE,
                 (sem_t * lock, clockid_t clock, const struct timespec *until),
                 (lock, clock, until))
RECORDED_AFTER(sem_trywait, sem_t, sem_acq, FROM_ERRNO)
RECORDED_BEFORE(sem_post, sem_t, sem_post)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
