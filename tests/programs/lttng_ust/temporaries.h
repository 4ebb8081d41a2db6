#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER cxx

#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "temporaries.h"

#if !defined(TEMPORARIES_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TEMPORARIES_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(cxx, names,
    LTTNG_UST_TP_ARGS(const Name &, first, const Name &, last, std::string, by_value, int, spare),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_string(first, first.utf8().data())
        lttng_ust_field_string(last, last.utf8().data())
        lttng_ust_field_sequence_text(char, by_value, by_value.data(), size_t, by_value.size())
        lttng_ust_field_unused(spare)))

/* These look as if their strings were their arguments. Only the last one's are. */
LTTNG_UST_TRACEPOINT_EVENT(cxx, copied,
    LTTNG_UST_TP_ARGS(const char *, first, const char *, last),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_string(first, Name{first}.utf8().data())
        lttng_ust_field_string(last, Name{last}.utf8().data())))
LTTNG_UST_TRACEPOINT_EVENT(cxx, lent,
    LTTNG_UST_TP_ARGS(const char *, first, int, n, char const *, last, double, part),
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(int, n, n)
        lttng_ust_field_string(first, first)
        lttng_ust_field_string(last, last)
        lttng_ust_field_float(double, part, part)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
