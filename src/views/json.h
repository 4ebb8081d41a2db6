/* Builds the JSON of the report and of its page with json-c. Each call takes the values given. */
#pragma once

#include "views/tables.h"

#include <json-c/json.h>

DEFINE_CLEANUP(json_object *, json_object_put)

struct json_pair {
    const char *key; /* lasts for good; NULL ends a list */
    json_object *value;
};

json_object *json_of_pairs(const struct json_pair *pairs);
#define JSON_OBJECT(...) json_of_pairs((struct json_pair[]){__VA_ARGS__, {0}})

/* NO_NUMBER is null. */
json_object *json_number(uint64_t number);
/*
 * The text as a JSON string, cut to `most` bytes and an ellipsis; to be freed. json-c's own strings
 * would keep bytes that are not UTF-8, and those on which a terminal acts.
 */
char *json_quote(const char *text, size_t most);
/* Takes text that is JSON already. */
json_object *json_verbatim(char *json);
/* It belongs to the value. */
const char *json_text_of(json_object *value);
