/* The options of `add-trigger` for conditions on a session. */
#pragma once

#include "cli/session/current.h"

/* `-t` is the short form of --type, and after these conditions LTTng means a size by it. */
#define USAGE_OPTIONS " session channel domain threshold threshold-size threshold-ratio type "

/* Two conditions have a second name in LTTng. Other names come back as they are. */
const char *own_condition_name(const char *typed);
MUST_CHECK struct error *read_session_condition(const struct arguments *clause,
                                                struct condition *condition);
