/* Schedules of rotation. */
#include "ctl/library.h"

#define BY_SIZE LTTNG_ROTATION_SCHEDULE_TYPE_SIZE_THRESHOLD
#define BY_TIME LTTNG_ROTATION_SCHEDULE_TYPE_PERIODIC

struct lttng_rotation_schedule {
    enum lttng_rotation_schedule_type type;
    uint64_t amount; /* 0 until it is set */
};

struct lttng_rotation_schedules {
    unsigned count;
    struct lttng_rotation_schedule items[2];
};

struct lttng_rotation_schedule *lttng_rotation_schedule_size_threshold_create(void)
{
    return copy_bytes(&(struct lttng_rotation_schedule){BY_SIZE, 0},
                      sizeof(struct lttng_rotation_schedule));
}

struct lttng_rotation_schedule *lttng_rotation_schedule_periodic_create(void)
{
    return copy_bytes(&(struct lttng_rotation_schedule){BY_TIME, 0},
                      sizeof(struct lttng_rotation_schedule));
}

void lttng_rotation_schedule_destroy(struct lttng_rotation_schedule *schedule)
{
    free(schedule);
}

enum lttng_rotation_schedule_type
lttng_rotation_schedule_get_type(const struct lttng_rotation_schedule *schedule)
{
    return schedule ? schedule->type : LTTNG_ROTATION_SCHEDULE_TYPE_UNKNOWN;
}

static enum lttng_rotation_status get(const struct lttng_rotation_schedule *schedule,
                                      enum lttng_rotation_schedule_type type, uint64_t *amount)
{
    if (!schedule || schedule->type != type || !amount)
        return LTTNG_ROTATION_STATUS_INVALID;
    *amount = schedule->amount;
    return *amount ? LTTNG_ROTATION_STATUS_OK : LTTNG_ROTATION_STATUS_UNAVAILABLE;
}

static enum lttng_rotation_status set(struct lttng_rotation_schedule *schedule,
                                      enum lttng_rotation_schedule_type type, uint64_t amount)
{
    if (!schedule || schedule->type != type || !amount || amount == UINT64_MAX)
        return LTTNG_ROTATION_STATUS_INVALID;
    schedule->amount = amount;
    return LTTNG_ROTATION_STATUS_OK;
}

enum lttng_rotation_status
lttng_rotation_schedule_size_threshold_get_threshold(const struct lttng_rotation_schedule *schedule,
                                                     uint64_t *bytes)
{
    return get(schedule, BY_SIZE, bytes);
}

enum lttng_rotation_status
lttng_rotation_schedule_size_threshold_set_threshold(struct lttng_rotation_schedule *schedule,
                                                     uint64_t bytes)
{
    return set(schedule, BY_SIZE, bytes);
}

enum lttng_rotation_status
lttng_rotation_schedule_periodic_get_period(const struct lttng_rotation_schedule *schedule,
                                            uint64_t *period_us)
{
    return get(schedule, BY_TIME, period_us);
}

enum lttng_rotation_status
lttng_rotation_schedule_periodic_set_period(struct lttng_rotation_schedule *schedule,
                                            uint64_t period_us)
{
    return set(schedule, BY_TIME, period_us);
}

static struct error *set_in(struct session_config *config, void *data)
{
    const struct lttng_rotation_schedule *wanted = data;

    return config_set_rotation(config, wanted->type == BY_SIZE, wanted->amount);
}

static enum lttng_rotation_status change(const char *session_name,
                                         struct lttng_rotation_schedule wanted)
{
    switch (code_of(edit(session_name, set_in, &wanted))) {
    case LTTNG_OK:
        return LTTNG_ROTATION_STATUS_OK;
    case LTTNG_ERR_ROTATION_SCHEDULE_SET:
    case LTTNG_ERR_ROTATION_SCHEDULE_NOT_SET:
        /* LTTng has one number for both. */
        return LTTNG_ROTATION_STATUS_SCHEDULE_ALREADY_SET;
    case LTTNG_ERR_INVALID:
        return LTTNG_ROTATION_STATUS_INVALID;
    default:
        return LTTNG_ROTATION_STATUS_ERROR;
    }
}

enum lttng_rotation_status
lttng_session_add_rotation_schedule(const char *session_name,
                                    const struct lttng_rotation_schedule *schedule)
{
    return schedule && schedule->amount ? change(session_name, *schedule)
                                        : LTTNG_ROTATION_STATUS_INVALID;
}

enum lttng_rotation_status
lttng_session_remove_rotation_schedule(const char *session_name,
                                       const struct lttng_rotation_schedule *schedule)
{
    return schedule && schedule->amount
               ? change(session_name, (struct lttng_rotation_schedule){schedule->type, 0})
               : LTTNG_ROTATION_STATUS_INVALID;
}

static struct error *list(const char *session_name, struct lttng_rotation_schedules **schedules)
{
    AUTO_REPLY struct reply reply = {0};

    if (!schedules)
        return BAD_ARGUMENT;
    TRY(ask_about(REQUEST_GET, session_name, &reply));

    const struct lttng_rotation_schedule both[] = {
        {BY_TIME, reply.session.config->rotate_every_us},
        {BY_SIZE, reply.session.config->rotate_every_bytes}};
    *schedules = NEW(struct lttng_rotation_schedules);
    for (size_t index = 0; index < COUNT_OF(both); index++) {
        if (both[index].amount)
            (*schedules)->items[(*schedules)->count++] = both[index];
    }
    return NULL;
}

int lttng_session_list_rotation_schedules(const char *session_name,
                                          struct lttng_rotation_schedules **schedules)
{
    return status_of(list(session_name, schedules)) ?: LTTNG_OK;
}

enum lttng_rotation_status
lttng_rotation_schedules_get_count(const struct lttng_rotation_schedules *schedules,
                                   unsigned int *count)
{
    if (!schedules || !count)
        return LTTNG_ROTATION_STATUS_INVALID;
    *count = schedules->count;
    return LTTNG_ROTATION_STATUS_OK;
}

const struct lttng_rotation_schedule *
lttng_rotation_schedules_get_at_index(const struct lttng_rotation_schedules *schedules,
                                      unsigned int index)
{
    return schedules && index < schedules->count ? &schedules->items[index] : NULL;
}

void lttng_rotation_schedules_destroy(struct lttng_rotation_schedules *schedules)
{
    free(schedules);
}
