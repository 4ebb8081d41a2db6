/* A signature as a user types it: `open(string path, int) -> int`, or a declaration in C. */
#pragma once

#include "base/error.h"
#include "sources/choice/format.h"

/* `text` has a parenthesis. `*pattern` is to be freed. */
MUST_CHECK struct error *prototype_parse(const char *text, char **pattern,
                                         struct call_signature *signature);
