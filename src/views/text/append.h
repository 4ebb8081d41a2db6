/*
 * Appends to a buffer as buffer.h does, but inline and with no NUL after it, since printing a
 * trace is little else.
 */
#pragma once

#include "base/buffer.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline char *make_room(struct buffer *out, size_t size)
{
    return out->capacity - out->size > size ? out->data + out->size : buffer_reserve(out, size);
}

static inline void append_bytes(struct buffer *out, const void *bytes, size_t size)
{
    memcpy(make_room(out, size), bytes, size);
    out->size += size;
}

static inline void append_string(struct buffer *out, const char *text)
{
    append_bytes(out, text, strlen(text));
}

#define EIGHT_DIGITS 100000000
#define EIGHT_ZEROS UINT64_C(0x3030303030303030)

/*
 * The digits of a number below EIGHT_DIGITS, one to a byte with the first in the lowest. It splits
 * the number into halves, quarters and eighths, dividing all the parts with one multiplication.
 */
static inline uint64_t spread_digits(uint32_t number)
{
    uint64_t halves = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = halves * 10486 >> 20 & UINT64_C(0x7f0000007f);
    uint64_t quarters = hundreds | (halves - hundreds * 100) << 16;
    uint64_t tens = quarters * 103 >> 10 & UINT64_C(0xf000f000f000f);

    return tens | (quarters - tens * 10) << 8;
}

/*
 * The `write_` functions give the end of what they wrote, and may scribble up to NUMBER_ROOM bytes
 * from its start. A caller that chains them keeps its place in a register.
 */
enum {
    NUMBER_ROOM = 32
};

/* Writes the last `count` of eight spread digits, from 1 to 8. */
static inline char *write_spread(char *to, uint64_t digits, unsigned count)
{
    uint64_t text = htole64((digits | EIGHT_ZEROS) >> (8 - count) * 8);

    memcpy(to, &text, sizeof text);
    return to + count;
}

/* Writes a number below a billion as nine digits. */
static inline char *write_billionths(char *to, uint32_t number)
{
    *to = (char)('0' + number / EIGHT_DIGITS);
    return write_spread(to + 1, spread_digits(number % EIGHT_DIGITS), 8);
}

char *write_long_decimal(char *to, uint64_t number, bool is_signed);

/* The length comes from comparisons, so that what follows need not wait for the digits. */
static inline char *write_decimal(char *to, uint64_t number, bool is_signed)
{
    if (number < 10) {
        *to = (char)('0' + number);
        return to + 1;
    }
    if (number < 10000)
        return write_spread(to, spread_digits(number), 2 + (number > 99) + (number > 999));
    if (number < EIGHT_DIGITS)
        return write_spread(to, spread_digits(number),
                            5 + (number > 99999) + (number > 999999) + (number > 9999999));
    return write_long_decimal(to, number, is_signed);
}

static inline void append_decimal(struct buffer *out, uint64_t number, bool is_signed)
{
    char *end = write_decimal(make_room(out, NUMBER_ROOM), number, is_signed);

    out->size = end - out->data;
}

/* Upper case, in a base of 2, 8 or 16, with at least `least_digits`. */
void append_radix(struct buffer *out, uint64_t number, unsigned digit_bits, unsigned least_digits);
/* As printf's %g does. */
void append_rounded_real(struct buffer *out, double real);
