/* From Sillage's errors to the codes and texts that liblttng-ctl gives. */
#include "ctl/library.h"

#include "ctl/error_codes.h"
#include "session/store/store.h"

#include <stdio.h>

static __thread char last_error[512];

static const uint8_t kernel_codes[LTTNG_ERR_NR] = {
    [LTTNG_ERR_UST_CHAN_EXIST] = LTTNG_ERR_KERN_CHAN_EXIST,
    [LTTNG_ERR_UST_CHAN_NOT_FOUND] = LTTNG_ERR_KERN_CHAN_NOT_FOUND,
    [LTTNG_ERR_UST_EVENT_EXIST] = LTTNG_ERR_KERN_EVENT_EXIST,
    [LTTNG_ERR_UST_EVENT_ENABLED] = LTTNG_ERR_KERN_EVENT_EXIST,
    [LTTNG_ERR_UST_EVENT_NOT_FOUND] = LTTNG_ERR_NO_EVENT,
    [LTTNG_ERR_UST_CONTEXT_INVAL] = LTTNG_ERR_KERN_CONTEXT_UNAVAILABLE,
    [LTTNG_ERR_UST_CONTEXT_EXIST] = LTTNG_ERR_KERN_CONTEXT_FAIL,
};

static const char *const meanings[LTTNG_ERR_NR] = {
    [LTTNG_OK] = "Success",
    [LTTNG_ERR_UNK] = "The daemon could not do that",
    [LTTNG_ERR_UND] = "There is no such command",
    [LTTNG_ERR_SESSION_STARTED] = "Session is running",
    [LTTNG_ERR_UNKNOWN_DOMAIN] = "Unknown tracing domain",
    [LTTNG_ERR_NOT_SUPPORTED] = "Operation not supported",
    [LTTNG_ERR_NO_SESSIOND] = "No session daemon is available",
    [LTTNG_ERR_BUFFER_NOT_SUPPORTED] = "The domain does not have that kind of buffers",
    [LTTNG_ERR_SESS_NOT_FOUND] = "Session name not found",
    [LTTNG_ERR_BUFFER_TYPE_MISMATCH] = "The session's channels have another kind of buffers",
    [LTTNG_ERR_NOMEM] = "Not enough memory",
    [LTTNG_ERR_EXIST_SESS] = "Session name already exists",
    [LTTNG_ERR_NO_EVENT] = "Event not found",
    [LTTNG_ERR_SNAPSHOT_OUTPUT_EXIST] = "Snapshot output already exists",
    [LTTNG_ERR_EPERM] = "Permission denied",
    [LTTNG_ERR_KERN_NA] = "Kernel tracer not available",
    [LTTNG_ERR_KERN_EVENT_EXIST] = "The kernel channel has that event already",
    [LTTNG_ERR_KERN_CHAN_EXIST] = "The kernel channel exists already",
    [LTTNG_ERR_KERN_CHAN_NOT_FOUND] = "There is no such kernel channel",
    [LTTNG_ERR_KERN_CONTEXT_FAIL] = "The kernel channel has that context already",
    [LTTNG_ERR_START_SESSION_ONCE] = "Session needs to be started once",
    [LTTNG_ERR_UST_EVENT_ENABLED] = "The event is enabled already",
    [LTTNG_ERR_UST_CHAN_EXIST] = "The channel exists already",
    [LTTNG_ERR_UST_CHAN_NOT_FOUND] = "There is no such channel",
    [LTTNG_ERR_NO_CHANNEL] = "The session has no channel",
    [LTTNG_ERR_SESSION_INVALID_CHAR] = "A session cannot have that name",
    [LTTNG_ERR_UST_EVENT_EXIST] = "The channel has another event of that name",
    [LTTNG_ERR_UST_EVENT_NOT_FOUND] = "The channel has no such event",
    [LTTNG_ERR_UST_CONTEXT_EXIST] = "The channel has that context already",
    [LTTNG_ERR_UST_CONTEXT_INVAL] = "That context is not available in user space",
    [LTTNG_ERR_TRACE_ALREADY_STARTED] = "The session is started already",
    [LTTNG_ERR_TRACE_ALREADY_STOPPED] = "The session is stopped already",
    [LTTNG_ERR_NEED_CHANNEL_NAME] = "The session has named channels, so one must be given",
    [LTTNG_ERR_INVALID] = "Invalid parameter",
    [LTTNG_ERR_FILTER_INVAL] = "The filter is not valid",
    [LTTNG_ERR_INVALID_CHANNEL_NAME] = "A channel cannot have that name",
    [LTTNG_ERR_PROCESS_ATTR_EXISTS] = "That value is tracked already",
    [LTTNG_ERR_PROCESS_ATTR_MISSING] = "That value is not in the tracked set",
    [LTTNG_ERR_SESSION_NOT_STARTED] = "The session is not started",
    [LTTNG_ERR_KERN_CONTEXT_UNAVAILABLE] = "That context is not available in the kernel",
    [LTTNG_ERR_RELAYD_CONNECT_FAIL] = "The relay does not have the whole trace",
    [LTTNG_ERR_NOT_SNAPSHOT_SESSION] = "The session is not in snapshot mode",
    [LTTNG_ERR_ROTATION_NOT_AVAILABLE] = "The session cannot be rotated now",
    [LTTNG_ERR_ROTATION_SCHEDULE_SET] = "The session has such a schedule already",
    [LTTNG_ERR_ROTATION_SCHEDULE_NOT_SET] = "The session has no such schedule",
    [LTTNG_ERR_SESSION_NOT_EXIST] = "Session name not found",
    [LTTNG_ERR_INVALID_PROTOCOL] = "The daemon is of another release",
    [LTTNG_ERR_FILE_CREATION_ERROR] = "The daemon cannot write there",
    [LTTNG_ERR_CHAN_NOT_FOUND] = "There is no such channel",
    [LTTNG_ERR_SAVE_FILE_EXIST] = "Session file already exists",
    [LTTNG_ERR_SAVE_IO_FAIL] = "The session file cannot be written",
    [LTTNG_ERR_LOAD_INVALID_CONFIG] = "The session file cannot be loaded",
    [LTTNG_ERR_LOAD_SESSION_NOENT] = "Session file not found",
    [LTTNG_ERR_INVALID_TRIGGER] = "The trigger is not complete",
    [LTTNG_ERR_TRIGGER_EXISTS] = "Trigger already registered",
    [LTTNG_ERR_TRIGGER_NOT_FOUND] = "Trigger not found",
    [LTTNG_ERR_PROBE_LOCATION_INVAL] = "The probe's location is not valid",
    [LTTNG_ERR_INVALID_ERROR_QUERY_TARGET] = "The error query has a wrong target",
    [LTTNG_ERR_USER_NOT_FOUND] = "There is no such user",
    [LTTNG_ERR_GROUP_NOT_FOUND] = "There is no such group",
    [LTTNG_ERR_UNSUPPORTED_DOMAIN] = "Sillage has no logging agents",
    [LTTNG_ERR_PROCESS_ATTR_TRACKER_INVALID_TRACKING_POLICY] = "The tracker has no set of values",
};

