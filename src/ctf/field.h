/* The fields of an event class, and the values that the reader decodes for them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum field_kind {
    FIELD_INTEGER, /* an enumeration is an integer with labels */
    FIELD_REAL,
    FIELD_TEXT, /* a string, or an array or sequence of characters */
    FIELD_ARRAY,
    FIELD_STRUCT,
    FIELD_VARIANT,
};

/* What an integer of a header means to the reader. The metadata's dialect says which has which. */
enum field_role {
    ROLE_NONE,
    /* Directly in a packet's header. */
    ROLE_MAGIC,
    ROLE_STREAM_CLASS,
    ROLE_STREAM_INSTANCE,
    /* Directly in a packet's context. */
    ROLE_PACKET_BITS,
    ROLE_CONTENT_BITS,
    ROLE_PACKET_BEGIN,
    ROLE_PACKET_END,
    ROLE_DISCARDED,
    ROLE_SEQUENCE,
    PACKET_ROLE_COUNT,
    /* Anywhere in an event's header. */
    ROLE_EVENT_ID = PACKET_ROLE_COUNT,
    ROLE_TIMESTAMP,
    ROLE_WAIT_BEGAN, /* Sillage's own: see event_tracer_wait() */
};

/* How a trace stores a text. The reader gives all as UTF-8. */
enum text_encoding {
    ENCODING_UTF_8,
    ENCODING_UTF_16_LE,
    ENCODING_UTF_16_BE,
    ENCODING_UTF_32_LE,
    ENCODING_UTF_32_BE,
};

struct env_entry {
    const char *name;
    const char *text; /* NULL if the entry is an integer */
    int64_t integer;
};

struct label_range {
    uint64_t first, last; /* to be compared as int64_t if the integer is signed */
};

struct label {
    const char *name;
    const struct label_range *ranges;
    size_t range_count;
};

/* A field and all that is inside it take consecutive slots in an event's values, its own first. */
struct field {
    const char *name; /* "" for a scope or an element */
    enum field_kind kind;
    enum field_role role;
    uint32_t slot, slot_count;
    uint8_t bits; /* of an integer or a real */
    uint8_t base; /* in which an integer wants to be shown: 2, 8, 10 or 16 */
    bool is_signed;
    bool is_big_endian;
    bool is_packed;        /* an array whose integers stay in the packet until they are asked for */
    bool is_internal;      /* a size, timestamp or counter that only describes its packet */
    bool is_optional;      /* a variant of a value, and then of nothing */
    bool labels_name_bits; /* their ranges are of bits' numbers, of which any may be set */
    const struct label *labels;
    size_t label_count;
    /* A struct's members, a variant's options, or an array's one element. */
    const struct field *members;
    size_t member_count;
};

struct value {
    union {
        uint64_t integer; /* sign-extended if the field is signed; for a variant, its option */
        double real;
        const char *text; /* `length` bytes, none of them NUL; no NUL need follow */
        const void *elements;
    };
    uint64_t length; /* of text or an array */
};

static inline bool label_covers(const struct field *field, const struct label *label,
                                uint64_t integer)
{
    /* Flipping the sign bit makes unsigned comparison order signed values. */
    uint64_t flip = (uint64_t)field->is_signed << 63;

    for (size_t i = 0; i < label->range_count; i++) {
        const uint64_t first = label->ranges[i].first, last = label->ranges[i].last;

        if (field->labels_name_bits
                ? first < 64 && (integer & UINT64_MAX >> (last < 63 ? 63 - last : 0)) >> first
                : (integer ^ flip) >= (first ^ flip) && (integer ^ flip) <= (last ^ flip))
            return true;
    }
    return false;
}

/* The value of one of `field`'s members, given the value of `field`. */
static inline const struct value *member_value(const struct field *field, const struct value *value,
                                               const struct field *member)
{
    return value + (member->slot - field->slot);
}

/* The value of an array's element, which `array->members[0]` describes. It may be `scratch`. */
const struct value *element_value(const struct field *array, const struct value *value,
                                  uint64_t index, struct value *scratch);

/* NULL if `field` is NULL or has no such member. */
const struct field *field_member(const struct field *field, const char *name);

/* `field` if it is of that kind, or else NULL. */
static inline const struct field *field_if(const struct field *field, enum field_kind kind)
{
    return field && field->kind == kind ? field : NULL;
}
