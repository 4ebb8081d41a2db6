/* The life of a session. */
#include "ctl/accessors.h"
#include "session/locate.h"

#include <time.h>

#define LOCAL_RELAY "net://127.0.0.1"
#define EXTRAS(session) ((const struct session_extras *)(session)->extended.ptr)

struct lttng_session_descriptor {
    char *name; /* NULL until it is known */
    enum session_mode mode;
    enum trace_format format;
    uint64_t live_timer_us;
    char *destination;
    bool wants_usual_folder;
};

/* Behind a listed session's `extended`, in the same allocation. */
struct session_extras {
    uint64_t created;
    enum lttng_trace_format format;
    char shm_path[LTTNG_PATH_MAX];
};

void lttng_session_descriptor_destroy(struct lttng_session_descriptor *descriptor)
{
    if (!descriptor)
        return;
    free(descriptor->name);
    free(descriptor->destination);
    free(descriptor);
}
DEFINE_CLEANUP(struct lttng_session_descriptor *, lttng_session_descriptor_destroy)

static struct lttng_session_descriptor *describe(const char *name, enum session_mode mode,
                                                 const char *url, const char *data_url)
{
    AUTO(lttng_session_descriptor_destroy)
    struct lttng_session_descriptor *descriptor = NEW(struct lttng_session_descriptor);

    if (name && strnlen(name, LTTNG_NAME_MAX) == LTTNG_NAME_MAX) {
        status_of(REFUSE(REFUSED_NAME, "The session's name is too long"));
        return NULL;
    }
    descriptor->name = copy_string(name);
    descriptor->mode = mode;
    return status_of(destination_of(url, data_url, &descriptor->destination)) ? NULL
                                                                              : TAKE(descriptor);
}

static struct lttng_session_descriptor *describe_local(const char *name, enum session_mode mode,
                                                       const char *path)
{
    struct lttng_session_descriptor *descriptor =
        path && *path != '/' ? NULL : describe(name, mode, path, NULL);

    if (descriptor)
        descriptor->wants_usual_folder = !path;
    return descriptor;
}

static struct lttng_session_descriptor *describe_remote(const char *name, enum session_mode mode,
                                                        const char *url, const char *data_url)
{
    AUTO(lttng_session_descriptor_destroy)
    struct lttng_session_descriptor *descriptor =
        describe(name, mode, url ?: LOCAL_RELAY, data_url);

    return descriptor && destination_is_remote(descriptor->destination) ? TAKE(descriptor) : NULL;
}

static struct lttng_session_descriptor *with_timer(struct lttng_session_descriptor *descriptor,
                                                   uint64_t timer_us)
{
    if (descriptor && !timer_us)
        lttng_session_descriptor_destroy(TAKE(descriptor));
    if (descriptor)
        descriptor->live_timer_us = timer_us;
    return descriptor;
}

struct lttng_session_descriptor *lttng_session_descriptor_create(const char *name)
{
    return describe(name, SESSION_NORMAL, NULL, NULL);
}

struct lttng_session_descriptor *lttng_session_descriptor_snapshot_create(const char *name)
{
    return describe(name, SESSION_SNAPSHOT, NULL, NULL);
}

struct lttng_session_descriptor *lttng_session_descriptor_live_create(const char *name,
                                                                      unsigned long long timer_us)
{
    return with_timer(describe(name, SESSION_LIVE, NULL, NULL), timer_us);
}

struct lttng_session_descriptor *lttng_session_descriptor_local_create(const char *name,
                                                                       const char *path)
{
    return describe_local(name, SESSION_NORMAL, path);
}

struct lttng_session_descriptor *lttng_session_descriptor_snapshot_local_create(const char *name,
                                                                                const char *path)
{
    return describe_local(name, SESSION_SNAPSHOT, path);
}

struct lttng_session_descriptor *lttng_session_descriptor_network_create(const char *name,
                                                                         const char *control_url,
                                                                         const char *data_url)
{
    return describe_remote(name, SESSION_NORMAL, control_url, data_url);
}

struct lttng_session_descriptor *
lttng_session_descriptor_snapshot_network_create(const char *name, const char *control_url,
                                                 const char *data_url)
{
    return describe_remote(name, SESSION_SNAPSHOT, control_url, data_url);
}

struct lttng_session_descriptor *
lttng_session_descriptor_live_network_create(const char *name, const char *control_url,
                                             const char *data_url, unsigned long long timer_us)
{
    return with_timer(describe_remote(name, SESSION_LIVE, control_url, data_url), timer_us);
}

