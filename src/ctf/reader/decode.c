#include "ctf/reader/decode.h"

/* An element that takes no bits is charged extra, since the data's size does not bound those. */
enum {
    EMPTY_ELEMENT_COST = 1024
};

const struct value *element_value(const struct field *array, const struct value *value,
                                  uint64_t index, struct value *scratch)
{
    const struct field *element = array->members;

    if (!array->is_packed)
        return (const struct value *)value->elements + index * element->slot_count;

    const uint8_t *bytes = (const uint8_t *)value->elements + index * (element->bits / 8);
    scratch->integer = extend(load_bits(bytes, 0, element->bits, element->is_big_endian),
                              element->bits, element->is_signed);
    return scratch;
}

static enum decode_status decode_array(struct decoder *decoder, const struct decode_step *step)
{
    uint64_t length = step_length(decoder, step);
    struct value *value = &decoder->values[step->slot], *elements = NULL;

    if (length > MOST_EVENT_VALUES ||
        (decoder->element_count += length * step->count) > MOST_EVENT_VALUES)
        return DECODE_TOO_MANY_VALUES;
    if (length)
        elements = pool_adopt(&decoder->elements,
                              reallocate(NULL, length * step->count, sizeof *elements));
    *value = (struct value){.elements = elements, .length = length};
    /* Each element is decoded in the same slots, where steps inside it find lengths and tags. */
    for (uint64_t i = 0; i < length; i++) {
        uint64_t start = decoder->position;
        enum decode_status status = decode(decoder, step + 1);

        if (status != DECODE_DONE)
            return status;
        if (decoder->position == start &&
            (decoder->element_count += EMPTY_ELEMENT_COST) > MOST_EVENT_VALUES)
            return DECODE_TOO_MANY_VALUES;
        memcpy(elements + i * step->count, value + 1, step->count * sizeof *elements);
    }
    return DECODE_DONE;
}

/* The steps that are too rare or too slow to gain from being in the loop. */
static __attribute__((noinline)) enum decode_status decode_other(struct decoder *decoder,
                                                                 const struct decode_step *step)
{
    struct value *value = &decoder->values[step->slot];
    uint64_t position =
        (decoder->position + step->alignment_mask) & ~(uint64_t)step->alignment_mask;

    if (position > decoder->limit)
        return DECODE_SHORT;

    const uint8_t *bytes = byte_at(decoder, position);
    uint64_t room = decoder->limit - position, taken = 0;
    switch (step->code) {
    case STEP_INTEGER:
        if ((taken = step->bits) > room)
            return DECODE_SHORT;
        value->integer = extend(load_bits(bytes, position % 8, step->bits, step->is_big_endian),
                                step->bits, step->is_signed);
        break;
    case STEP_FLOAT: {
        uint32_t bits = value->integer;
        float real;

        memcpy(&real, &bits, sizeof real);
        value->real = real;
        break;
    }
    case STEP_STRING:
        value->text = (const char *)bytes;
        value->length = strnlen(value->text, room / 8);
        if ((taken = (value->length + 1) * 8) > room)
            return DECODE_SHORT;
        break;
    case STEP_CHARACTERS:
    case STEP_PACKED:
        value->length = step_length(decoder, step);
        value->elements = bytes;
        if (__builtin_mul_overflow(value->length, step->bits, &taken) || taken > room)
            return DECODE_SHORT;
        if (step->code == STEP_CHARACTERS)
            value->length = strnlen(value->text, value->length);
        break;
    case STEP_ARRAY:
        decoder->position = position;
        return decode_array(decoder, step);
    case STEP_ALIGN:
        break;
    default: {
        const enum decode_status status = decode_rare(decoder, step, position, &taken);

        if (status != DECODE_DONE)
            return status;
    }
    }
    decoder->position = position + taken;
    return DECODE_DONE;
}

enum decode_status decode(struct decoder *decoder, const struct decode_step *step)
{
    struct value *values = decoder->values;
    uint64_t position = decoder->position, limit = decoder->limit, integer = 0;

    /* Tests in order of likelihood are predicted better here than one indirect jump. */
    for (;;) {
        if (step->code == STEP_WHOLE_BYTES) {
            uint64_t start = (position + step->alignment_mask) & ~(uint64_t)step->alignment_mask;

            position = start + step->bits;
            if (position > limit)
                return DECODE_SHORT;
            integer = le64toh(load_word(byte_at(decoder, start))) & step->mask;
            if (step->is_signed)
                integer = extend(integer, step->bits, true);
            values[step->slot].integer = integer;
        } else if (step->code == STEP_END) {
            decoder->position = position;
            return DECODE_DONE;
        } else if (step->code == STEP_CLOCK) {
            decoder->clock = advance_clock(decoder->clock, integer, step->mask);
        } else if (step->code == STEP_EVENT_ID) {
            decoder->event_id = integer;
        } else if (step->code == STEP_VARIANT) {
            const struct choice *choice = step->choices, *end = choice + step->count;
            uint64_t tag = values[step->source].integer;

            while (choice < end && tag - choice->first > choice->span)
                choice++;
            if (choice == end)
                return DECODE_NO_OPTION;
            values[step->slot].integer = choice->option;
            step += choice->jump;
            continue;
        } else if (step->code != STEP_JUMP) {
            decoder->position = position;

            enum decode_status status = decode_other(decoder, step);
            if (status != DECODE_DONE)
                return status;
            position = decoder->position;
            integer = values[step->slot].integer;
            step += step->jump;
            continue;
        } else {
            step += step->jump;
            continue;
        }
        step++;
    }
}

static bool is_packed_integer(const struct decode_step *step)
{
    return step->code == STEP_WHOLE_BYTES && step->alignment_mask == 7 && step->bits % 8 == 0;
}

uint64_t packed_integer_bits(const struct decode_step *steps)
{
    uint64_t bits = 0;

    for (; is_packed_integer(steps); steps++)
        bits += steps->bits;
    return steps->code == STEP_END ? bits : 0;
}

static bool is_plain_unsigned(const struct decode_step *step)
{
    return is_packed_integer(step) && !step->is_signed;
}

bool is_compact_header(const struct decode_step *steps)
{
    const struct decode_step *id = steps;

    if (!is_plain_unsigned(id) || id[1].code != STEP_EVENT_ID)
        return false;

    const struct decode_step *variant = &id[2];
    return variant->code == STEP_VARIANT && variant->source == id->slot &&
           variant->choices[0].jump == 1 && is_plain_unsigned(&variant[1]) &&
           id->bits + variant[1].bits <= 64 && variant[2].code == STEP_CLOCK &&
           variant[3].code == STEP_JUMP && variant[3 + variant[3].jump].code == STEP_END;
}
