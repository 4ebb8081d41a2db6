/* The kinds of field that only CTF 2 has, and that LTTng does not write. */
#include "ctf/reader/decode.h"

#include <iconv.h>
#include <math.h>
#include <sys/param.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum {
    MOST_VARIABLE_BYTES = 10,
};

static uint64_t reversed(uint64_t integer, unsigned bits)
{
    uint64_t result = 0;

    for (; bits--; integer >>= 1)
        result = result << 1 | (integer & 1);
    return result;
}

static enum decode_status decode_variable(const struct decode_step *step, const uint8_t *bytes,
                                          uint64_t room, struct value *value, uint64_t *taken)
{
    uint64_t integer = 0;

    for (unsigned at = 0; at < MOST_VARIABLE_BYTES; at++) {
        if ((*taken = 8 * (at + 1)) > room)
            return DECODE_SHORT;
        integer |= (uint64_t)(bytes[at] & 0x7f) << 7 * at;
        if (bytes[at] & 0x80)
            continue;
        if (at + 1 == MOST_VARIABLE_BYTES && bytes[at] && bytes[at] != (step->is_signed ? 0x7f : 1))
            break;
        /* A timestamp's length says how many of the clock's bits it has. */
        value->length = MIN(7 * (at + 1), 64);
        value->integer = extend(integer, value->length, step->is_signed);
        return DECODE_DONE;
    }
    return DECODE_TOO_WIDE;
}

/* `top` is the number's 64 most significant bits, and `rest` any after those. */
static double real_of(uint64_t top, uint64_t rest, unsigned exponent_bits)
{
    const int most = (1 << exponent_bits) - 1, exponent = top << 1 >> (64 - exponent_bits);
    const uint64_t fraction = top << (exponent_bits + 1) | rest >> (63 - exponent_bits);
    const double size =
        exponent == most ? (fraction || rest ? NAN : INFINITY)
                         : ldexp((exponent > 0) + fraction * 0x1p-64, MAX(exponent, 1) - most / 2);

    return top >> 63 ? -size : size;
}

static double load_real(const struct decode_step *step, const uint8_t *bytes, unsigned skip)
{
    const unsigned bits = MIN(step->bits, 64);
    uint64_t first = extend(load_bits(bytes, skip, bits, step->is_big_endian), bits, false);
    uint64_t second = step->bits > 64 ? load_bits(bytes + 8, skip, 64, step->is_big_endian) : 0;

    if (step->count) {
        first = reversed(first, bits);
        second = reversed(second, 64);
    }
    if (step->bits == 16)
        return real_of(first << 48, 0, 5);
    return step->is_big_endian != !!step->count ? real_of(first, second, 15)
                                                : real_of(second, first, 15);
}

static unsigned encoding_unit(enum text_encoding encoding)
{
    return encoding >= ENCODING_UTF_32_LE ? 4 : 2;
}

static void convert_text(struct decoder *decoder, enum text_encoding encoding, const uint8_t *bytes,
                         size_t size, struct value *value)
{
    static const char *const names[] = {
        [ENCODING_UTF_16_LE] = "UTF-16LE",
        [ENCODING_UTF_16_BE] = "UTF-16BE",
        [ENCODING_UTF_32_LE] = "UTF-32LE",
        [ENCODING_UTF_32_BE] = "UTF-32BE",
    };
    iconv_t converter = iconv_open("UTF-8", names[encoding]);
    size_t room = 2 * size;
    char *from = (char *)bytes, *to = pool_adopt(&decoder->elements, allocate(room + 1, 1));

    value->text = to;
    decoder->element_count++;
    while (size && iconv(converter, &from, &size, &to, &room) == (size_t)-1) {
        to = mempcpy(to, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
        room -= strlen(REPLACEMENT_CHARACTER);
        from += encoding_unit(encoding);
        size -= encoding_unit(encoding);
    }
    value->length = to - value->text;
    iconv_close(converter);
}

static enum decode_status decode_wide_text(struct decoder *decoder, const struct decode_step *step,
                                           const uint8_t *bytes, uint64_t room, uint64_t *taken)
{
    const unsigned unit = encoding_unit(step->count);
    const bool has_length = step->code == STEP_WIDE_CHARACTERS;
    const uint64_t most = has_length ? step_length(decoder, step) : room / 8;
    uint64_t size = 0;

    if (most > room / 8)
        return DECODE_SHORT;
    while (size + unit <= most && memcmp(bytes + size, "\0\0\0", unit) != 0)
        size += unit;
    if ((*taken = 8 * (has_length ? most : size + unit)) > room)
        return DECODE_SHORT;
    convert_text(decoder, step->count, bytes, size, &decoder->values[step->slot]);
    return DECODE_DONE;
}

enum decode_status decode_rare(struct decoder *decoder, const struct decode_step *step,
                               uint64_t position, uint64_t *taken)
{
    struct value *value = &decoder->values[step->slot];
    const uint8_t *bytes = byte_at(decoder, position);
    const uint64_t room = decoder->limit - position;

    switch (step->code) {
    case STEP_COPY:
        value->integer = decoder->values[step->source].integer;
        break;
    case STEP_REVERSE:
        value->integer = extend(reversed(value->integer, step->bits), step->bits, step->is_signed);
        break;
    case STEP_VARIABLE:
        return decode_variable(step, bytes, room, value, taken);
    case STEP_VARIABLE_CLOCK:
        decoder->clock =
            advance_clock(decoder->clock, value->integer, UINT64_MAX >> (64 - value->length));
        break;
    case STEP_ODD_REAL:
        if ((*taken = step->bits) > room)
            return DECODE_SHORT;
        value->real = load_real(step, bytes, position % 8);
        break;
    case STEP_WIDE_STRING:
    case STEP_WIDE_CHARACTERS:
        return decode_wide_text(decoder, step, bytes, room, taken);
    default:
        break;
    }
    return DECODE_DONE;
}
