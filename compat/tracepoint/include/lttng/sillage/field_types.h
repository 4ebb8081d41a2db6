/* Private: the part of <lttng/ust-events.h> that describes fields. */
#ifndef SILLAGE_LTTNG_FIELD_TYPES_H
#define SILLAGE_LTTNG_FIELD_TYPES_H

#include <float.h>
#include <limits.h>
#include <lttng/ust-endian.h>
#include <lttng/ust-version.h>
#include <stddef.h>
#include <stdint.h>

/* An event with a field of the dynamic type or a structure is named as not recordable. */
enum lttng_ust_type {
    lttng_ust_type_integer,
    lttng_ust_type_string,
    lttng_ust_type_float,
    lttng_ust_type_dynamic,
    lttng_ust_type_enum,
    lttng_ust_type_array,
    lttng_ust_type_sequence,
    lttng_ust_type_struct,
    lttng_ust_type_fixed_length_blob,
    lttng_ust_type_variable_length_blob,
    NR_LTTNG_UST_TYPE
};

enum lttng_ust_string_encoding {
    lttng_ust_string_encoding_none,
    lttng_ust_string_encoding_UTF8,
    lttng_ust_string_encoding_ASCII,
    NR_LTTNG_UST_STRING_ENCODING
};

struct lttng_ust_type_common {
    enum lttng_ust_type type;
};

struct lttng_ust_event_field {
    uint32_t struct_size;
    const char *name;
    const struct lttng_ust_type_common *type;
    unsigned nowrite : 1, nofilter : 1;
};

enum lttng_ust_enum_entry_option {
    LTTNG_UST_ENUM_ENTRY_OPTION_IS_AUTO = 1
};

struct lttng_ust_enum_value {
    unsigned long long value;
    unsigned signedness : 1;
};

struct lttng_ust_enum_entry {
    uint32_t struct_size;
    struct lttng_ust_enum_value start, end;
    const char *string;
    unsigned options;
};

struct lttng_ust_enum_desc {
    uint32_t struct_size;
    const char *name;
    const struct lttng_ust_enum_entry *const *entries;
    unsigned nr_entries;
    const struct lttng_ust_probe_desc *probe_desc;
};

#define SILLAGE_TP_TYPE_(kind, members)      \
    struct lttng_ust_type_##kind {           \
        struct lttng_ust_type_common parent; \
        uint32_t struct_size;                \
        members                              \
    }

/* Sizes and alignments are in bits. A length that varies is the field just before. */
/* clang-format off */
SILLAGE_TP_TYPE_(integer,
    unsigned size; unsigned short alignment; unsigned signedness : 1;
    unsigned reverse_byte_order : 1; unsigned base;);
SILLAGE_TP_TYPE_(float,
    unsigned exp_dig; unsigned mant_dig; unsigned short alignment;
    unsigned reverse_byte_order : 1;);
SILLAGE_TP_TYPE_(string, enum lttng_ust_string_encoding encoding;);
SILLAGE_TP_TYPE_(enum,
    const struct lttng_ust_enum_desc *desc; const struct lttng_ust_type_common *container_type;);
SILLAGE_TP_TYPE_(array,
    const struct lttng_ust_type_common *elem_type; unsigned length; unsigned alignment;
    enum lttng_ust_string_encoding encoding;);
SILLAGE_TP_TYPE_(sequence,
    const char *length_name; const struct lttng_ust_type_common *elem_type; unsigned alignment;
    enum lttng_ust_string_encoding encoding;);
SILLAGE_TP_TYPE_(struct,
    unsigned nr_fields; const struct lttng_ust_event_field *const *fields; unsigned alignment;);
SILLAGE_TP_TYPE_(fixed_length_blob, unsigned long length; const char *media_type;);
SILLAGE_TP_TYPE_(variable_length_blob, const char *length_name; const char *media_type;);

#define lttng_ust_rb_alignof(type) 1
#define lttng_ust_is_signed_type(type) ((type)-1 < (type)1)
#define lttng_ust_float_mant_dig(type) (sizeof(type) == sizeof(float) ? FLT_MANT_DIG : DBL_MANT_DIG)

/* These give a type that lasts as long as the program. In C, use them outside functions. */
#ifdef __cplusplus
#define SILLAGE_TP_NEW_TYPE_(kind, ...) \
    (&(new struct lttng_ust_type_##kind{ \
        {lttng_ust_type_##kind}, sizeof(struct lttng_ust_type_##kind), __VA_ARGS__})->parent)
#else
#define SILLAGE_TP_NEW_TYPE_(kind, ...) \
    ((struct lttng_ust_type_common *)&(struct lttng_ust_type_##kind){ \
        {lttng_ust_type_##kind}, sizeof(struct lttng_ust_type_##kind), __VA_ARGS__})
#endif
#define lttng_ust_type_integer_define(type, byte_order, base) \
    SILLAGE_TP_NEW_TYPE_(integer, sizeof(type) * CHAR_BIT, CHAR_BIT, \
                         lttng_ust_is_signed_type(type), (byte_order) != LTTNG_UST_BYTE_ORDER, base)
#define lttng_ust_type_float_define(type) \
    SILLAGE_TP_NEW_TYPE_(float, sizeof(type) * CHAR_BIT - lttng_ust_float_mant_dig(type), \
                         lttng_ust_float_mant_dig(type), CHAR_BIT, 0)
/* clang-format on */

#endif
