#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER fields
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "fields_provider.h"

#if !defined(FIELDS_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define FIELDS_PROVIDER_H

#include <arpa/inet.h>
#include <lttng/tracepoint.h>

/* clang-format off */
TRACEPOINT_ENUM(fields, colours, TP_ENUM_VALUES(ctf_enum_value("red", 0) ctf_enum_value("blue", 1)))

TRACEPOINT_EVENT(fields, all,
    TP_ARGS(int, round, int, n, const char *, word, const int16_t *, numbers, const char *, letters),
    TP_FIELDS(
        ctf_integer(int, round, round)
        ctf_integer(int, n, n)
        ctf_integer(int8_t, small, -n)
        ctf_integer(uint8_t, byte, 250 + n)
        ctf_integer(uint64_t, big, UINT64_MAX / 2 - 2 + n)
        ctf_integer_network(uint16_t, port, htons(80 + n))
        ctf_integer_nowrite(int, hidden, n * 10)
        ctf_float(float, single, n / 2.0F)
        ctf_float(double, real, n / 4.0 - 1)
        ctf_enum(fields, colours, int, colour, n % 2)
        ctf_string(word, word)
        ctf_string(other, "apple")
        ctf_array(int16_t, array, numbers, 3)
        ctf_sequence(int16_t, sequence, numbers, unsigned, n)
        ctf_array_text(char, fixed, letters, 3)
        ctf_sequence_text(char, text, letters, unsigned, n)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
