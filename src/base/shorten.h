/* Fits the name of a C++ or Rust function, which may have thousands of characters, in a line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In characters of UTF-8. */
size_t text_width(const char *text);
/* False for a plain name, which is better left whole since users type it. */
bool name_can_be_shortened(const char *name);
/*
 * Leaves out template arguments from the innermost on, then parameters, then the return type and
 * the outer scopes, until the name fits. To be freed.
 */
char *shorten_name(const char *name, size_t width);
