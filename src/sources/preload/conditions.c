/* Waits for something to happen: condition variables, barriers, joins, once-calls and futexes. */
#include "shared/variadic.h"
#include "sources/preload/waiting.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#define WAIT_EVENTS(name, field)                    \
    LOCK_EVENT(name##_req, BUILTIN_ADDRESS(field)); \
    LOCK_EVENT(name##_acq, BUILTIN_ADDRESS(field), BUILTIN_STATUS(status))

LOCK_EVENT(cond_req, BUILTIN_ADDRESS(cond), BUILTIN_ADDRESS(mutex));
/* `overdue` is how many nanoseconds after its deadline a wait that timed out had its mutex back. */
LOCK_EVENT(cond_acq, BUILTIN_ADDRESS(cond), BUILTIN_STATUS(status), BUILTIN_ADDRESS(mutex),
           BUILTIN_SIZE(overdue));
LOCK_EVENT(cond_signal, BUILTIN_ADDRESS(cond));
LOCK_EVENT(cond_broadcast, BUILTIN_ADDRESS(cond));
LOCK_EVENT(join_req, BUILTIN_ADDRESS(thread), BUILTIN_STATUS(tid), BUILTIN_FLAG(has_deadline));
LOCK_EVENT(join_acq, BUILTIN_ADDRESS(thread), BUILTIN_STATUS(status));
WAIT_EVENTS(barrier, barrier);
WAIT_EVENTS(once, once);
WAIT_EVENTS(futex, futex);
LOCK_EVENT(exit);

/* The one thread that has ever waited, or one of these. */
#define NOBODY 0
#define SEVERAL UINTPTR_MAX
static uintptr_t waiter;

/* Any thread-local address tells threads apart. */
static uintptr_t own_mark(void)
{
    static THREAD_LOCAL char mark;

    return (uintptr_t)&mark;
}

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&cond_req_event, &cond_acq_event, &cond_signal_event, &cond_broadcast_event,
                     &join_req_event, &join_acq_event, &barrier_req_event, &barrier_acq_event,
                     &once_req_event, &once_acq_event, &futex_req_event, &futex_acq_event,
                     &exit_event);
}

__attribute__((destructor)) static void finish(void)
{
    const uintptr_t found = __atomic_load_n(&waiter, __ATOMIC_RELAXED);

    if (found != NOBODY && found != own_mark())
        BUILTIN_EMIT(&exit_event, CALLER, {0});
}

void wait_begin(void)
{
    const uintptr_t found = __atomic_load_n(&waiter, __ATOMIC_RELAXED);

    if (found != SEVERAL && found != own_mark() &&
        __atomic_exchange_n(&waiter, found == NOBODY ? own_mark() : SEVERAL, __ATOMIC_RELAXED) !=
            found)
        __atomic_store_n(&waiter, SEVERAL, __ATOMIC_RELAXED);
}

void wait_end(const struct wait_ending *ending, int status)
{
    EMIT_FROM(ending->origin, ending->site, {(uintptr_t)ending->object}, {.i = status});
}

void wait_end_cancelled(void *ending)
{
    wait_end(ending, ECANCELED);
}

/*
 * On older processors glibc has two kinds of condition variable under the same names, and before
 * 2.36 dlsym() gave the one that no program has used since 2003.
 */
#define NEXT_OF_NEW_KIND(function) NEXT_VERSION(function, "GLIBC_2.3.2")

#ifdef __GLIBC__
static clockid_t clock_of(const void *condition)
{
    enum {
        IS_MONOTONIC = 2
    };
    const pthread_cond_t *cond = condition;

    return __atomic_load_n(&cond->__data.__wrefs, __ATOMIC_RELAXED) & IS_MONOTONIC ? CLOCK_MONOTONIC
                                                                                   : CLOCK_REALTIME;
}
#else
#define clock_of(condition) CLOCK_REALTIME
#endif

struct condition_wait {
    const struct call_origin *origin;
    const void *cond, *mutex;
    clockid_t clock;
    const struct timespec *until; /* or NULL */
};

static void end_condition_wait(const struct condition_wait *wait, int status)
{
    struct timespec now;
    uint64_t overdue = 0;

    if (status == ETIMEDOUT && wait->until && sillage_site_enabled(&cond_acq_event) &&
        clock_gettime(wait->clock, &now) == 0)
        overdue = ((uint64_t)now.tv_sec - wait->until->tv_sec) * 1000000000 + now.tv_nsec -
                  wait->until->tv_nsec;
    EMIT_FROM(wait->origin, &cond_acq_event, {(uintptr_t)wait->cond}, {.i = status},
              {(uintptr_t)wait->mutex}, {overdue});
}

static void end_cancelled_condition_wait(void *wait)
{
    end_condition_wait(wait, ECANCELED);
}

#define CONDITION_WAITER(function, next, as_errno, clock, until, parameters, arguments)           \
    SILLAGE_API int function parameters                                                           \
    {                                                                                             \
        struct condition_wait wait = {CALL_ORIGIN, cond, mutex, clock, until};                    \
        volatile int result = 0;                                                                  \
                                                                                                  \
        wait_begin();                                                                             \
        EMIT_FROM(wait.origin, &cond_req_event, {(uintptr_t)cond}, {(uintptr_t)mutex});           \
        UNLESS_CANCELLED(end_cancelled_condition_wait, &wait, result = next(function) arguments); \
        end_condition_wait(&wait, as_errno(result));                                              \
        return result;                                                                            \
    }

