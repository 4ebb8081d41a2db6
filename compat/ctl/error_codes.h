/* LTTng's number for each refusal, which liblttng-ctl returns and some commands exit with. */
#pragma once

#include "config/refusal.h"
#include "ctl/include/lttng/lttng-error.h"

#include <stdbool.h>
#include <stdint.h>

struct lttng_refusal {
    uint8_t code; /* 0 if LTTng has none */
    bool is_exit_status;
};

static inline struct lttng_refusal lttng_refusal(int refusal)
{
    static const struct lttng_refusal table[] = {
        [REFUSED_INVALID] = {LTTNG_ERR_INVALID, false},
        [REFUSED_NAME] = {LTTNG_ERR_INVALID, false},
        [REFUSED_LIMIT] = {LTTNG_ERR_INVALID, false},
        [REFUSED_NO_DAEMON] = {LTTNG_ERR_NO_SESSIOND, false},
        [REFUSED_TIMED_OUT] = {LTTNG_ERR_NO_SESSIOND, false},
        [REFUSED_PROTOCOL] = {LTTNG_ERR_INVALID_PROTOCOL, false},
        [REFUSED_PERMISSION] = {LTTNG_ERR_EPERM, false},
        [REFUSED_SESSION_EXISTS] = {LTTNG_ERR_EXIST_SESS, false},
        [REFUSED_NO_SESSION] = {LTTNG_ERR_SESS_NOT_FOUND, true},
        [REFUSED_ALREADY_STARTED] = {LTTNG_ERR_TRACE_ALREADY_STARTED, true},
        [REFUSED_ALREADY_STOPPED] = {LTTNG_ERR_TRACE_ALREADY_STOPPED, true},
        [REFUSED_NEVER_STARTED] = {LTTNG_ERR_START_SESSION_ONCE, false},
        [REFUSED_CHANNEL_EXISTS] = {LTTNG_ERR_UST_CHAN_EXIST, false},
        [REFUSED_NO_CHANNEL] = {LTTNG_ERR_UST_CHAN_NOT_FOUND, true},
        [REFUSED_BUFFER_TYPE] = {LTTNG_ERR_BUFFER_TYPE_MISMATCH, false},
        [REFUSED_RULE_EXISTS] = {LTTNG_ERR_UST_EVENT_EXIST, false},
        [REFUSED_RULE_ENABLED] = {LTTNG_ERR_UST_EVENT_ENABLED, true},
        [REFUSED_NO_RULE] = {LTTNG_ERR_UST_EVENT_NOT_FOUND, true},
        [REFUSED_FILTER] = {LTTNG_ERR_FILTER_INVAL, true},
        [REFUSED_CONTEXT] = {LTTNG_ERR_UST_CONTEXT_INVAL, false},
        [REFUSED_CONTEXT_EXISTS] = {LTTNG_ERR_UST_CONTEXT_EXIST, false},
        [REFUSED_ALREADY_TRACKED] = {LTTNG_ERR_PROCESS_ATTR_EXISTS, false},
        [REFUSED_NOT_TRACKED] = {LTTNG_ERR_PROCESS_ATTR_MISSING, false},
        [REFUSED_TRACKING_ALL] = {LTTNG_ERR_PROCESS_ATTR_MISSING, false},
        [REFUSED_NOT_SNAPSHOT] = {LTTNG_ERR_NOT_SNAPSHOT_SESSION, false},
        [REFUSED_OUTPUT_EXISTS] = {LTTNG_ERR_SNAPSHOT_OUTPUT_EXIST, false},
        [REFUSED_NO_OUTPUT] = {LTTNG_ERR_INVALID, false},
        [REFUSED_CANNOT_ROTATE] = {LTTNG_ERR_ROTATION_NOT_AVAILABLE, false},
        [REFUSED_SCHEDULE_SET] = {LTTNG_ERR_ROTATION_SCHEDULE_SET, false},
        [REFUSED_NO_SCHEDULE] = {LTTNG_ERR_ROTATION_SCHEDULE_NOT_SET, false},
        [REFUSED_NO_KERNEL] = {LTTNG_ERR_KERN_NA, false},
        [REFUSED_NO_CHANNELS] = {LTTNG_ERR_NO_CHANNEL, true},
        [REFUSED_NOT_ACTIVE] = {LTTNG_ERR_SESSION_NOT_STARTED, true},
        [REFUSED_FILE_EXISTS] = {LTTNG_ERR_SAVE_FILE_EXIST, true},
        [REFUSED_TRIGGER_EXISTS] = {LTTNG_ERR_TRIGGER_EXISTS, false},
        [REFUSED_NO_TRIGGER] = {LTTNG_ERR_TRIGGER_NOT_FOUND, false},
    };

    return (size_t)refusal < COUNT_OF(table) ? table[refusal] : (struct lttng_refusal){0};
}