enum lttng_session_descriptor_status
lttng_session_descriptor_get_session_name(const struct lttng_session_descriptor *descriptor,
                                          const char **name)
{
    if (!descriptor || !name)
        return LTTNG_SESSION_DESCRIPTOR_STATUS_INVALID;
    *name = descriptor->name;
    return *name ? LTTNG_SESSION_DESCRIPTOR_STATUS_OK : LTTNG_SESSION_DESCRIPTOR_STATUS_UNSET;
}

enum lttng_session_descriptor_status
lttng_session_descriptor_set_trace_format(struct lttng_session_descriptor *descriptor,
                                          enum lttng_trace_format format)
{
    static const enum trace_format formats[] = {
        [LTTNG_TRACE_FORMAT_DEFAULT] = TRACE_FORMAT_DEFAULT,
        [LTTNG_TRACE_FORMAT_CTF_1_8] = TRACE_FORMAT_CTF_1_8,
        [LTTNG_TRACE_FORMAT_CTF_2] = TRACE_FORMAT_CTF_2,
    };

    if (!descriptor || (unsigned)format >= COUNT_OF(formats))
        return LTTNG_SESSION_DESCRIPTOR_STATUS_INVALID;
    descriptor->format = formats[format];
    return LTTNG_SESSION_DESCRIPTOR_STATUS_OK;
}

static struct error *create(struct lttng_session_descriptor *descriptor)
{
    AUTO(session_config_free) struct session_config *config = NEW(struct session_config);
    const time_t now = time(NULL);

    if (!descriptor)
        return BAD_ARGUMENT;
    if (descriptor->name && strchr(descriptor->name, '/'))
        return CTL_ERROR(LTTNG_ERR_SESSION_INVALID_CHAR, "A session's name cannot have a slash");

    AUTO_FREE char *root = default_trace_root();
    AUTO_FREE char *folder = unused_stamped_name(root, descriptor->name ?: "auto", now);
    AUTO_FREE char *destination = descriptor->wants_usual_folder
                                      ? format_string("%s/%s", root, folder)
                                      : copy_string(descriptor->destination);

    config->name = copy_string(descriptor->name ?: folder);
    config->mode = descriptor->mode;
    config->trace_format = descriptor->format;
    config->created = now;
    config->live_timer_us = descriptor->live_timer_us;
    if (destination)
        TRY(config_set_destination(config, destination));
    TRY(ask(&(struct request){REQUEST_CREATE, .config = config}, NULL));
    if (destination && !destination_is_remote(destination))
        remember_trace(config->name, destination);
    descriptor->name = descriptor->name ?: TAKE(config->name);
    return NULL;
}

enum lttng_error_code lttng_create_session_ext(struct lttng_session_descriptor *descriptor)
{
    return code_of(create(descriptor));
}

static int create_once(const char *name, struct lttng_session_descriptor *descriptor)
{
    const int status =
        !descriptor ? -LTTNG_ERR_INVALID : status_of(name ? create(descriptor) : BAD_ARGUMENT);

    lttng_session_descriptor_destroy(descriptor);
    return status;
}

int lttng_create_session(const char *name, const char *url)
{
    return create_once(name, describe(name, SESSION_NORMAL, url, NULL));
}

int lttng_create_session_snapshot(const char *name, const char *url)
{
    return create_once(name, describe(name, SESSION_SNAPSHOT, url, NULL));
}

int lttng_create_session_live(const char *name, const char *url, unsigned int timer_us)
{
    return create_once(name, with_timer(describe(name, SESSION_LIVE, url, NULL), timer_us));
}

int lttng_destroy_session(const char *name)
{
    AUTO_REPLY struct reply reply = {0};

    return status_of(ask_about(REQUEST_DESTROY, name, &reply) ?: TAKE(reply.undelivered));
}

int lttng_destroy_session_no_wait(const char *name)
{
    return lttng_destroy_session(name);
}

int lttng_session_daemon_alive(void)
{
    AUTO(client_close) struct client *client = NULL;

    return !status_of(client_connect(NULL, &client));
}

int lttng_set_tracing_group(const char *name)
{
    return status_of(name ? NULL : BAD_ARGUMENT);
}

int lttng_start_tracing(const char *session_name)
{
    return status_of(ask_about(REQUEST_START, session_name, NULL));
}

int lttng_stop_tracing(const char *session_name)
{
    return status_of(ask_about(REQUEST_STOP, session_name, NULL));
}

/* The daemon goes on with a stop that meets a stuck disk or relay, but the caller does not wait. */
int lttng_stop_tracing_no_wait(const char *session_name)
{
    AUTO(client_close) struct client *client = NULL;
    struct error *error = session_name ? client_connect(NULL, &client) : BAD_ARGUMENT;

    return status_of(error
                         ?: client_begin(client,
                                         &(struct request){REQUEST_STOP, .session = session_name},
                                         NULL));
}

