/*
 * Describes a C value once, so that it can be written as JSON, read back, copied and freed. Strings
 * keep their bytes, UTF-8 or not. Reading skips keys that it does not know and leaves missing
 * members zero, so a later release may add members.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <json-c/json.h>
#include <stdbool.h>

DEFINE_CLEANUP(struct json_object *, json_object_put)
#define AUTO_JSON AUTO(json_object_put)

enum shape_kind {
    SHAPE_BOOL,
    SHAPE_INT,
    SHAPE_INT64,
    SHAPE_UINT32,
    SHAPE_UINT64,
    SHAPE_STRING,  /* char *, which may be NULL */
    SHAPE_ENUM,    /* by its `names` */
    SHAPE_STRUCT,  /* of `members` */
    SHAPE_POINTER, /* to one `item`, or NULL */
    SHAPE_VECTOR,  /* of `item` */
    SHAPE_TABLE,   /* an array of `item`, with one for each of `names` */
};

struct shape {
    enum shape_kind kind;
    size_t size;
    const char *const *names;
    const struct shape_member *members; /* ends with a NULL key */
    const struct shape *item;
};

struct shape_member {
    const char *key;
    size_t offset;
    const struct shape *shape;
};

extern const struct shape bool_shape, int_shape, int64_shape, uint32_shape, uint64_shape,
    string_shape, strings_shape;

/* These are for initializers at file scope. */
#define MEMBER(type, name, shape)          \
    {                                      \
#name, offsetof(type, name), shape \
    }
#define STRUCT_SHAPE(type, ...)                                              \
    {                                                                        \
        SHAPE_STRUCT, sizeof(type), .members = (const struct shape_member[]) \
        {                                                                    \
            __VA_ARGS__,                                                     \
            {                                                                \
                0                                                            \
            }                                                                \
        }                                                                    \
    }
#define ENUM_OF(list) (&(const struct shape){SHAPE_ENUM, sizeof(int), .names = (list)})
#define POINTER_TO(target) (&(const struct shape){SHAPE_POINTER, sizeof(void *), .item = (target)})
#define VECTOR_OF(element) \
    (&(const struct shape){SHAPE_VECTOR, sizeof(string_vector), .item = (element)})

struct json_object *shape_to_json(const struct shape *shape, const void *value);
/* Fills a zeroed value, which needs shape_clear() even after a failure. */
MUST_CHECK struct error *shape_from_json(const struct shape *shape, struct json_object *json,
                                         void *value);
/* Turns a shallow copy into one that owns its own strings, vectors and pointers. */
void shape_unshare(const struct shape *shape, void *value);
/* Frees what the value owns, and zeroes it. */
void shape_clear(const struct shape *shape, void *value);
