#include "print/append.h"

#include <math.h>
#include <stdio.h>

#define TEN_PAIRS(tens) \
    tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

const char digit_pairs[] = TEN_PAIRS("0") TEN_PAIRS("1") TEN_PAIRS("2") TEN_PAIRS("3")
    TEN_PAIRS("4") TEN_PAIRS("5") TEN_PAIRS("6") TEN_PAIRS("7") TEN_PAIRS("8") TEN_PAIRS("9");

static const uint64_t powers_of_ten[20] = {
    1,    10,   100,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
};

static inline unsigned significant_bits(uint64_t number)
{
    return 64 - __builtin_clzll(number | 1);
}

void append_decimal(struct buffer *out, uint64_t number, bool is_signed)
{
    char *to = make_room(out, 21);
    bool is_negative = is_signed && (int64_t)number < 0;

    *to = '-';
    if (is_negative)
        number = -number;

    /* 1233 / 4096 is just under the logarithm of 2. */
    unsigned count = significant_bits(number) * 1233 >> 12;
    count += (number | 1) >= powers_of_ten[count];
    write_digits(to + is_negative, number, count);
    out->size += is_negative + count;
}

void append_radix(struct buffer *out, uint64_t number, unsigned digit_bits, unsigned least_digits)
{
    unsigned count = (significant_bits(number) + digit_bits - 1) / digit_bits;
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
        write_digits(make_room(out, decimals), digits, decimals);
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
