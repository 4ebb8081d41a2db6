#include "config/shape.h"

#include "config/refusal.h"

#include <limits.h>

/* Every VECTOR has this layout. */
typedef VECTOR(char) any_vector;

const struct shape bool_shape = {SHAPE_BOOL, .size = sizeof(bool)};
const struct shape int_shape = {SHAPE_INT, .size = sizeof(int)};
const struct shape int64_shape = {SHAPE_INT64, .size = sizeof(int64_t)};
const struct shape uint32_shape = {SHAPE_UINT32, .size = sizeof(uint32_t)};
const struct shape uint64_shape = {SHAPE_UINT64, .size = sizeof(uint64_t)};
const struct shape string_shape = {SHAPE_STRING, .size = sizeof(char *)};
const struct shape strings_shape = {SHAPE_VECTOR, sizeof(string_vector), .item = &string_shape};

static void *load_pointer(const void *value)
{
    void *pointer;

    memcpy(&pointer, value, sizeof pointer);
    return pointer;
}

static any_vector load_vector(const void *value)
{
    any_vector vector;

    memcpy(&vector, value, sizeof vector);
    return vector;
}

/* A struct and a table are both objects. Gives one of their members, or false past the last. */
static bool member_at(const struct shape *shape, size_t index, struct shape_member *member)
{
    if (shape->kind == SHAPE_STRUCT)
        *member = shape->members[index];
    else
        *member =
            (struct shape_member){shape->names[index], index * shape->item->size, shape->item};
    return member->key;
}

static bool is_zero(const struct shape *shape, const char *value)
{
    struct shape_member member;

    if (shape->kind == SHAPE_VECTOR)
        return !load_vector(value).count;
    if (shape->kind != SHAPE_STRUCT && shape->kind != SHAPE_TABLE)
        return memcmp(value, &(uint64_t){0}, shape->size) == 0;
    for (size_t i = 0; member_at(shape, i, &member); i++) {
        if (!is_zero(member.shape, value + member.offset))
            return false;
    }
    return true;
}

/* Most of a message's objects and arrays are empty, and they are what costs json-c the most. */
static bool is_left_out(const struct shape *shape, const char *value)
{
    return (shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TABLE ||
            shape->kind == SHAPE_VECTOR) &&
           is_zero(shape, value);
}

static struct json_object *object_to_json(const struct shape *shape, const char *value)
{
    struct json_object *object = json_object_new_object();
    struct shape_member member;

    for (size_t i = 0; member_at(shape, i, &member); i++) {
        if (is_left_out(member.shape, value + member.offset))
            continue;
        json_object_object_add_ex(object, member.key,
                                  shape_to_json(member.shape, value + member.offset),
                                  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
    }
    return object;
}

static struct json_object *vector_to_json(const struct shape *item, any_vector vector)
{
    struct json_object *array = json_object_new_array_ext((int)vector.count + 1);

    for (size_t i = 0; i < vector.count; i++)
        json_object_array_add(array, shape_to_json(item, vector.items + i * item->size));
    return array;
}

struct json_object *shape_to_json(const struct shape *shape, const void *value)
{
    switch (shape->kind) {
    case SHAPE_BOOL:
        return json_object_new_boolean(*(const bool *)value);
    case SHAPE_INT:
        return json_object_new_int(*(const int *)value);
    case SHAPE_INT64:
        return json_object_new_int64(*(const int64_t *)value);
    case SHAPE_UINT32:
        return json_object_new_int64(*(const uint32_t *)value);
    case SHAPE_UINT64:
        return json_object_new_uint64(*(const uint64_t *)value);
    case SHAPE_STRING:
        return load_pointer(value) ? json_object_new_string(load_pointer(value)) : NULL;
    case SHAPE_ENUM:
        return json_object_new_string(shape->names[*(const int *)value]);
    case SHAPE_POINTER:
        return load_pointer(value) ? shape_to_json(shape->item, load_pointer(value)) : NULL;
    case SHAPE_VECTOR:
        return vector_to_json(shape->item, load_vector(value));
    default:
        return object_to_json(shape, value);
    }
}

static struct error *expected(const char *what)
{
    return error_code(error_new("Expected %s", what), REFUSED_INVALID);
}

static struct error *integer_from_json(enum shape_kind kind, struct json_object *json, void *value)
{
    int64_t number = json_object_get_int64(json);

