#include "ctf/json/properties.h"

void json_fail(struct json_reading *reading, const char *format, ...)
{
    va_list arguments;

    if (reading->error)
        return;
    va_start(arguments, format);
    AUTO_FREE char *cause = vformat_string(format, arguments);
    va_end(arguments);
    reading->error = error_new("%s%s%s", reading->where.size ? reading->where.data : "",
                               reading->where.size ? ": " : "", cause);
}

size_t json_enter(struct json_reading *reading, const char *step)
{
    const size_t mark = reading->where.size;

    buffer_printf(&reading->where, "%s%.100s", mark ? " > " : "", step);
    return mark;
}

void json_leave(struct json_reading *reading, size_t mark)
{
    reading->where.data[reading->where.size = mark] = '\0';
}

static bool is_listed(const char *names, const char *name)
{
    const size_t length = strlen(name);

    for (const char *at = names; length && (at = strstr(at, name)); at += length) {
        if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    }
    return false;
}

bool json_check_object(struct json_reading *reading, json_object *object, const char *names)
{
    if (!json_object_is_type(object, json_type_object)) {
        json_fail(reading, "this must be an object");
        return false;
    }

    json_object_object_foreach(object, name, value) {
        (void)value;
        if (!is_listed(names, name) && !is_listed("attributes extensions", name))
            json_fail(reading, "CTF 2 has no property `%s` here", name);
    }

    json_object *extensions =
        json_property(reading, object, "extensions", json_type_object, MAY_BE_ABSENT);
    json_property(reading, object, "attributes", json_type_object, MAY_BE_ABSENT);
    if (extensions && json_object_object_length(extensions))
        json_fail(reading, "it needs an extension of `%s`, and Sillage knows none",
                  (const char *)lh_entry_k(lh_table_head(json_object_get_object(extensions))));
    return !reading->error;
}

json_object *json_property(struct json_reading *reading, json_object *object, const char *name,
                           json_type type, enum json_presence presence)
{
    static const char *const kinds[] = {
        [json_type_int] = "an integer",
        [json_type_object] = "an object",
        [json_type_array] = "an array",
        [json_type_string] = "a string",
    };
    json_object *value = NULL;

    if (!json_object_object_get_ex(object, name, &value)) {
        if (presence == MUST_BE_PRESENT)
            json_fail(reading, "`%s` is missing", name);
    } else if (!json_object_is_type(value, type)) {
        json_fail(reading, "`%s` must be %s", name, kinds[type]);
    }
    return reading->error ? NULL : value;
}

const char *json_text_property(struct json_reading *reading, json_object *object, const char *name,
                               enum json_presence presence)
{
    json_object *value = json_property(reading, object, name, json_type_string, presence);

    if (!value)
        return presence == MUST_BE_PRESENT ? "" : NULL;
    return pool_adopt(&reading->schema->pool, copy_string(json_object_get_string(value)));
}

uint64_t json_count_property(struct json_reading *reading, json_object *object, const char *name,
                             enum json_presence presence, uint64_t absent)
{
    json_object *value = json_property(reading, object, name, json_type_int, presence);

    if (value && json_object_get_int64(value) < 0)
        json_fail(reading, "`%s` must not be negative", name);
    return value && !reading->error ? json_object_get_uint64(value) : absent;
}

size_t json_word_property(struct json_reading *reading, json_object *object, const char *name,
                          enum json_presence presence, const char *const *words, size_t count)
{
    json_object *value = json_property(reading, object, name, json_type_string, presence);

    for (size_t i = 0; value && i < count; i++) {
        if (strcmp(words[i], json_object_get_string(value)) == 0)
            return i;
    }
    if (value)
        json_fail(reading, "`%s` can't be `%s`", name, json_object_get_string(value));
    return count;
}

json_object *json_attribute(json_object *object, const char *space, const char *name)
{
    return json_object_object_get(
        json_object_object_get(json_object_object_get(object, "attributes"), space), name);
}

uint64_t json_bits_of(json_object *integer)
{
    const int64_t number = json_object_get_int64(integer);

    return number < 0 ? (uint64_t)number : json_object_get_uint64(integer);
}

static bool is_pair_of_integers(json_object *pair)
{
    return json_object_is_type(pair, json_type_array) && json_object_array_length(pair) == 2 &&
           json_object_is_type(json_object_array_get_idx(pair, 0), json_type_int) &&
           json_object_is_type(json_object_array_get_idx(pair, 1), json_type_int);
}

void json_read_ranges(struct json_reading *reading, json_object *ranges, bool may_be_negative,
                      struct label *label)
{
    const size_t count =
        json_object_is_type(ranges, json_type_array) ? json_object_array_length(ranges) : 0;
    struct label_range *read = pool_adopt(&reading->schema->pool, allocate(count, sizeof *read));

    if (!count)
        json_fail(reading, "ranges must be an array of one or more pairs");
    for (size_t i = 0; i < count && !reading->error; i++) {
        json_object *pair = json_object_array_get_idx(ranges, i);

        if (!is_pair_of_integers(pair)) {
            json_fail(reading, "a range must be a pair of integers");
            break;
        }

        json_object *first = json_object_array_get_idx(pair, 0);
        json_object *last = json_object_array_get_idx(pair, 1);
        const int64_t low = json_object_get_int64(first), high = json_object_get_int64(last);
        read[i] = (struct label_range){json_bits_of(first), json_bits_of(last)};
        if (low < 0 && !may_be_negative)
            json_fail(reading, "a range of unsigned values starts below zero");
        if (low > high || (low >= 0 && read[i].first > read[i].last))
            json_fail(reading, "a range ends before it starts");
    }
    label->ranges = read;
    label->range_count = count;
}
