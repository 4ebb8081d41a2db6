/*
 * Instruments a C or C++ program. An event is one line, and needs no declaration elsewhere:
 *
 *     sillage_event(shop, order, sillage_int(id, order->id), sillage_string(item, order->item));
 *
 * Link with -lsillage and run `sillage record -- ./program`. While an event is off, its arguments
 * are not evaluated. Defining SILLAGE_DISABLE removes all tracing, and the need for the library.
 *
 * Providers, events and fields are named by bare identifiers, which are never macro-expanded.
 * Names that end in an underscore are private to these headers.
 */
#ifndef SILLAGE_H
#define SILLAGE_H

/* The expansions land in the user's functions, whose warning flags are not ours to choose. */
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif

/* clang -Wpedantic objects at the call to an event without fields, where no pragma can reach. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wgnu-zero-variadic-macro-arguments"
#endif

#include <sillage/emitter.h>
#include <sillage/expand.h>
#include <sillage/realtime.h>

/* Records the event "provider:name" with up to 32 fields. */
#define sillage_event(provider, name, ...) \
    SILLAGE_EVENT_(#provider ":" #name, provider##_##name, SILLAGE_TRACE, NULL, __VA_ARGS__)

/* The same at a level, which is a constant of enum sillage_level. */
#define sillage_event_at(level, provider, name, ...) \
    SILLAGE_EVENT_(#provider ":" #name, provider##_##name, level, NULL, __VA_ARGS__)

/* Records an event whose one field, `msg`, is formatted as by printf(). */
#define sillage_log(level, provider, name, ...) \
    SILLAGE_MESSAGE_(#provider ":" #name, provider##_##name, level, __VA_ARGS__)

/* A message that needs no name: the event "sillage:printf", at SILLAGE_DEBUG. */
#define sillage_printf(...) sillage_log(SILLAGE_DEBUG, sillage, printf, __VA_ARGS__)

/* Records the present value of a quantity, integer or floating, for reports to plot. */
#define sillage_counter(provider, name, ...)                                                   \
    SILLAGE_EVENT_(#provider ":" #name, provider##_##name, SILLAGE_TRACE, SILLAGE_URI_COUNTER, \
                   (NUMBER_, "value", sillage_field_value, (__VA_ARGS__), ))

/*
 * Times the rest of the enclosing block: records "provider:name_begin" with the fields now, and
 * "provider:name_end" when the block is left. The block may be a coroutine's or a fiber's.
 */
#define sillage_span(provider, name, ...)                 \
    SILLAGE_SPAN_(#provider ":" #name, provider##_##name, \
                  SILLAGE_PASTE_(sillage_span_, __COUNTER__), __VA_ARGS__)

/*
 * The halves of a span that does not follow a block. If spans of one name can be open together,
 * give both halves a field that tells them apart, such as sillage_int(id, request->id).
 */
#define sillage_span_begin(provider, name, ...)                                    \
    SILLAGE_EVENT_(#provider ":" #name "_begin", provider##_##name, SILLAGE_TRACE, \
                   SILLAGE_URI_SPAN_BEGIN, __VA_ARGS__)
#define sillage_span_end(provider, name, ...)                                    \
    SILLAGE_EVENT_(#provider ":" #name "_end", provider##_##name, SILLAGE_TRACE, \
                   SILLAGE_URI_SPAN_END, __VA_ARGS__)

/*
 * The halves of a span that belongs to no thread. `id` is an integer or a pointer that no other
 * open span of this name in the process has. It is recorded as the field `id`, before the others.
 */
#define sillage_async_begin(provider, name, id, ...)                               \
    SILLAGE_EVENT_(#provider ":" #name "_begin", provider##_##name, SILLAGE_TRACE, \
                   SILLAGE_URI_ASYNC_BEGIN, (ID_, "id", sillage_field_id, (id), ), __VA_ARGS__)
#define sillage_async_end(provider, name, id, ...)                               \
    SILLAGE_EVENT_(#provider ":" #name "_end", provider##_##name, SILLAGE_TRACE, \
                   SILLAGE_URI_ASYNC_END, (ID_, "id", sillage_field_id, (id), ), __VA_ARGS__)

/*
 * Says that the innermost open span of this thread works for the asynchronous span of that name and
 * `id`, which is open now: in this process or, failing that, in another. Records
 * "provider:name_flow". `sillage explain` follows these from one thread to the next.
 */
#define sillage_flow(provider, name, id)                                          \
    SILLAGE_EVENT_(#provider ":" #name "_flow", provider##_##name, SILLAGE_TRACE, \
                   SILLAGE_URI_FLOW, (ID_, "id", sillage_field_id, (id), ))

/*
 * Records "provider:name", and keeps it to tell again to each later session and rotated chunk. It
 * replaces the one of that name with the same `id`, an integer or a pointer. Unlike any other
 * event's, its arguments are evaluated while nothing is recorded too.
 */
#define sillage_state(provider, name, id, ...)                                               \
    SILLAGE_EVENT_(#provider ":" #name, provider##_##name, SILLAGE_TRACE, SILLAGE_URI_STATE, \
                   (ID_, "id", sillage_field_id, (id), ), __VA_ARGS__)

/* Records "provider:name_gone", and stops keeping that state. */
#define sillage_state_gone(provider, name, id)                                    \
    SILLAGE_EVENT_(#provider ":" #name "_gone", provider##_##name, SILLAGE_TRACE, \
                   SILLAGE_URI_STATE_GONE, (ID_, "id", sillage_field_id, (id), ))

/* Fields. A number keeps the width and sign of its expression, so a cast chooses another. */

/* Any integer or enumeration constant. */
#define sillage_int(name, ...) (INT_, #name, sillage_field_##name, (__VA_ARGS__), )
/* An integer or a pointer, shown in hexadecimal. */
#define sillage_hex(name, ...) (HEX_, #name, sillage_field_##name, (__VA_ARGS__), )
/* A float or a double. A long double is kept as a double. */
#define sillage_float(name, ...) (FLOAT_, #name, sillage_field_##name, (__VA_ARGS__), )
/* Whether a boolean, an integer or a pointer is true. */
#define sillage_bool(name, ...) (BOOL_, #name, sillage_field_##name, (__VA_ARGS__), )
/* A string that ends with a NUL, or in C++ an object with c_str(). NULL is kept as "(null)". */
#define sillage_string(name, ...) (STRING_, #name, sillage_field_##name, (__VA_ARGS__), )

/* The next three record nothing for a NULL pointer or a negative length. */

/* `length` characters that need not end with a NUL. */
#define sillage_text(name, characters, length) \
    (TEXT_, #name, sillage_field_##name, (characters), (length))
/* `size` bytes of anything. */
#define sillage_bytes(name, address, size) (BYTES_, #name, sillage_field_##name, (address), (size))
/* `count` integers, floats or doubles. */
#define sillage_array(name, elements, count) \
    (ARRAY_, #name, sillage_field_##name, (elements), (count))

/*
 * An integer that is shown by name. `labels` is a static array:
 *
 *     static const struct sillage_enumerator states[] = {
 *         sillage_label(IDLE), sillage_label(BUSY), {"failed", 100, 199}};
 */
#define sillage_enum(name, value, labels) (ENUM_, #name, sillage_field_##name, (value), (labels))
/* clang-format off */
#define sillage_label(constant) {#constant, (int64_t)(constant), (int64_t)(constant)}
/* clang-format on */

#endif