    if (!json_object_is_type(json, json_type_int))
        return expected("a whole number");
    if (kind == SHAPE_INT && number >= INT_MIN && number <= INT_MAX)
        *(int *)value = (int)number;
    else if (kind == SHAPE_UINT32 && number >= 0 && number <= UINT32_MAX)
        *(uint32_t *)value = number;
    else if (kind == SHAPE_UINT64 && number >= 0)
        *(uint64_t *)value = json_object_get_uint64(json);
    else if (kind == SHAPE_INT64)
        *(int64_t *)value = number;
    else
        return expected("a number within range");
    return NULL;
}

static struct error *text_from_json(const struct shape *shape, struct json_object *json,
                                    void *value)
{
    const char *text = json_object_get_string(json);

    if (!json_object_is_type(json, json_type_string) ||
        strlen(text) != (size_t)json_object_get_string_len(json))
        return expected("a string without NUL");
    if (shape->kind == SHAPE_STRING) {
        *(char **)value = copy_string(text);
        return NULL;
    }
    for (int i = 0; shape->names[i]; i++) {
        if (strcmp(shape->names[i], text) == 0) {
            *(int *)value = i;
            return NULL;
        }
    }
    return expected("a name that this release knows");
}

static struct error *object_from_json(const struct shape *shape, struct json_object *json,
                                      char *value)
{
    struct shape_member member;

    if (!json_object_is_type(json, json_type_object))
        return expected("an object");
    for (size_t i = 0; member_at(shape, i, &member); i++) {
        struct json_object *found = json_object_object_get(json, member.key);

        if (found)
            TRY(error_prefix(shape_from_json(member.shape, found, value + member.offset), "In %s",
                             member.key));
    }
    return NULL;
}

static struct error *vector_from_json(const struct shape *item, struct json_object *json,
                                      void *value)
{
    if (!json_object_is_type(json, json_type_array))
        return expected("an array");

    size_t count = json_object_array_length(json);
    any_vector vector = {count ? allocate(count, item->size) : NULL, count, count};

    memcpy(value, &vector, sizeof vector);
    for (size_t i = 0; i < count; i++)
        TRY(shape_from_json(item, json_object_array_get_idx(json, i),
                            vector.items + i * item->size));
    return NULL;
}

struct error *shape_from_json(const struct shape *shape, struct json_object *json, void *value)
{
    switch (shape->kind) {
    case SHAPE_BOOL:
        *(bool *)value = json_object_get_boolean(json);
        return json_object_is_type(json, json_type_boolean) ? NULL : expected("true or false");
    case SHAPE_STRING:
    case SHAPE_ENUM:
        return text_from_json(shape, json, value);
    case SHAPE_STRUCT:
    case SHAPE_TABLE:
        return object_from_json(shape, json, value);
    case SHAPE_POINTER: {
        void *target = allocate(1, shape->item->size);

        memcpy(value, &target, sizeof target);
        return shape_from_json(shape->item, json, target);
    }
    case SHAPE_VECTOR:
        return vector_from_json(shape->item, json, value);
    default:
        return integer_from_json(shape->kind, json, value);
    }
}

void shape_unshare(const struct shape *shape, void *value)
{
    struct shape_member member;

    if (shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TABLE) {
        for (size_t i = 0; member_at(shape, i, &member); i++)
            shape_unshare(member.shape, (char *)value + member.offset);
    } else if (shape->kind == SHAPE_VECTOR) {
        any_vector vector = load_vector(value);

        vector.items =
            vector.count ? copy_bytes(vector.items, vector.count * shape->item->size) : NULL;
        vector.capacity = vector.count;
        for (size_t i = 0; i < vector.count; i++)
            shape_unshare(shape->item, vector.items + i * shape->item->size);
        memcpy(value, &vector, sizeof vector);
    } else if (shape->kind == SHAPE_STRING) {
        *(char **)value = copy_string(load_pointer(value));
    } else if (shape->kind == SHAPE_POINTER && load_pointer(value)) {
        void *target = copy_bytes(load_pointer(value), shape->item->size);

        shape_unshare(shape->item, target);
        memcpy(value, &target, sizeof target);
    }
}

void shape_clear(const struct shape *shape, void *value)
{
    struct shape_member member;

    if (shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TABLE) {
        for (size_t i = 0; member_at(shape, i, &member); i++)
            shape_clear(member.shape, (char *)value + member.offset);
    } else if (shape->kind == SHAPE_VECTOR) {
        any_vector vector = load_vector(value);

        for (size_t i = 0; i < vector.count; i++)
            shape_clear(shape->item, vector.items + i * shape->item->size);
        free(vector.items);
    } else if (shape->kind == SHAPE_POINTER || shape->kind == SHAPE_STRING) {
        if (shape->item && load_pointer(value))
            shape_clear(shape->item, load_pointer(value));
        free(load_pointer(value));
    }
    memset(value, 0, shape->size);
}
