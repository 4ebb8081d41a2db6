#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER bench
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "event_provider.h"

#if !defined(EVENT_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define EVENT_PROVIDER_H

#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_EVENT(bench, pair, TP_ARGS(uint64_t, number, uint64_t, other),
    TP_FIELDS(ctf_integer(uint64_t, number, number) ctf_integer(uint64_t, other, other)))

TRACEPOINT_EVENT(bench, text, TP_ARGS(uint64_t, number, const char *, text),
    TP_FIELDS(ctf_integer(uint64_t, number, number) ctf_string(text, text)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
