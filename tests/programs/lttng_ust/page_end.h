#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER page

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "page_end.h"

#if !defined(PAGE_END_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define PAGE_END_H

#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_EVENT(page, text, TP_ARGS(int, gap, const char *, text),
    TP_FIELDS(
        ctf_integer(int, offset, -gap)
        ctf_string(text, text)
        ctf_integer(unsigned, inverse, ~gap)
        ctf_string(again, text)))

TRACEPOINT_EVENT(page, fickle, TP_ARGS(int, after),
    TP_FIELDS(
        ctf_string(text, fickle_text())
        ctf_integer(int, after, after)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
