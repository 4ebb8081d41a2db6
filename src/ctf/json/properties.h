/*
 * Reads the properties of CTF 2's JSON objects, and says where one is wrong. After the first error
 * each function gives something harmless, so that callers need not check.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"
#include "ctf/schema.h"

#include <json-c/json.h>

struct json_reading {
    struct schema *schema;
    struct map aliases;  /* from the hash of a name to a type */
    struct buffer where; /* the way from the fragment to the object at hand */
    struct error *error; /* the first */
};

enum json_presence {
    MAY_BE_ABSENT,
    MUST_BE_PRESENT,
};

__attribute__((format(printf, 2, 3))) void json_fail(struct json_reading *reading,
                                                     const char *format, ...);
/* Adds a step to `where`. Give the result to json_leave(). */
size_t json_enter(struct json_reading *reading, const char *step);
void json_leave(struct json_reading *reading, size_t mark);

/*
 * Refuses what is no object, or has a property outside `names`, which spaces separate: a misspelt
 * alignment would otherwise give wrong values in silence. `attributes` is allowed everywhere.
 */
bool json_check_object(struct json_reading *reading, json_object *object, const char *names);

/* NULL if it is absent, or is not of that type. */
json_object *json_property(struct json_reading *reading, json_object *object, const char *name,
                           json_type type, enum json_presence presence);
/* A copy in the schema's pool. NULL if it is absent. */
const char *json_text_property(struct json_reading *reading, json_object *object, const char *name,
                               enum json_presence presence);
uint64_t json_count_property(struct json_reading *reading, json_object *object, const char *name,
                             enum json_presence presence, uint64_t absent);
/* The index of its text among `words`, or `count` if it is absent. */
size_t json_word_property(struct json_reading *reading, json_object *object, const char *name,
                          enum json_presence presence, const char *const *words, size_t count);
/* One of the attributes that a namespace has given the object, or NULL. */
json_object *json_attribute(json_object *object, const char *space, const char *name);

/* An integer of either sign, as its low 64 bits. */
uint64_t json_bits_of(json_object *integer);
/* Fills in a label's ranges from a list of pairs. */
void json_read_ranges(struct json_reading *reading, json_object *ranges, bool may_be_negative,
                      struct label *label);

/* In types.c: a field class, or the name of an alias. Never NULL. */
const struct type *json_read_type(struct json_reading *reading, json_object *class);
