/* The variables that change what the library does. A set-user-ID program has none. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline bool is_switched_on(const char *variable)
{
    const char *value = secure_getenv(variable);

    return value && *value && strcmp(value, "0") != 0;
}