#define CONDITION_WAKER(function, next, type, event)               \
    SILLAGE_API int function(type *cond)                           \
    {                                                              \
        EMIT_FROM(CALL_ORIGIN, &event##_event, {(uintptr_t)cond}); \
        return next(function)(cond);                               \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
CONDITION_WAITER(pthread_cond_wait, NEXT_OF_NEW_KIND, AS_ERRNO, 0, NULL,
                 (pthread_cond_t * cond, pthread_mutex_t *mutex), (cond, mutex))
CONDITION_WAITER(pthread_cond_timedwait, NEXT_OF_NEW_KIND, AS_ERRNO, clock_of(cond), until,
                 (pthread_cond_t * cond, pthread_mutex_t *mutex, const struct timespec *until),
                 (cond, mutex, until))
CONDITION_WAITER(pthread_cond_clockwait, NEXT, AS_ERRNO, clock, until,
                 (pthread_cond_t * cond, pthread_mutex_t *mutex, clockid_t clock,
                  const struct timespec *until),
                 (cond, mutex, clock, until))
CONDITION_WAITER(cnd_wait, NEXT, errno_of_c11, 0, NULL, (cnd_t * cond, mtx_t *mutex), (cond, mutex))
CONDITION_WAITER(cnd_timedwait, NEXT, errno_of_c11, CLOCK_REALTIME, until,
                 (cnd_t * cond, mtx_t *mutex, const struct timespec *until), (cond, mutex, until))
CONDITION_WAKER(pthread_cond_signal, NEXT_OF_NEW_KIND, pthread_cond_t, cond_signal)
CONDITION_WAKER(pthread_cond_broadcast, NEXT_OF_NEW_KIND, pthread_cond_t, cond_broadcast)
CONDITION_WAKER(cnd_signal, NEXT, cnd_t, cond_signal)
CONDITION_WAKER(cnd_broadcast, NEXT, cnd_t, cond_broadcast)

/* The id of a thread's processor clock holds the complement of its own. 0 if it has ended. */
static int tid_of(pthread_t thread)
{
    clockid_t clock;

    return thread && pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

#define JOINER(function, as_errno, has_deadline, parameters, arguments)                       \
    SILLAGE_API int function parameters                                                       \
    {                                                                                         \
        struct wait_ending ending = {CALL_ORIGIN, &join_acq_event, (const void *)thread};     \
        volatile int result = 0;                                                              \
                                                                                              \
        wait_begin();                                                                         \
        EMIT_FROM(ending.origin, &join_req_event, {(uintptr_t)thread}, {.i = tid_of(thread)}, \
                  {has_deadline});                                                            \
        UNLESS_CANCELLED(wait_end_cancelled, &ending, result = NEXT(function) arguments);     \
        wait_end(&ending, as_errno(result));                                                  \
        return result;                                                                        \
    }

JOINER(pthread_join, AS_ERRNO, false, (pthread_t thread, void **value), (thread, value))
JOINER(pthread_timedjoin_np, AS_ERRNO, until != NULL,
       (pthread_t thread, void **value, const struct timespec *until), (thread, value, until))
JOINER(pthread_clockjoin_np, AS_ERRNO, until != NULL,
       (pthread_t thread, void **value, clockid_t clock, const struct timespec *until),
       (thread, value, clock, until))
JOINER(thrd_join, errno_of_c11, false, (thrd_t thread, int *value), (thread, value))

SILLAGE_API int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    wait_begin();
    EMIT_FROM(CALL_ORIGIN, &barrier_req_event, {(uintptr_t)barrier});

    const int result = NEXT(pthread_barrier_wait)(barrier);
    wait_end(&(struct wait_ending){CALL_ORIGIN, &barrier_acq_event, barrier},
             result == PTHREAD_BARRIER_SERIAL_THREAD ? 0 : result);
    return result;
}

/* Most calls find the work done. One waits only if glibc's low bit says that another is at it. */
static bool begin_once(const struct call_origin *origin, const void *once)
{
    if (!(__atomic_load_n((const int *)once, __ATOMIC_RELAXED) & 1))
        return false;
    wait_begin();
    EMIT_FROM(origin, &once_req_event, {(uintptr_t)once});
    return true;
}

SILLAGE_API int pthread_once(pthread_once_t *once, void (*routine)(void))
{
    const bool waits = begin_once(CALL_ORIGIN, once);
    const int result = NEXT(pthread_once)(once, routine);

    if (waits)
        wait_end(&(struct wait_ending){CALL_ORIGIN, &once_acq_event, once}, result);
    return result;
}

SILLAGE_API void call_once(once_flag *once, void (*routine)(void))
{
    const bool waits = begin_once(CALL_ORIGIN, once);

    NEXT(call_once)(once, routine);
    if (waits)
        wait_end(&(struct wait_ending){CALL_ORIGIN, &once_acq_event, once}, 0);
}

/*
 * C++'s futures, latches, semaphores, atomics and static initializers wait through this, and so do
 * Rust's locks.
 */
__attribute__((no_sanitize_address)) SILLAGE_API long syscall(long number, ...)
{
    long given[6];

    READ_ARGUMENTS(number, given, 6);

    const int command = number == SYS_futex ? (int)given[1] & FUTEX_CMD_MASK : -1;
    const bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    if (waits) {
        wait_begin();
        EMIT_FROM(CALL_ORIGIN, &futex_req_event, {given[0]});
    }

    const long result =
        NEXT(syscall)(number, given[0], given[1], given[2], given[3], given[4], given[5]);
    if (waits)
        wait_end(&(struct wait_ending){CALL_ORIGIN, &futex_acq_event, (const void *)given[0]},
                 result < 0 ? errno : 0);
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
