#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER app
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "requests_provider.h"

#if !defined(REQUESTS_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define REQUESTS_PROVIDER_H

#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_EVENT(app, request,
    TP_ARGS(long, id, const char *, path, int, status, int, micros),
    TP_FIELDS(
        ctf_integer(long, id, id)
        ctf_string(path, path)
        ctf_integer(int, status, status)
        ctf_integer(int, micros, micros)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
