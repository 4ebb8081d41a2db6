#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER test
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "provider.h"

#if !defined(PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define PROVIDER_H

#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_EVENT(test, tick, TP_ARGS(int, writer, long, seq),
                 TP_FIELDS(ctf_integer(int, writer, writer) ctf_integer(long, seq, seq)))
TRACEPOINT_EVENT(test, alarm, TP_ARGS(const char *, text), TP_FIELDS(ctf_string(text, text)))
TRACEPOINT_LOGLEVEL(test, alarm, TRACE_WARNING)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
