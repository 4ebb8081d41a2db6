/* The paths that LTTng sets after it has created a session, and the functions that it retired. */
#include "config/destination.h"
#include "ctl/accessors.h"
#include "session/locate.h"

/* LTTng's library exports these by accident, and its Python module imports them. */
__attribute__((visibility("default"))) int lttng_opt_quiet, lttng_opt_verbose, lttng_opt_mi;

/*
 * A session's paths are fixed. Until its first start it is only a configuration, though, so it is
 * made again with the new ones. Either path may be NULL.
 */
static struct error *remake(const char *name, const char *shm_path, char *destination)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_GET, name, &reply));
    if (reply.session.was_started)
        return CTL_ERROR(LTTNG_ERR_SESSION_STARTED, "Session %s has been started already", name);

    AUTO(session_config_free)
    struct session_config *config = session_config_copy(reply.session.config);

    if (shm_path)
        replace_string(&config->shm_path, shm_path);
    if (destination)
        TRY(config_set_destination(config, destination));
    TRY(ask(&(struct request){REQUEST_CHECK, .config = config}, NULL));
    TRY(ask_about(REQUEST_DESTROY, name, NULL));

    struct error *error = ask(&(struct request){REQUEST_CREATE, .config = config}, NULL);

    if (error)
        error_free(ask(&(struct request){REQUEST_CREATE, .config = reply.session.config}, NULL));
    else if (destination && !destination_is_remote(destination))
        remember_trace(name, destination);
    return error;
}

int lttng_set_session_shm_path(const char *session_name, const char *shm_path)
{
    AUTO_FREE char *path = NULL;

    if (!shm_path || !*shm_path)
        return status_of(BAD_ARGUMENT);
    return status_of(absolute_path(shm_path, &path) ?: remake(session_name, path, NULL));
}

int lttng_set_consumer_url(struct lttng_handle *handle, const char *control_url,
                           const char *data_url)
{
    AUTO_FREE char *destination = NULL;

    if (!handle || !control_url || !*control_url)
        return status_of(BAD_ARGUMENT);
    return status_of(destination_of(control_url, data_url, &destination)
                         ?: remake(handle->session_name, NULL, destination));
}

int lttng_register_consumer(struct lttng_handle *handle, const char *socket_path)
{
    return status_of(handle && socket_path
                         ? CTL_ERROR(LTTNG_ERR_NOT_SUPPORTED, "Sillage has no consumer daemons")
                         : BAD_ARGUMENT);
}

int lttng_calibrate(struct lttng_handle *handle __attribute__((unused)),
                    struct lttng_calibrate *calibrate __attribute__((unused)))
{
    return status_of(CTL_ERROR(LTTNG_ERR_UND, "LTTng itself has had no calibration since 2.9"));
}
