/* A `[MODULE:]PATTERN` of the command line, and the names of a function that it is tried on. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct function_pattern {
    char *module; /* or NULL */
    char *name;
};

MUST_CHECK struct error *function_pattern_parse(const char *text, struct function_pattern *pattern);
void function_pattern_clear(struct function_pattern *pattern);
/* Splits at the commas that are in no brackets, and drops the spaces around each item. */
void function_list_split(const char *text, string_vector *items);

/* `libfoo.so.1` is also named by `libfoo.so`, `libfoo` and `foo`. */
bool module_is_named(const char *pattern, const char *path);
/* The C and C++ libraries and the loader, whose insides are traced only if they are named. */
bool module_is_runtime(const char *path);

/*
 * Adds each spelling of a symbol: as it is, without a compiler's suffix such as `.isra.0`, and
 * demangled, with and without its parameters and its template's.
 */
void function_names_add(const char *symbol, string_vector *names);
bool function_is_named(const struct function_pattern *pattern, const string_vector *names);
