/*
 * In LTTng, a handle follows a rotation, a clearing or a destruction that is under way. Sillage's
 * daemon answers when the work is done, so here a handle only holds the outcome.
 */
#include "ctl/completion.h"

struct lttng_rotation_handle {
    struct lttng_trace_archive_location location;
};

struct lttng_destruction_handle {
    struct lttng_trace_archive_location location;
};

struct lttng_clear_handle {
    enum lttng_error_code result;
};

void archive_location_set(struct lttng_trace_archive_location *location, const char *path)
{
    location->path = copy_string(path);
    if (destination_is_remote(location->path) && strstr(location->path, "://"))
        relay_address_parse(location->path, &location->relay);
}

void archive_location_clear(struct lttng_trace_archive_location *location)
{
    free(location->path);
    free(location->relay.host);
}

enum lttng_trace_archive_location_type
lttng_trace_archive_location_get_type(const struct lttng_trace_archive_location *location)
{
    return !location              ? LTTNG_TRACE_ARCHIVE_LOCATION_TYPE_UNKNOWN
           : location->relay.host ? LTTNG_TRACE_ARCHIVE_LOCATION_TYPE_RELAY
                                  : LTTNG_TRACE_ARCHIVE_LOCATION_TYPE_LOCAL;
}

#define LOCATION_GETTER(kind, name, result, value)                                      \
    enum lttng_trace_archive_location_status lttng_trace_archive_location_##name(       \
        const struct lttng_trace_archive_location *location, __typeof__(value) *result) \
    {                                                                                   \
        if (!(result) || lttng_trace_archive_location_get_type(location) !=             \
                             LTTNG_TRACE_ARCHIVE_LOCATION_TYPE_##kind)                  \
            return LTTNG_TRACE_ARCHIVE_LOCATION_STATUS_INVALID;                         \
        *(result) = value;                                                              \
        return LTTNG_TRACE_ARCHIVE_LOCATION_STATUS_OK;                                  \
    }

LOCATION_GETTER(LOCAL, local_get_absolute_path, path, (const char *)location->path)
LOCATION_GETTER(RELAY, relay_get_host, host, (const char *)location->relay.host)
LOCATION_GETTER(RELAY, relay_get_relative_path, path, (const char *)location->relay.folder)
LOCATION_GETTER(RELAY, relay_get_control_port, port, (uint16_t)location->relay.control_port)
LOCATION_GETTER(RELAY, relay_get_data_port, port, (uint16_t)location->relay.data_port)
LOCATION_GETTER(RELAY, relay_get_protocol_type, protocol,
                (enum lttng_trace_archive_location_relay_protocol_type)0)

int lttng_rotate_session(const char *session_name,
                         struct lttng_rotation_immediate_descriptor *descriptor
                         __attribute__((unused)),
                         struct lttng_rotation_handle **handle)
{
    AUTO_REPLY struct reply reply = {0};
    const int status = status_of(ask_about(REQUEST_ROTATE, session_name, &reply));

    /* Callers expect the rotation's notifications by now, and a listing makes triggers catch up. */
    if (!status)
        error_free(ask(&(struct request){.kind = REQUEST_LIST_TRIGGERS}, NULL));
    if (!status && handle) {
        *handle = NEW(struct lttng_rotation_handle);
        archive_location_set(&(*handle)->location, reply.path);
    }
    return status;
}

enum lttng_rotation_status lttng_rotation_handle_get_state(struct lttng_rotation_handle *handle,
                                                           enum lttng_rotation_state *state)
{
    if (!handle || !state)
        return LTTNG_ROTATION_STATUS_INVALID;
    *state = LTTNG_ROTATION_STATE_COMPLETED;
    return LTTNG_ROTATION_STATUS_OK;
}

enum lttng_rotation_status
lttng_rotation_handle_get_archive_location(struct lttng_rotation_handle *handle,
                                           const struct lttng_trace_archive_location **location)
{
    if (!handle || !location)
        return LTTNG_ROTATION_STATUS_INVALID;
    *location = &handle->location;
    return LTTNG_ROTATION_STATUS_OK;
}

void lttng_rotation_handle_destroy(struct lttng_rotation_handle *handle)
{
    if (handle)
        archive_location_clear(&handle->location);
    free(handle);
}

enum lttng_error_code lttng_destroy_session_ext(const char *name,
                                                struct lttng_destruction_handle **handle)
{
    AUTO_REPLY struct reply reply = {0};
    const enum lttng_error_code code =
        code_of(ask_about(REQUEST_DESTROY, name, &reply) ?: TAKE(reply.undelivered));

    if (code == LTTNG_OK && handle) {
        *handle = NEW(struct lttng_destruction_handle);
        archive_location_set(&(*handle)->location, reply.path);
    }
    return code;
}

enum lttng_destruction_handle_status
lttng_destruction_handle_wait_for_completion(struct lttng_destruction_handle *handle,
                                             int timeout_ms __attribute__((unused)))
{
    return handle ? LTTNG_DESTRUCTION_HANDLE_STATUS_COMPLETED
                  : LTTNG_DESTRUCTION_HANDLE_STATUS_INVALID;
}

enum lttng_destruction_handle_status
lttng_destruction_handle_get_result(const struct lttng_destruction_handle *handle,
                                    enum lttng_error_code *result)
{
    if (!handle || !result)
        return LTTNG_DESTRUCTION_HANDLE_STATUS_INVALID;
    *result = LTTNG_OK;
    return LTTNG_DESTRUCTION_HANDLE_STATUS_OK;
}

enum lttng_destruction_handle_status
lttng_destruction_handle_get_rotation_state(const struct lttng_destruction_handle *handle,
                                            enum lttng_rotation_state *state)
{
    if (!handle || !state)
        return LTTNG_DESTRUCTION_HANDLE_STATUS_INVALID;
    *state =
        handle->location.path ? LTTNG_ROTATION_STATE_COMPLETED : LTTNG_ROTATION_STATE_NO_ROTATION;
    return LTTNG_DESTRUCTION_HANDLE_STATUS_OK;
}

enum lttng_destruction_handle_status
lttng_destruction_handle_get_archive_location(const struct lttng_destruction_handle *handle,
                                              const struct lttng_trace_archive_location **location)
{
    if (!handle || !location || !handle->location.path)
        return LTTNG_DESTRUCTION_HANDLE_STATUS_INVALID;
    *location = &handle->location;
    return LTTNG_DESTRUCTION_HANDLE_STATUS_OK;
}

void lttng_destruction_handle_destroy(struct lttng_destruction_handle *handle)
{
    if (handle)
        archive_location_clear(&handle->location);
    free(handle);
}

enum lttng_error_code lttng_clear_session(const char *session_name,
                                          struct lttng_clear_handle **handle)
{
    const enum lttng_error_code code = code_of(ask_about(REQUEST_CLEAR, session_name, NULL));

    if (code == LTTNG_OK && handle) {
        *handle = NEW(struct lttng_clear_handle);
        (*handle)->result = code;
    }
    return code;
}

enum lttng_clear_handle_status
lttng_clear_handle_wait_for_completion(struct lttng_clear_handle *handle,
                                       int timeout_ms __attribute__((unused)))
{
    return handle ? LTTNG_CLEAR_HANDLE_STATUS_COMPLETED : LTTNG_CLEAR_HANDLE_STATUS_INVALID;
}

enum lttng_clear_handle_status
lttng_clear_handle_get_result(const struct lttng_clear_handle *handle,
                              enum lttng_error_code *result)
{
    if (!handle || !result)
        return LTTNG_CLEAR_HANDLE_STATUS_INVALID;
    *result = handle->result;
    return LTTNG_CLEAR_HANDLE_STATUS_OK;
}

void lttng_clear_handle_destroy(struct lttng_clear_handle *handle)
{
    free(handle);
}
