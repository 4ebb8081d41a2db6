/*
 * Private: the macros of TP_FIELDS and TP_ENUM_VALUES. Each becomes a list in parentheses, so that
 * an event's fields are a sequence, "(a)(b)(c)", which provider.h walks more than once.
 */
#ifndef SILLAGE_LTTNG_FIELDS_H
#define SILLAGE_LTTNG_FIELDS_H

/* clang-format off */

#define LTTNG_UST_TP_FIELDS(...) __VA_ARGS__
#define LTTNG_UST_TP_ENUM_VALUES(...) __VA_ARGS__

#define SILLAGE_TP_HEX_ SILLAGE_FIELD_HEX
#define SILLAGE_TP_NETWORK_ SILLAGE_FIELD_BIG_ENDIAN
#define SILLAGE_TP_NOWRITE_ SILLAGE_FIELD_FILTER_ONLY

#define lttng_ust_field_integer(type, name, value) (INTEGER_, name, 0, type, (value))
#define lttng_ust_field_integer_hex(type, name, value) \
    (INTEGER_, name, SILLAGE_TP_HEX_, type, (value))
#define lttng_ust_field_integer_network(type, name, value) \
    (INTEGER_, name, SILLAGE_TP_NETWORK_, type, (value))
#define lttng_ust_field_integer_network_hex(type, name, value) \
    (INTEGER_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_HEX_, type, (value))
#define lttng_ust_field_integer_nowrite(type, name, value) \
    (INTEGER_, name, SILLAGE_TP_NOWRITE_, type, (value))

#define lttng_ust_field_float(type, name, value) (FLOAT_, name, 0, type, (value))
#define lttng_ust_field_float_nowrite(type, name, value) \
    (FLOAT_, name, SILLAGE_TP_NOWRITE_, type, (value))

#define lttng_ust_field_string(name, value) (STRING_, name, 0, (value))
#define lttng_ust_field_string_nowrite(name, value) (STRING_, name, SILLAGE_TP_NOWRITE_, (value))

#define lttng_ust_field_array(type, name, value, count) (ARRAY_, name, 0, type, (value), (count))
#define lttng_ust_field_array_hex(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_HEX_, type, (value), (count))
#define lttng_ust_field_array_network(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_NETWORK_, type, (value), (count))
#define lttng_ust_field_array_network_hex(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_HEX_, type, (value), (count))
#define lttng_ust_field_array_text(type, name, value, count) \
    (ARRAY_, name, SILLAGE_FIELD_TEXT, type, (value), (count))
#define lttng_ust_field_array_nowrite(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_NOWRITE_, type, (value), (count))
#define lttng_ust_field_array_nowrite_hex(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_NOWRITE_ | SILLAGE_TP_HEX_, type, (value), (count))
#define lttng_ust_field_array_network_nowrite(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_NOWRITE_, type, (value), (count))
#define lttng_ust_field_array_network_nowrite_hex(type, name, value, count) \
    (ARRAY_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_NOWRITE_ | SILLAGE_TP_HEX_, type, (value), \
     (count))
#define lttng_ust_field_array_text_nowrite(type, name, value, count) \
    (ARRAY_, name, SILLAGE_FIELD_TEXT | SILLAGE_TP_NOWRITE_, type, (value), (count))

#define lttng_ust_field_sequence(type, name, value, count_type, count) \
    (SEQUENCE_, name, 0, type, (value), count_type, (count))
#define lttng_ust_field_sequence_hex(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_HEX_, type, (value), count_type, (count))
#define lttng_ust_field_sequence_network(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_NETWORK_, type, (value), count_type, (count))
#define lttng_ust_field_sequence_network_hex(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_HEX_, type, (value), count_type, (count))
#define lttng_ust_field_sequence_text(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_FIELD_TEXT, type, (value), count_type, (count))
#define lttng_ust_field_sequence_nowrite(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_NOWRITE_, type, (value), count_type, (count))
#define lttng_ust_field_sequence_nowrite_hex(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_NOWRITE_ | SILLAGE_TP_HEX_, type, (value), count_type, (count))
#define lttng_ust_field_sequence_network_nowrite(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_NOWRITE_, type, (value), count_type, (count))
#define lttng_ust_field_sequence_network_nowrite_hex(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_TP_NETWORK_ | SILLAGE_TP_NOWRITE_ | SILLAGE_TP_HEX_, type, \
     (value), count_type, (count))
