/* Refuses exclusions that can't be what the user meant. */
#pragma once

#include "base/error.h"
#include "base/glob.h"
#include "base/vector.h"

#include <string.h>

static inline struct error *check_exclusions(const char *name, const string_vector *exclusions)
{
    if (exclusions->count && !strchr(name, '*'))
        return error_new("Event %s: Exclusions can only be used with a globbing pattern", name);
    /* Read as text, the name's wildcards are matched only by the exclusion's, or by its `\*`. */
    VECTOR_FOR_EACH(exclusion, exclusions)
        if (!strchr(*exclusion, '\\') && glob_matches(*exclusion, name, strlen(name)))
            return error_remedy(
                error_new("Event %s: Excluding %s leaves no event to match", name, *exclusion),
                "Narrow the exclusion.");
    return NULL;
}
