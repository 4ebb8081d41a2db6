/* What a pattern in a rule or after --event names. The probe uses this too. */
#pragma once

#include "base/glob.h"
#include "shared/span_role.h"

/* A span's name, as the report prints it, names both of its halves. `model_uri` may be NULL. */
static inline bool pattern_names_event(const char *pattern, const char *event,
                                       const char *model_uri)
{
    return glob_matches(pattern, event, strlen(event)) ||
           (span_role_of(model_uri).kind != SPAN_NONE &&
            glob_matches(pattern, event, span_name_length(event)));
}
