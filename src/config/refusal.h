/* The codes of errors about sessions. They cross the control socket, so new ones go at the end. */
#pragma once

#include "base/error.h"

enum refusal {
    REFUSED_INVALID = 1,
    REFUSED_NAME,
    REFUSED_LIMIT,
    REFUSED_NO_DAEMON,
    REFUSED_TIMED_OUT,
    REFUSED_PROTOCOL,
    REFUSED_PERMISSION,
    REFUSED_STALE, /* another client changed the session first */
    REFUSED_SESSION_EXISTS,
    REFUSED_NO_SESSION,
    REFUSED_ALREADY_STARTED,
    REFUSED_ALREADY_STOPPED,
    REFUSED_NEVER_STARTED,
    REFUSED_CHANNEL_EXISTS,
    REFUSED_NO_CHANNEL,
    REFUSED_BUFFER_TYPE = 17,
    REFUSED_RULE_EXISTS,
    REFUSED_RULE_ENABLED,
    REFUSED_NO_RULE,
    REFUSED_FILTER,
    REFUSED_CONTEXT,
    REFUSED_CONTEXT_EXISTS,
    REFUSED_ALREADY_TRACKED,
    REFUSED_NOT_TRACKED,
    REFUSED_TRACKING_ALL,
    REFUSED_NOT_SNAPSHOT,
    REFUSED_OUTPUT_EXISTS,
    REFUSED_NO_OUTPUT,
    REFUSED_CANNOT_ROTATE,
    REFUSED_SCHEDULE_SET,
    REFUSED_NO_SCHEDULE,
    REFUSED_NO_KERNEL, /* no tracefs, or no permission to use it */
    REFUSED_NO_CHANNELS,
    REFUSED_NOT_ACTIVE,
    REFUSED_FILE_EXISTS,
    REFUSED_STUCK, /* the session's disk or relay does not answer */
};

#define REFUSE(code, ...) error_code(error_new(__VA_ARGS__), code)
