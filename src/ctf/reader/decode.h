/* Runs a flat list of steps over a packet's bits, and leaves each field's value in its slot. */
#pragma once

#include "ctf/field.h"
#include "ctf/pool.h"

#include <endian.h>
#include <string.h>

enum {
    /* Loads are eight bytes wide, so this many readable bytes must follow the data. */
    DECODE_SLACK = 16,
    MOST_EVENT_VALUES = 1 << 22,
};

enum decode_step_code {
    STEP_END,
    STEP_WHOLE_BYTES, /* a little-endian integer that starts on a byte: the usual field */
    STEP_INTEGER,
    STEP_FLOAT, /* widens the bits that the step before has read */
    STEP_CLOCK, /* the integer just read is the low bits of the clock */
    STEP_EVENT_ID,
    STEP_ALIGN,
    STEP_STRING,
    STEP_CHARACTERS,
    STEP_PACKED,
    STEP_ARRAY, /* an element's steps follow, up to their own STEP_END */
    STEP_VARIANT,
    STEP_JUMP,
    /* Those of decode_rare(). */
    STEP_COPY,
    STEP_REVERSE, /* the bits that the step before has read */
    STEP_VARIABLE,
    STEP_VARIABLE_CLOCK,
    STEP_ODD_REAL,    /* of 16 or 128 bits, which are reversed if `count` is set */
    STEP_WIDE_STRING, /* `count` is its enum text_encoding */
    STEP_WIDE_CHARACTERS,
};

struct choice {
    uint64_t first, span; /* of the tag's values */
    uint32_t option, jump;
};

struct decode_step {
    uint8_t code;
    uint8_t bits;
    bool is_signed, is_big_endian;
    uint32_t alignment_mask;
    uint32_t slot;
    uint32_t source; /* the slot of a length or a tag; slot 0 is no field's, and means none */
    uint32_t jump;   /* in steps from this one */
    uint32_t count;  /* of an element's slots, or of choices */
    union {
        uint64_t mask; /* of a whole-byte integer's bits */
        uint64_t length;
        const struct choice *choices;
    };
};

enum decode_status {
    DECODE_DONE,
    DECODE_SHORT, /* the field goes on past `limit` */
    DECODE_NO_OPTION,
    DECODE_TOO_MANY_VALUES,
    DECODE_TOO_WIDE, /* an integer of variable length has more than 64 bits */
};

/* Positions are in bits from the start of the packet, on which alignment is based. */
struct decoder {
    const uint8_t *bytes;
    uint64_t first_byte; /* the place in the packet of bytes[0] */
    uint64_t position, limit;
    uint64_t clock, event_id;
    struct value *values;
    struct pool elements;   /* of arrays that are not packed */
    uint64_t element_count; /* of the values in that pool */
};

/* Leaves the position undefined unless it succeeds. */
enum decode_status decode(struct decoder *decoder, const struct decode_step *step);

/* One step at that position, which is aligned and within the limit. Gives the bits that it took. */
enum decode_status decode_rare(struct decoder *decoder, const struct decode_step *step,
                               uint64_t position, uint64_t *taken);

static inline uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Gives the low bits of `word` as a 64-bit integer. */
static inline uint64_t extend(uint64_t word, unsigned bits, bool is_signed)
{
    unsigned spare = 64 - bits;

    return is_signed ? (uint64_t)((int64_t)(word << spare) >> spare) : word << spare >> spare;
}

/* A field that starts `skip` bits into a byte may reach into a ninth. */
static inline uint64_t load_bits(const uint8_t *bytes, unsigned skip, unsigned bits,
                                 bool is_big_endian)
{
    if (is_big_endian)
        return (be64toh(load_word(bytes)) << skip | bytes[8] >> (8 - skip)) >> (64 - bits);
    return le64toh(load_word(bytes)) >> skip | (uint64_t)bytes[8] << (63 - skip) << 1;
}

static inline uint64_t step_length(const struct decoder *decoder, const struct decode_step *step)
{
    return step->source ? decoder->values[step->source].integer : step->length;
}

static inline const uint8_t *byte_at(const struct decoder *decoder, uint64_t position)
{
    return decoder->bytes + (position / 8 - decoder->first_byte);
}

/* A short timestamp that is below the clock's low bits has wrapped, once. */
static inline uint64_t advance_clock(uint64_t clock, uint64_t low, uint64_t mask)
{
    return clock + ((low - clock) & mask);
}

/* Whether an event header is an id and a variant whose first option is a timestamp, in 8 bytes. */
bool is_compact_header(const struct decode_step *steps);

/*
 * Does what decode() would with such a header, which is half of a small event's work, in one load.
 * If it takes another option or is cut short, gives false and has changed nothing.
 */
static inline bool decode_compact_header(struct decoder *decoder, const struct decode_step *steps)
{
    const struct decode_step *id = &steps[0], *variant = &steps[2], *stamp = &steps[3];
    uint64_t start = (decoder->position + 7) & ~UINT64_C(7), end = start + id->bits + stamp->bits;

    if (end > decoder->limit)
        return false;

    uint64_t word = le64toh(load_word(byte_at(decoder, start)));
    uint64_t tag = word & id->mask, low = word >> id->bits & stamp->mask;
    if (tag - variant->choices->first > variant->choices->span)
        return false;
    decoder->clock = advance_clock(decoder->clock, low, stamp->mask);
    decoder->position = end;
    decoder->values[id->slot].integer = decoder->event_id = tag;
    decoder->values[variant->slot].integer = variant->choices->option;
    decoder->values[stamp->slot].integer = low;
    return true;
}

/* The bits that the steps take if all are integers packed byte to byte, as is usual, or else 0. */
uint64_t packed_integer_bits(const struct decode_step *steps);

/* Does what decode() would with such steps, with one check of the limit. */
static inline enum decode_status
decode_packed_integers(struct decoder *decoder, const struct decode_step *step, uint64_t bits)
{
    uint64_t start = (decoder->position + 7) & ~UINT64_C(7);
    struct value *values = decoder->values;

    if (start + bits > decoder->limit)
        return DECODE_SHORT;

    const uint8_t *bytes = byte_at(decoder, start);
    decoder->position = start + bits;
    do {
        uint64_t sign = (uint64_t)step->is_signed << (step->bits - 1);
        uint64_t integer = le64toh(load_word(bytes)) & step->mask;

        bytes += step->bits / 8;
        values[step->slot].integer = (integer ^ sign) - sign;
    } while ((++step)->code != STEP_END);
    return DECODE_DONE;
}

static inline void decoder_drop_elements(struct decoder *decoder)
{
    pool_free(&decoder->elements);
    decoder->element_count = 0;
}
