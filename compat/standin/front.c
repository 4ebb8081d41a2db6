/*
 * liblttng-ust.so.1. Unlike liblttng-ust-tracepoint.so.1, which does the work and is loaded even
 * by programs without a provider, it has events of its own and so always starts the thread.
 */
#include "standin/watcher.h"

#include <lttng/sillage/levels.h>
#include <sched.h>
#include <sys/syscall.h>

/* These are found by name, so no header of ours declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* A state may lag behind the rules, so the site has the last word. */
#define RECORD(index, file, line, function)                                                  \
    if (sillage_site_enabled(&sillage_tp_messages[index]))                                   \
    sillage_tp_vprintf(&sillage_tp_messages[index], __builtin_return_address(0), file, line, \
                       function, format, arguments)

SILLAGE_API struct v1_tracepoint lttng_ust_tracepoint_lttng_ust_tracef___event;

SILLAGE_API void lttng_ust__vtracef(const char *format, va_list arguments)
{
    RECORD(SILLAGE_TP_TRACEF, NULL, 0, NULL);
}

SILLAGE_API void lttng_ust__tracef(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    RECORD(SILLAGE_TP_TRACEF, NULL, 0, NULL);
    va_end(arguments);
}

#define DEFINE_TRACELOG(level)                                                                     \
    SILLAGE_API struct v1_tracepoint lttng_ust_tracepoint_lttng_ust_tracelog___##level;            \
    SILLAGE_API void lttng_ust__vtracelog_##level(                                                 \
        const char *file, int line, const char *function, const char *format, va_list arguments)   \
    {                                                                                              \
        RECORD(level, file, line, function);                                                       \
    }                                                                                              \
    SILLAGE_API void lttng_ust__tracelog_##level(const char *file, int line, const char *function, \
                                                 const char *format, ...)                          \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        RECORD(level, file, line, function);                                                       \
        va_end(arguments);                                                                         \
    }
SILLAGE_TP_LEVELS_(DEFINE_TRACELOG)

static __attribute__((constructor)) void watch_messages(void)
{
#define POINT(level) [level] = &lttng_ust_tracepoint_lttng_ust_tracelog___##level,
    static struct v1_tracepoint *const points[] = {
        [SILLAGE_TP_TRACEF] = &lttng_ust_tracepoint_lttng_ust_tracef___event,
        SILLAGE_TP_LEVELS_(POINT)};

    sillage_standin_watch_messages(points);
}

/* How a program learns that LTTng-UST is there. */
SILLAGE_API int lttng_ust_loaded = 1;

/* Our thread must not be the reason why these fail. */
SILLAGE_API int unshare(int flags)
{
    return sillage_standin_call_alone(SYS_unshare, flags, 0);
}

SILLAGE_API int setns(int fd, int nstype)
{
    return sillage_standin_call_alone(SYS_setns, fd, nstype);
}

/* Sillage needs no notice of any of these. */
static void nothing(void)
{
}

#define NEEDS_NOTHING(name) SILLAGE_API void name(void) __attribute__((alias("nothing")))
NEEDS_NOTHING(lttng_ust_init_thread);
NEEDS_NOTHING(lttng_ust_common_ctor);
NEEDS_NOTHING(lttng_ust_common_alloc_tls);
NEEDS_NOTHING(lttng_ust_context_procname_reset);
NEEDS_NOTHING(lttng_ust_before_fork);
NEEDS_NOTHING(lttng_ust_after_fork_parent);
NEEDS_NOTHING(lttng_ust_after_fork_child);
NEEDS_NOTHING(lttng_ust_after_setns);
NEEDS_NOTHING(lttng_ust_after_unshare);
NEEDS_NOTHING(lttng_ust_after_setuid);
NEEDS_NOTHING(lttng_ust_after_setgid);
NEEDS_NOTHING(lttng_ust_after_seteuid);
NEEDS_NOTHING(lttng_ust_after_setegid);
NEEDS_NOTHING(lttng_ust_after_setreuid);
NEEDS_NOTHING(lttng_ust_after_setregid);
NEEDS_NOTHING(lttng_ust_after_setresuid);
NEEDS_NOTHING(lttng_ust_after_setresgid);
