/* Health: whether the daemon answers, and whether its sessions' disks and relays do. */
#include "ctl/accessors.h"

enum {
    /* LTTng's time for a thread to count as stalled. */
    PATIENCE_MS = 20000,
};

struct lttng_health_thread {
    const char *name;
    struct error *(*examine)(struct client *client);
    int state;
};

struct lttng_health {
    struct lttng_health_thread only;
};

static struct error *examine_loop(struct client *client)
{
    return client_request(client, &(struct request){.kind = REQUEST_HELLO}, NULL);
}

/* A report is made by the session's worker, so it meets whatever that is stuck on. */
static struct error *examine_sessions(struct client *client)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(client_request(client, &(struct request){.kind = REQUEST_LIST_SESSIONS}, &reply));
    VECTOR_FOR_EACH(session, &reply.sessions) {
        AUTO_REPLY struct reply status = {0};
        AUTO(error_free)
        struct error *error = client_request(
            client, &(struct request){REQUEST_REPORT, .session = session->config->name}, &status);

        if (obstacle_in(&status.report))
            return REFUSE(REFUSED_STUCK, "%s", obstacle_in(&status.report)->cause);
        if (error && error->code != REFUSED_NO_SESSION)
            return TAKE(error);
    }
    return NULL;
}

static struct lttng_health *new_health(struct lttng_health_thread thread)
{
    struct lttng_health *health = NEW(struct lttng_health);

    health->only = thread;
    return health;
}

struct lttng_health *lttng_health_create_sessiond(void)
{
    return new_health((struct lttng_health_thread){"Event loop", .examine = examine_loop});
}

struct lttng_health *lttng_health_create_consumerd(enum lttng_health_consumerd consumerd)
{
    if ((unsigned)consumerd >= NR_LTTNG_HEALTH_CONSUMERD)
        return NULL;
    return new_health(
        (struct lttng_health_thread){"Writing of traces", .examine = examine_sessions});
}

struct lttng_health *lttng_health_create_relayd(const char *path)
{
    return path ? new_health((struct lttng_health_thread){.name = "Relay"}) : NULL;
}

void lttng_health_destroy(struct lttng_health *health)
{
    free(health);
}

int lttng_health_query(struct lttng_health *health)
{
    AUTO(client_close) struct client *client = NULL;

    if (!health)
        return -EINVAL;
    if (!health->only.examine) {
        status_of(CTL_ERROR(LTTNG_ERR_NOT_SUPPORTED, "Sillage's relay has no health socket"));
        return -1;
    }

    struct error *error =
        client_connect_briefly(PATIENCE_MS, &client) ?: health->only.examine(client);
    const bool is_stalled =
        error && (error->code == REFUSED_TIMED_OUT || error->code == REFUSED_STUCK);

    health->only.state = error ? -1 : 0;
    return status_of(error) && !is_stalled ? -1 : 0;
}

/* clang-format off */
READER(lttng_health, health_state, int, true, self->only.state, -EINVAL)
READER(lttng_health, health_get_nr_threads, int, true, 1, -EINVAL)
READER(lttng_health_thread, health_thread_state, int, true, self->state, -EINVAL)
READER(lttng_health_thread, health_thread_name, const char *, true, self->name, NULL)
/* clang-format on */

const struct lttng_health_thread *lttng_health_get_thread(const struct lttng_health *health,
                                                          unsigned index)
{
    return health && !index ? &health->only : NULL;
}

enum lttng_error_code lttng_get_kernel_tracer_status(enum lttng_kernel_tracer_status *status)
{
    if (!status)
        return code_of(BAD_ARGUMENT);

    const enum lttng_error_code code =
        code_of(ask(&(struct request){.kind = REQUEST_LIST_SYSCALLS}, NULL));
    *status = code == LTTNG_OK ? LTTNG_KERNEL_TRACER_STATUS_INITIALIZED
              : geteuid()      ? LTTNG_KERNEL_TRACER_STATUS_ERR_NEED_ROOT
                               : LTTNG_KERNEL_TRACER_STATUS_ERR_UNKNOWN;
    return code == LTTNG_ERR_KERN_NA ? LTTNG_OK : code;
}
