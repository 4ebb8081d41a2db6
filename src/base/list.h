/* Lists of strings, and the way that users type them: "a,b, c". */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

/*
 * Appends the items between `separators`, without the spaces around them. "\," is a comma within
 * an item. Empty items are left out, and the result is false if there was one.
 */
bool list_split(const char *list, const char *separators, string_vector *items);
bool strings_contain(const string_vector *strings, const char *text);
