#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER tick

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "tick.h"

#if !defined(TICK_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define TICK_H

#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_EVENT(tick, step, TP_ARGS(const char *, phase, int, n),
                 TP_FIELDS(ctf_string(phase, phase) ctf_integer(int, n, n)))
TRACEPOINT_LOGLEVEL(tick, step, TRACE_INFO)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
