#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER blobs

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "blobs.h"

#if !defined(BLOBS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BLOBS_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(blobs, both, LTTNG_UST_TP_ARGS(const char *, bytes),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_fixed_length_blob(fixed, bytes, 2, "image/png")
        lttng_ust_field_variable_length_blob(some, bytes, unsigned, 3, NULL)
        lttng_ust_field_variable_length_blob_nowrite(hidden, bytes, unsigned, 1, NULL)
        lttng_ust_field_integer(int, after, 7)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
