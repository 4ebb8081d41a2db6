#include "views/text/append.h"

#include <math.h>
#include <stdio.h>

static const uint64_t powers_of_ten[] = {1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

char *write_long_decimal(char *to, uint64_t number, bool is_signed)
{
    if (is_signed && (int64_t)number < 0) {
        *to = '-';
        return write_decimal(to + 1, -number, false);
    }
    to = write_decimal(to, number / EIGHT_DIGITS, false);
    return write_spread(to, spread_digits(number % EIGHT_DIGITS), 8);
}

void append_radix(struct buffer *out, uint64_t number, unsigned digit_bits, unsigned least_digits)
{
    unsigned count = (63 - __builtin_clzll(number | 1) + digit_bits) / digit_bits;
    char *to = make_room(out, 64);

    if (count < least_digits)
        count = least_digits;
    out->size += count;
    for (; count--; number >>= digit_bits)
        to[count] = "0123456789ABCDEF"[number & ((1U << digit_bits) - 1)];
}

/*
 * printf takes several times as long as all the rest of an event. This does the numbers that need
 * no exponent, unless they are so near a tie that the error of one multiplication could matter.
 */
static bool append_plain_real(struct buffer *out, double real)
{
    double size = fabs(real);
    unsigned decimals = 0;

    if (!(size >= 1.1e-4 && size < 999999))
        return false;
    while (size * (double)powers_of_ten[decimals] < 1e5)
        decimals++;

    double scaled = size * (double)powers_of_ten[decimals];
    uint64_t digits = (uint64_t)scaled;
    if (fabs(scaled - (double)digits - 0.5) < 1e-6)
        return false;
    digits += scaled - (double)digits > 0.5;
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    if (real < 0)
        append_string(out, "-");
    append_decimal(out, digits / powers_of_ten[decimals], false);
    if (decimals) {
        append_string(out, ".");
        write_billionths(make_room(out, NUMBER_ROOM),
                         digits % powers_of_ten[decimals] * powers_of_ten[9 - decimals]);
        out->size += decimals;
    }
    return true;
}

void append_rounded_real(struct buffer *out, double real)
{
    if (real == 0 && !signbit(real))
        append_string(out, "0");
    else if (!append_plain_real(out, real))
        out->size += snprintf(make_room(out, 32), 32, "%g", real);
}