#define lttng_ust_field_sequence_text_nowrite(type, name, value, count_type, count) \
    (SEQUENCE_, name, SILLAGE_FIELD_TEXT | SILLAGE_TP_NOWRITE_, type, (value), count_type, (count))

/* A blob is recorded as bytes, shown in hexadecimal, without its media type. */
#define lttng_ust_field_fixed_length_blob(name, value, size, media_type) \
    lttng_ust_field_array_hex(uint8_t, name, value, size)
#define lttng_ust_field_fixed_length_blob_nowrite(name, value, size, media_type) \
    lttng_ust_field_array_nowrite_hex(uint8_t, name, value, size)
#define lttng_ust_field_variable_length_blob(name, value, size_type, size, media_type) \
    lttng_ust_field_sequence_hex(uint8_t, name, value, size_type, size)
#define lttng_ust_field_variable_length_blob_nowrite(name, value, size_type, size, media_type) \
    lttng_ust_field_sequence_nowrite_hex(uint8_t, name, value, size_type, size)

#define lttng_ust_field_enum(provider, labels, type, name, value) \
    (ENUM_, name, 0, type, (value), provider, labels)
#define lttng_ust_field_enum_nowrite(provider, labels, type, name, value) \
    (ENUM_, name, SILLAGE_TP_NOWRITE_, type, (value), provider, labels)

#define lttng_ust_field_unused(value) (UNUSED_, , 0, (value))
#define lttng_ust_field_unused_nowrite(value) (UNUSED_, , 0, (value))

#define lttng_ust_field_enum_value(label, value) (label, (int64_t)(value), (int64_t)(value))
#define lttng_ust_field_enum_range(label, first, last) (label, (int64_t)(first), (int64_t)(last))
#define lttng_ust_field_enum_auto(label) (label, sillage_following_, sillage_following_)

#if LTTNG_UST_COMPAT_API(0)
#define TP_FIELDS LTTNG_UST_TP_FIELDS
#define TP_ENUM_VALUES LTTNG_UST_TP_ENUM_VALUES
#define ctf_integer lttng_ust_field_integer
#define ctf_integer_hex lttng_ust_field_integer_hex
#define ctf_integer_network lttng_ust_field_integer_network
#define ctf_integer_network_hex lttng_ust_field_integer_network_hex
#define ctf_integer_nowrite lttng_ust_field_integer_nowrite
#define ctf_float lttng_ust_field_float
#define ctf_float_nowrite lttng_ust_field_float_nowrite
#define ctf_string lttng_ust_field_string
#define ctf_string_nowrite lttng_ust_field_string_nowrite
#define ctf_array lttng_ust_field_array
#define ctf_array_hex lttng_ust_field_array_hex
#define ctf_array_network lttng_ust_field_array_network
#define ctf_array_network_hex lttng_ust_field_array_network_hex
#define ctf_array_text lttng_ust_field_array_text
#define ctf_array_nowrite lttng_ust_field_array_nowrite
#define ctf_array_nowrite_hex lttng_ust_field_array_nowrite_hex
#define ctf_array_network_nowrite lttng_ust_field_array_network_nowrite
#define ctf_array_network_nowrite_hex lttng_ust_field_array_network_nowrite_hex
#define ctf_array_text_nowrite lttng_ust_field_array_text_nowrite
#define ctf_sequence lttng_ust_field_sequence
#define ctf_sequence_hex lttng_ust_field_sequence_hex
#define ctf_sequence_network lttng_ust_field_sequence_network
#define ctf_sequence_network_hex lttng_ust_field_sequence_network_hex
#define ctf_sequence_text lttng_ust_field_sequence_text
#define ctf_sequence_nowrite lttng_ust_field_sequence_nowrite
#define ctf_sequence_nowrite_hex lttng_ust_field_sequence_nowrite_hex
#define ctf_sequence_network_nowrite lttng_ust_field_sequence_network_nowrite
#define ctf_sequence_network_nowrite_hex lttng_ust_field_sequence_network_nowrite_hex
#define ctf_sequence_text_nowrite lttng_ust_field_sequence_text_nowrite
#define ctf_enum lttng_ust_field_enum
#define ctf_enum_nowrite lttng_ust_field_enum_nowrite
#define ctf_unused lttng_ust_field_unused
#define ctf_unused_nowrite lttng_ust_field_unused_nowrite
#define ctf_enum_value lttng_ust_field_enum_value
#define ctf_enum_range lttng_ust_field_enum_range
#define ctf_enum_auto lttng_ust_field_enum_auto
#endif

/* clang-format on */

#endif
