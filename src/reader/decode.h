/* Runs a flat list of steps over a packet's bits, and leaves each field's value in its slot. */
#pragma once

#include "reader/field.h"
#include "reader/pool.h"

enum {
    /* Loads are eight bytes wide, so this many readable bytes must follow the data. */
    DECODE_SLACK = 16,
    MOST_EVENT_VALUES = 1 << 22,
};

enum step_code {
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
};

struct choice {
    uint64_t first, span; /* of the tag's values */
    uint32_t option, jump;
};

struct step {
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
enum decode_status decode(struct decoder *decoder, const struct step *step);

static inline void decoder_drop_elements(struct decoder *decoder)
{
    pool_free(&decoder->elements);
    decoder->element_count = 0;
}
