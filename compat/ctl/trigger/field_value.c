/* Captured values, from the text in which a firing carries them. */
#include "ctl/trigger/objects.h"

#include <locale.h>

struct lttng_event_field_value {
    enum lttng_event_field_value_type type; /* INVALID if the event lacked it */
    uint64_t integer;
    double real;
    char *text;
    VECTOR(struct lttng_event_field_value) elements;
};

#define VALUE \
    lttng_event_field_value, lttng_event_field_value_status, LTTNG_EVENT_FIELD_VALUE_STATUS_
#define TYPE(name) LTTNG_EVENT_FIELD_VALUE_TYPE_##name
#define IS(name) (self->type == TYPE(name))

/* clang-format off */
READER(lttng_event_field_value, event_field_value_get_type, enum lttng_event_field_value_type, true,
       self->type, TYPE(INVALID))
GETTER(VALUE, event_field_value_unsigned_int_get_value, uint64_t,
       IS(UNSIGNED_INT) || IS(UNSIGNED_ENUM), self->integer)
GETTER(VALUE, event_field_value_signed_int_get_value, int64_t, IS(SIGNED_INT) || IS(SIGNED_ENUM),
       (int64_t)self->integer)
GETTER(VALUE, event_field_value_real_get_value, double, IS(REAL), self->real)
GETTER(VALUE, event_field_value_string_get_value, const char *, IS(STRING), self->text)
GETTER(VALUE, event_field_value_array_get_length, unsigned, IS(ARRAY), self->elements.count)
/* A blob is recorded as an array of bytes, so no value has this type. */
GETTER(VALUE, event_field_value_blob_get_media_type, const char *, IS(BLOB), NULL)
GETTER(VALUE, event_field_value_blob_get_length, size_t, IS(BLOB), 0)
GETTER(VALUE, event_field_value_blob_get_data, const uint8_t *, IS(BLOB), NULL)
/* clang-format on */

enum lttng_event_field_value_status
lttng_event_field_value_array_get_element_at_index(const struct lttng_event_field_value *array,
                                                   unsigned index,
                                                   const struct lttng_event_field_value **element)
{
    if (!array || !element || index >= array->elements.count)
        return LTTNG_EVENT_FIELD_VALUE_STATUS_INVALID;
    *element = &array->elements.items[index];
    if ((*element)->type != TYPE(INVALID))
        return LTTNG_EVENT_FIELD_VALUE_STATUS_OK;
    *element = NULL;
    return LTTNG_EVENT_FIELD_VALUE_STATUS_UNAVAILABLE;
}

/* The caller's locale may have a decimal comma. What is not finite comes in quotes. */
static double read_real(const char *text, enum number_kind kind)
{
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);

    text += *text == '"';

    const double real =
        kind == NUMBER_SINGLE ? strtof_l(text, NULL, plain) : strtod_l(text, NULL, plain);
    freelocale(plain);
    return real;
}

/* As in LTTng, an integer is of a signed type only if it is negative. */
static void read_number(const char *text, enum number_kind kind,
                        struct lttng_event_field_value *value)
{
    if (kind == NUMBER_SINGLE || kind == NUMBER_DOUBLE) {
        value->type = TYPE(REAL);
        value->real = read_real(text, kind);
    } else if (*text == '-') {
        value->type = kind == NUMBER_ENUMERATED ? TYPE(SIGNED_ENUM) : TYPE(SIGNED_INT);
        value->integer = strtoll(text, NULL, 10);
    } else {
        value->type = kind == NUMBER_ENUMERATED ? TYPE(UNSIGNED_ENUM) : TYPE(UNSIGNED_INT);
        value->integer = *text == 't' ? true : strtoull(text, NULL, 10);
    }
}

static void read_list(const struct named_value *capture, struct lttng_event_field_value *value)
{
    value->type = TYPE(ARRAY);
    for (const char *at = capture->text; *(at += strspn(at, "[], ")); at += strcspn(at, ","))
        read_number(at, capture->numbers, VECTOR_ADD(&value->elements));
}

struct lttng_event_field_value *field_values_wrap(const value_vector *captures)
{
    struct lttng_event_field_value *values = NEW(struct lttng_event_field_value);

    values->type = TYPE(ARRAY);
    VECTOR_FOR_EACH(capture, captures) {
        struct lttng_event_field_value *value = VECTOR_ADD(&values->elements);

        if (!capture->text) {
            value->type = TYPE(INVALID);
        } else if (capture->kind == VALUE_TEXT) {
            value->type = TYPE(STRING);
            value->text = copy_string(capture->text);
        } else if (*capture->text == '[') {
            read_list(capture, value);
        } else {
            read_number(capture->text, capture->numbers, value);
        }
    }
    return values;
}

void field_values_free(struct lttng_event_field_value *values)
{
    if (!values)
        return;
    VECTOR_FOR_EACH(value, &values->elements) {
        free(value->text);
        VECTOR_FREE(&value->elements);
    }
    VECTOR_FREE(&values->elements);
    free(values);
}
