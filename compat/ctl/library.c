/* Requests to the daemon, and the arguments that most of the library's functions take. */
#include "ctl/library.h"

#include "config/destination.h"

#include <stdio.h>

struct error *ask(const struct request *request, struct reply *reply)
{
    AUTO(client_close) struct client *client = NULL;

    TRY(client_connect(NULL, &client));
    return client_request(client, request, reply);
}

static struct error *check_session_name(const char *session)
{
    if (session && strnlen(session, LTTNG_NAME_MAX) < LTTNG_NAME_MAX)
        return NULL;
    return REFUSE(REFUSED_INVALID, "The session's name is missing or too long");
}

struct error *ask_about(enum request_kind kind, const char *session, struct reply *reply)
{
    TRY(check_session_name(session));
    return ask(&(struct request){kind, .session = session}, reply);
}

struct error *edit(const char *session, config_editor *editor, void *data)
{
    AUTO(client_close) struct client *client = NULL;

    TRY(check_session_name(session));
    TRY(client_connect(NULL, &client));
    return client_edit(client, session, editor, data);
}

const struct error *obstacle_in(const struct session_report *report)
{
    VECTOR_FOR_EACH(problem, &report->problems)
        if ((*problem)->code == REFUSED_STUCK)
            return *problem;
    return NULL;
}

struct error *domain_of(enum lttng_domain_type type, enum domain *domain)
{
    FOR_EACH_DOMAIN(known) {
        *domain = known;
        if (domain_table[known].ctl_type == (int)type)
            return NULL;
    }
    if (logging_domain_numbered(type))
        return CTL_ERROR(LTTNG_ERR_UNSUPPORTED_DOMAIN,
                         "A logging domain has only rules and contexts");
    return CTL_ERROR(LTTNG_ERR_UNKNOWN_DOMAIN, "There is no domain %d", type);
}

struct error *open_handle(const struct lttng_handle *handle, enum domain *domain)
{
    if (!handle)
        return REFUSE(REFUSED_INVALID, "The handle is NULL");
    return domain_of(handle->domain.type, domain);
}

const struct logging_domain *logging_of(const struct lttng_handle *handle)
{
    return handle ? logging_domain_numbered(handle->domain.type) : NULL;
}

struct error *open_handle_for_rules(const struct lttng_handle *handle, enum domain *domain)
{
    *domain = DOMAIN_USER;
    return logging_of(handle) ? NULL : open_handle(handle, domain);
}

struct lttng_handle *lttng_create_handle(const char *session_name, struct lttng_domain *domain)
{
    AUTO_FREE struct lttng_handle *handle = NEW(struct lttng_handle);

    if (domain)
        handle->domain = *domain;
    return COPY_INTO(handle->session_name, session_name) ? TAKE(handle) : NULL;
}

void lttng_destroy_handle(struct lttng_handle *handle)
{
    free(handle);
}

bool copy_into(char *array, size_t size, const char *text)
{
    return (size_t)snprintf(array, size, "%s", text ?: "") < size;
}

struct error *destination_of(const char *url, const char *data_url, char **destination)
{
    if (data_url && *data_url)
        return destination_join(url, data_url, destination);
    return url && *url ? destination_parse(url, destination) : NULL;
}
