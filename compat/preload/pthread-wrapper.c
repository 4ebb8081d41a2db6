/* Mutexes. The time from a request to its acquisition is the wait. */
#include "announce.h"
#include "next.h"
#include "probe/builtin.h"

#include <pthread.h>

#define EVENT(variable, name, ...)                                                  \
    BUILTIN_EVENT(variable, "lttng_ust_pthread:pthread_mutex_" name, SILLAGE_TRACE, \
                  BUILTIN_ADDRESS(mutex), __VA_ARGS__)
#define EMIT(site, ...)                                    \
    do {                                                   \
        if (started)                                       \
            EMIT_ABOUT(CALLER, site, CALLER, __VA_ARGS__); \
    } while (0)

EVENT(requested, "lock_req");
EVENT(acquired, "lock_acq", BUILTIN_STATUS(status));
EVENT(tried, "trylock", BUILTIN_STATUS(status));
EVENT(released, "unlock", BUILTIN_STATUS(status));

static bool started;

__attribute__((constructor)) static void start(void)
{
    BUILTIN_REGISTER(&requested, &acquired, &tried, &released);
    started = true;
}

SILLAGE_API int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    EMIT(&requested, {(uintptr_t)mutex});
    const int status = NEXT(pthread_mutex_lock)(mutex);
    EMIT(&acquired, {(uintptr_t)mutex}, {.i = status});
    return status;
}

SILLAGE_API int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    const int status = NEXT(pthread_mutex_trylock)(mutex);

    EMIT(&tried, {(uintptr_t)mutex}, {.i = status});
    return status;
}

SILLAGE_API int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    const int status = NEXT(pthread_mutex_unlock)(mutex);

    EMIT(&released, {(uintptr_t)mutex}, {.i = status});
    return status;
}