const char *lttng_strerror(int code)
{
    const unsigned index = code < 0 ? -(unsigned)code : (unsigned)code;

    return index < LTTNG_ERR_NR && meanings[index] ? meanings[index] : "Unknown error";
}

const char *sillage_ctl_last_error(void)
{
    return last_error;
}

enum lttng_error_code code_of(struct error *error)
{
    AUTO(error_free) struct error *failure = error;

    if (!failure)
        return LTTNG_OK;
    snprintf(last_error, sizeof last_error, "%s%s%s", failure->cause, failure->remedy ? ". " : "",
             failure->remedy ?: "");
    if (failure->code < 0 && failure->code > -LTTNG_ERR_NR)
        return -failure->code;
    if (failure->code == STORE_INCOMPLETE)
        return LTTNG_ERR_RELAYD_CONNECT_FAIL;
    if (lttng_refusal(failure->code).code)
        return lttng_refusal(failure->code).code;
    return failure->number == ENOMEM   ? LTTNG_ERR_NOMEM
           : failure->number == EACCES ? LTTNG_ERR_EPERM
                                       : LTTNG_ERR_UNK;
}

int status_of(struct error *error)
{
    return error ? -(int)code_of(error) : 0;
}

int status_in(const struct lttng_handle *handle, struct error *error)
{
    const int status = status_of(error);

    if (handle && handle->domain.type == LTTNG_DOMAIN_KERNEL && kernel_codes[-status])
        return -kernel_codes[-status];
    return status;
}
