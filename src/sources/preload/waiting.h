/* What the wrappers of locks and of other waits have in common. */
#pragma once

#include "sources/preload/call_site.h"
#include "sources/preload/next.h"

#include <errno.h>
#include <pthread.h>
#include <threads.h>

/* LTTng has none of these. They join its provider so that a rule for its events gets them too. */
#define LOCK_EVENT(name, ...) \
    BUILTIN_EVENT(name##_event, "lttng_ust_pthread:" #name, SILLAGE_TRACE, __VA_ARGS__)

/* Emits a wait's last event. `object` is its first field. */
struct wait_ending {
    const struct call_origin *origin;
    struct sillage_site *site;
    const void *object;
};

/* `status` is 0 or an errno. */
void wait_end(const struct wait_ending *ending, int status);
void wait_end_cancelled(void *ending);

/* Around a call in which the thread may be cancelled. */
#define UNLESS_CANCELLED(on_cancel, argument, statement) \
    do {                                                 \
        pthread_cleanup_push(on_cancel, argument);       \
        statement;                                       \
        pthread_cleanup_pop(false);                      \
    } while (0)

/* Makes the process say when it exits, which is the end of any wait that is still going on. */
void wait_begin(void);

#define AS_ERRNO(result) (result)

/* C11's functions have statuses of their own. */
static inline int errno_of_c11(int status)
{
    return status == thrd_success    ? 0
           : status == thrd_busy     ? EBUSY
           : status == thrd_timedout ? ETIMEDOUT
                                     : EINVAL;
}