/* A report takes its turn after a stop that is under way, unless that is stuck. */
int lttng_data_pending(const char *session_name)
{
    AUTO_REPLY struct reply reply = {0};
    const int status = status_of(ask_about(REQUEST_REPORT, session_name, &reply));

    if (status || obstacle_in(&reply.report))
        return status ?: 1;
    return status_of(reply.session.active
                         ? CTL_ERROR(LTTNG_ERR_SESSION_STARTED, "The session is still recording")
                         : NULL);
}

int lttng_regenerate_metadata(const char *session_name)
{
    return status_of(ask_about(REQUEST_REGENERATE_METADATA, session_name, NULL));
}

int lttng_metadata_regenerate(const char *session_name)
{
    return lttng_regenerate_metadata(session_name);
}

int lttng_regenerate_statedump(const char *session_name)
{
    return status_of(ask_about(REQUEST_REGENERATE_STATEDUMP, session_name, NULL));
}

int lttng_list_sessions(struct lttng_session **sessions)
{
    AUTO_REPLY struct reply reply = {0};
    const int status = status_of(
        sessions ? ask(&(struct request){.kind = REQUEST_LIST_SESSIONS}, &reply) : BAD_ARGUMENT);
    const size_t count = reply.sessions.count;

    if (status || !sessions)
        return status;
    *sessions = count ? allocate(count, sizeof **sessions + sizeof(struct session_extras)) : NULL;
    /* LTTng gives the newest first. */
    for (size_t index = 0; index < count; index++) {
        const struct session_status *state = &reply.sessions.items[count - 1 - index];
        struct lttng_session *session = &(*sessions)[index];
        struct session_extras *extras = (struct session_extras *)(*sessions + count) + index;

        COPY_INTO(session->name, state->config->name);
        COPY_INTO(session->path, state->trace ?: state->config->output);
        session->enabled = state->active;
        session->snapshot_mode = state->config->mode == SESSION_SNAPSHOT;
        session->live_timer_interval = state->config->live_timer_us;
        session->extended.ptr = extras;
        extras->created = state->config->created;
        extras->format = state->config->trace_format == TRACE_FORMAT_CTF_2
                             ? LTTNG_TRACE_FORMAT_CTF_2
                             : LTTNG_TRACE_FORMAT_CTF_1_8;
        COPY_INTO(extras->shm_path, state->config->shm_path);
    }
    return (int)count;
}

enum lttng_error_code lttng_session_get_creation_time(const struct lttng_session *session,
                                                      uint64_t *time)
{
    if (!session || !session->extended.ptr || !time)
        return code_of(BAD_ARGUMENT);
    *time = EXTRAS(session)->created;
    return LTTNG_OK;
}

/* clang-format off */
GETTER_(lttng_session, lttng_get_session_shm_path_status, LTTNG_GET_SESSION_SHM_PATH_STATUS_,
        get_session_shm_path_override, const char *, EXTRAS(self), *EXTRAS(self)->shm_path,
        EXTRAS(self)->shm_path, INVALID_PARAMETER, UNSET)
GETTER_(lttng_session, lttng_get_session_trace_format_status,
        LTTNG_GET_SESSION_TRACE_FORMAT_STATUS_, get_session_trace_format, enum lttng_trace_format,
        EXTRAS(self), true, EXTRAS(self)->format, INVALID, INVALID)
/* clang-format on */

int lttng_list_domains(const char *session_name, struct lttng_domain **domains)
{
    AUTO_REPLY struct reply reply = {0};
    const int status =
        status_of(domains ? ask_about(REQUEST_GET, session_name, &reply) : BAD_ARGUMENT);
    int count = 0;

    if (status || !domains)
        return status;
    *domains = allocate(DOMAIN_COUNT + logging_domains.count, sizeof **domains);
    FOR_EACH_DOMAIN(domain) {
        if (config_uses_domain(reply.session.config, domain))
            (*domains)[count++] = (struct lttng_domain){
                .type = domain_table[domain].ctl_type,
                .buf_type = !domain_is_in_programs(domain) ? LTTNG_BUFFER_GLOBAL
                            : config_next_channel(reply.session.config, domain).per_process
                                ? LTTNG_BUFFER_PER_PID
                                : LTTNG_BUFFER_PER_UID,
            };
    }
    VECTOR_FOR_EACH(logging, &logging_domains) {
        const struct channel_config *channel = logging_channel(reply.session.config, logging);

        if (channel)
            (*domains)[count++] = (struct lttng_domain){
                .type = logging->number,
                .buf_type = channel->per_process ? LTTNG_BUFFER_PER_PID : LTTNG_BUFFER_PER_UID};
    }
    if (!count)
        free(TAKE(*domains));
    return count;
}
