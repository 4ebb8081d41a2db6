/* Every macro of lttng-ust(3), in the old spelling. The tests derive the new one from it. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER every

#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "every.h"

#if !defined(EVERY_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define EVERY_H

#include <arpa/inet.h>
#include <lttng/tracepoint.h>
#include <stdbool.h>
#include <stdint.h>

/* clang-format off */
TRACEPOINT_ENUM(every, state, TP_ENUM_VALUES(
    ctf_enum_auto("zero")
    ctf_enum_value("minus", -5)
    ctf_enum_range("tens", 10, 19)
    ctf_enum_auto("twenty")
    ctf_enum_value("two words", 30)))

TRACEPOINT_EVENT(every, nothing, TP_ARGS(), TP_FIELDS())
TRACEPOINT_EVENT(every, void_list, TP_ARGS(void), TP_FIELDS())

TRACEPOINT_EVENT(TRACEPOINT_PROVIDER, plain, TP_ARGS(int64_t, a, double, b), TP_FIELDS(
    ctf_integer(int64_t, a, a)
    ctf_integer(uint8_t, narrowed, a)
    ctf_integer_nowrite(int, hidden, a + 1)
    ctf_float(double, b, b)))
TRACEPOINT_LOGLEVEL(every, plain, TRACE_WARNING)
TRACEPOINT_MODEL_EMF_URI(every, plain, "http://example.com/plain")

TRACEPOINT_EVENT(every, numbers, TP_ARGS(int, n, void *, pointer, uint32_t, network), TP_FIELDS(
    ctf_integer(int8_t, i8, n)
    ctf_integer(int16_t, i16, n)
    ctf_integer(unsigned, u32, n)
    ctf_integer(bool, flag, n != 0)
    ctf_integer(char, letter, n < 0 ? 'a' : 'b')
    ctf_integer_hex(int, hex, n)
    ctf_integer_hex(void *, pointer, pointer)
    ctf_integer_network(uint32_t, network, network)
    ctf_integer_network(int16_t, network16, network)
    ctf_integer_network_hex(uint32_t, network_hex, network)
    ctf_float(float, single, n / 4.0)
    ctf_float_nowrite(float, hidden, n)
    ctf_enum_nowrite(every, state, int, hidden_state, n)
    ctf_enum(every, state, int, state, n)))

TRACEPOINT_EVENT(every, strings, TP_ARGS(const char *, text, int, n, uint16_t, port), TP_FIELDS(
    ctf_string_nowrite(hidden, text)
    ctf_string(text, text)
    ctf_integer_nowrite(int, hidden_number, n)
    ctf_integer(int8_t, n, n)
    ctf_float(float, single, n)
    ctf_integer_network(uint16_t, port, port)
    ctf_string(string, n < 0 ? "negative" : "positive")))

TRACEPOINT_EVENT(every, one_buffer, TP_ARGS(struct in_addr, from, struct in_addr, to), TP_FIELDS(
    ctf_string(from, inet_ntoa(from))
    ctf_string(to, inet_ntoa(to))))

TRACEPOINT_EVENT(every, arrays, TP_ARGS(const int16_t *, shorts, const char *, text), TP_FIELDS(
    ctf_array_nowrite(int16_t, hidden, shorts, 3)
    ctf_array(int16_t, plain, shorts, 3)
    ctf_array_text(char, text, text, 4)
    ctf_array_text_nowrite(char, hidden_text, text, 4)
    ctf_array_hex(int16_t, hex, shorts, 2)
    ctf_array_nowrite_hex(int16_t, hidden_hex, shorts, 2)
    ctf_array_network(int16_t, network, shorts, 2)
    ctf_array_network_nowrite(int16_t, hidden_network, shorts, 2)
    ctf_array_network_hex(uint16_t, network_hex, shorts, 2)
    ctf_array_network_nowrite_hex(uint16_t, hidden_both, shorts, 2)))

TRACEPOINT_EVENT(every, sequences, TP_ARGS(const int16_t *, shorts, const char *, text, size_t, n),
    TP_FIELDS(
    ctf_sequence_nowrite(int16_t, hidden, shorts, size_t, n)
    ctf_sequence(int16_t, plain, shorts, uint8_t, n)
    ctf_sequence_text(char, text, text, size_t, n)
    ctf_sequence_text_nowrite(char, hidden_text, text, size_t, n)
    ctf_sequence_hex(int16_t, hex, shorts, uint16_t, n)
    ctf_sequence_nowrite_hex(int16_t, hidden_hex, shorts, size_t, n)
    ctf_sequence_network(int16_t, network, shorts, unsigned, n)
    ctf_sequence_network_nowrite(int16_t, hidden_network, shorts, size_t, n)
    ctf_sequence_network_hex(uint16_t, network_hex, shorts, size_t, n)
    ctf_sequence_network_nowrite_hex(uint16_t, hidden_both, shorts, size_t, n)))

TRACEPOINT_EVENT_CLASS(every, ten,
    TP_ARGS(int, a, int, b, int, c, int, d, int, e, int, f, int, g, int, h, int, i, int, j),
    TP_FIELDS(ctf_integer(int, sum, a + b + c + d + e + f + g + h + i) ctf_integer(int, j, j)))
TRACEPOINT_EVENT_INSTANCE(every, ten, first,
    TP_ARGS(int, a, int, b, int, c, int, d, int, e, int, f, int, g, int, h, int, i, int, j))
TRACEPOINT_EVENT_INSTANCE(every, ten, second,
    TP_ARGS(int, a, int, b, int, c, int, d, int, e, int, f, int, g, int, h, int, i, int, j))
TRACEPOINT_LOGLEVEL(every, second, TRACE_DEBUG_UNIT)
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
