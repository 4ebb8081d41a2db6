/*
 * Appends to a buffer as buffer.h does, but inline and with no NUL after it, since printing a
 * trace is little else.
 */
#pragma once

#include "memory/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

extern const char digit_pairs[];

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

/* Writes exactly `count` digits. */
static inline void write_digits(char *to, uint64_t number, unsigned count)
{
    for (; count >= 2; count -= 2, number /= 100)
        memcpy(to + count - 2, digit_pairs + number % 100 * 2, 2);
    if (count)
        *to = (char)('0' + number % 10);
}

void append_decimal(struct buffer *out, uint64_t number, bool is_signed);
/* Upper case, in a base of 2, 8 or 16, with at least `least_digits`. */
void append_radix(struct buffer *out, uint64_t number, unsigned digit_bits, unsigned least_digits);
/* As printf's %g does. */
void append_rounded_real(struct buffer *out, double real);
