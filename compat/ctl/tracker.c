/* Trackers, which choose processes by their process, user and group ids. */
#include "ctl/library.h"

#define STATUS(name) LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_##name

_Static_assert((int)LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID == TRACKED_VPID &&
                   (int)LTTNG_PROCESS_ATTR_USER_ID == TRACKED_UID &&
                   (int)LTTNG_PROCESS_ATTR_VIRTUAL_GROUP_ID == TRACKED_VGID,
               "attributes are numbered alike");

typedef enum lttng_process_attr_tracker_handle_status tracker_status;

struct lttng_process_attr_values {
    enum tracked_id id;
    struct tracker_config tracker;
};

struct lttng_process_attr_tracker_handle {
    char session[LTTNG_NAME_MAX];
    enum domain domain;
    struct lttng_process_attr_values values;
};

struct tracker_edit {
    const struct lttng_process_attr_tracker_handle *handle;
    enum lttng_tracking_policy policy;
    const struct tracked_value *value; /* NULL for all */
    bool removes, needs_set;
};

static tracker_status status_from(struct error *error)
{
    switch (code_of(error)) {
    case LTTNG_OK:
        return STATUS(OK);
    case LTTNG_ERR_PROCESS_ATTR_EXISTS:
        return STATUS(EXISTS);
    case LTTNG_ERR_PROCESS_ATTR_MISSING:
        return STATUS(MISSING);
    case LTTNG_ERR_INVALID:
        return STATUS(INVALID);
    case LTTNG_ERR_NO_SESSIOND:
        return STATUS(COMMUNICATION_ERROR);
    case LTTNG_ERR_SESS_NOT_FOUND:
        return STATUS(SESSION_DOES_NOT_EXIST);
    case LTTNG_ERR_PROCESS_ATTR_TRACKER_INVALID_TRACKING_POLICY:
        return STATUS(INVALID_TRACKING_POLICY);
    case LTTNG_ERR_USER_NOT_FOUND:
        return STATUS(USER_NOT_FOUND);
    case LTTNG_ERR_GROUP_NOT_FOUND:
        return STATUS(GROUP_NOT_FOUND);
    default:
        return STATUS(ERROR);
    }
}

static struct error *includes_all(void)
{
    return CTL_ERROR(LTTNG_ERR_PROCESS_ATTR_TRACKER_INVALID_TRACKING_POLICY,
                     "The tracker includes every value, so it has no set");
}

static struct tracker_config *tracker_in(struct session_config *config,
                                         const struct lttng_process_attr_tracker_handle *handle)
{
    return &config->trackers[handle->domain][handle->values.id];
}

/* Replaces `*tracker`. */
static struct error *fetch(const struct lttng_process_attr_tracker_handle *handle,
                           struct tracker_config *tracker)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_GET, handle->session, &reply));
    tracker_config_clear(tracker);
    *tracker = *tracker_in(reply.session.config, handle);
    *tracker_in(reply.session.config, handle) = (struct tracker_config){0};
    return NULL;
}

void lttng_process_attr_tracker_handle_destroy(struct lttng_process_attr_tracker_handle *tracker)
{
    if (tracker)
        tracker_config_clear(&tracker->values.tracker);
    free(tracker);
}
DEFINE_CLEANUP(struct lttng_process_attr_tracker_handle *,
               lttng_process_attr_tracker_handle_destroy)
#define AUTO_TRACKER AUTO(lttng_process_attr_tracker_handle_destroy)

static struct error *open_tracker(const char *session, enum lttng_domain_type domain,
                                  enum tracked_id id,
                                  struct lttng_process_attr_tracker_handle **opened)
{
    AUTO_TRACKER struct lttng_process_attr_tracker_handle *handle =
        NEW(struct lttng_process_attr_tracker_handle);

    if (!session || !opened || (unsigned)id >= TRACKED_ID_COUNT ||
        strnlen(session, LTTNG_NAME_MAX) == LTTNG_NAME_MAX)
        return BAD_ARGUMENT;
    COPY_INTO(handle->session, session);
    TRY(domain_of(domain, &handle->domain));
    if (!domain_tracks(handle->domain, id))
        return REFUSE(REFUSED_INVALID, "User space tracks only virtual ids");
    handle->values.id = id;
    TRY(fetch(handle, &handle->values.tracker));
    *opened = TAKE(handle);
    return NULL;
}

enum lttng_error_code
lttng_session_get_tracker_handle(const char *session_name, enum lttng_domain_type domain,
                                 enum lttng_process_attr attribute,
                                 struct lttng_process_attr_tracker_handle **tracker)
{
    const enum lttng_error_code code =
        code_of(open_tracker(session_name, domain, (enum tracked_id)attribute, tracker));

    return code == LTTNG_ERR_SESS_NOT_FOUND ? LTTNG_ERR_SESSION_NOT_EXIST : code;
}

tracker_status lttng_process_attr_tracker_handle_get_tracking_policy(
    const struct lttng_process_attr_tracker_handle *tracker, enum lttng_tracking_policy *policy)
{
    __attribute__((cleanup(tracker_config_clear))) struct tracker_config present = {0};

    if (!tracker || !policy)
        return STATUS(INVALID);

    const tracker_status status = status_from(fetch(tracker, &present));
    *policy = !present.restricted    ? LTTNG_TRACKING_POLICY_INCLUDE_ALL
              : present.values.count ? LTTNG_TRACKING_POLICY_INCLUDE_SET
                                     : LTTNG_TRACKING_POLICY_EXCLUDE_ALL;
    return status;
}

static struct error *set_policy_in(struct session_config *config, void *data)
{
    const struct tracker_edit *wanted = data;
    struct tracker_config *tracker = tracker_in(config, wanted->handle);

    if (wanted->policy == LTTNG_TRACKING_POLICY_INCLUDE_ALL)
        return tracker_include(tracker, NULL);
    if (wanted->policy == LTTNG_TRACKING_POLICY_INCLUDE_SET && tracker->restricted)
        return NULL;
    return tracker_exclude(tracker, NULL);
}

tracker_status lttng_process_attr_tracker_handle_set_tracking_policy(
    const struct lttng_process_attr_tracker_handle *tracker, enum lttng_tracking_policy policy)
{
    if (!tracker || (unsigned)policy > LTTNG_TRACKING_POLICY_INCLUDE_SET)
        return STATUS(INVALID);
    return status_from(
        edit(tracker->session, set_policy_in, &(struct tracker_edit){tracker, .policy = policy}));
}

static struct error *change_in(struct session_config *config, void *data)
{
    const struct tracker_edit *wanted = data;
    struct tracker_config *tracker = tracker_in(config, wanted->handle);

    if (wanted->needs_set && !tracker->restricted)
        return includes_all();
    return (wanted->removes ? tracker_exclude : tracker_include)(tracker, wanted->value);
}

static struct error *change_id(const struct lttng_process_attr_tracker_handle *tracker,
                               enum tracked_id id, bool removes, struct tracked_value value)
{
    if (!tracker || tracker->values.id != id || (id <= TRACKED_VPID && value.id > INT32_MAX))
        return BAD_ARGUMENT;
    return edit(tracker->session, change_in,
                &(struct tracker_edit){tracker, .value = &value, removes, true});
}

static struct error *change_name(const struct lttng_process_attr_tracker_handle *tracker,
                                 enum tracked_id id, bool removes, const char *name)
{
    struct tracked_value value;

    if (!name)
        return BAD_ARGUMENT;
    TRY(error_code(tracked_value_parse(id, name, &value),
                   id <= TRACKED_VUID ? -LTTNG_ERR_USER_NOT_FOUND : -LTTNG_ERR_GROUP_NOT_FOUND));

    struct error *error = change_id(tracker, id, removes, value);
    free(value.name);
    return error;
}

/* clang-format off */
#define BY_ID(function, ID, type, removes) \
    tracker_status function(const struct lttng_process_attr_tracker_handle *tracker, type id) \
    { \
        return status_from(change_id(tracker, ID, removes, (struct tracked_value){id, NULL})); \
    }
#define BY_NAME(function, ID, removes) \
    tracker_status function(const struct lttng_process_attr_tracker_handle *tracker, \
                            const char *name) \
    { \
        return status_from(change_name(tracker, ID, removes, name)); \
    }
#define IDS(attribute, ID, kind) \
    BY_ID(lttng_process_attr_##attribute##_tracker_handle_add_##kind, ID, kind##_t, false) \
    BY_ID(lttng_process_attr_##attribute##_tracker_handle_remove_##kind, ID, kind##_t, true)
#define NAMES(attribute, ID, kind) \
    BY_NAME(lttng_process_attr_##attribute##_tracker_handle_add_##kind, ID, false) \
    BY_NAME(lttng_process_attr_##attribute##_tracker_handle_remove_##kind, ID, true)

IDS(process_id, TRACKED_PID, pid)
IDS(virtual_process_id, TRACKED_VPID, pid)
IDS(user_id, TRACKED_UID, uid)
IDS(virtual_user_id, TRACKED_VUID, uid)
IDS(group_id, TRACKED_GID, gid)
IDS(virtual_group_id, TRACKED_VGID, gid)
NAMES(user_id, TRACKED_UID, user_name)
NAMES(virtual_user_id, TRACKED_VUID, user_name)
NAMES(group_id, TRACKED_GID, group_name)
NAMES(virtual_group_id, TRACKED_VGID, group_name)

#define VALUE_GETTER(kind, TYPE, type, member) \
    enum lttng_process_attr_values_status lttng_process_attr_values_get_##kind##_at_index( \
        const struct lttng_process_attr_values *values, unsigned int index, \
        __typeof__(type) *member) \
    { \
        if (!values || index >= values->tracker.values.count || !(member)) \
            return LTTNG_PROCESS_ATTR_VALUES_STATUS_INVALID; \
        if (lttng_process_attr_values_get_type_at_index(values, index) != \
            LTTNG_PROCESS_ATTR_VALUE_TYPE_##TYPE) \
            return LTTNG_PROCESS_ATTR_VALUES_STATUS_INVALID_TYPE; \
        *(member) = (type)values->tracker.values.items[index].member; \
        return LTTNG_PROCESS_ATTR_VALUES_STATUS_OK; \
    }

VALUE_GETTER(pid, PID, pid_t, id)
VALUE_GETTER(uid, UID, uid_t, id)
VALUE_GETTER(gid, GID, gid_t, id)
VALUE_GETTER(user_name, USER_NAME, const char *, name)
VALUE_GETTER(group_name, GROUP_NAME, const char *, name)

tracker_status lttng_process_attr_tracker_handle_get_inclusion_set(
    struct lttng_process_attr_tracker_handle *tracker,
    const struct lttng_process_attr_values **values)
/* clang-format on */
{
    if (!tracker || !values)
        return STATUS(INVALID);
    *values = &tracker->values;

    struct error *error = fetch(tracker, &tracker->values.tracker);
    return status_from(error || tracker->values.tracker.restricted ? error : includes_all());
}

enum lttng_process_attr_values_status
lttng_process_attr_values_get_count(const struct lttng_process_attr_values *values,
                                    unsigned int *count)
{
    if (!values || !count)
        return LTTNG_PROCESS_ATTR_VALUES_STATUS_INVALID;
    *count = values->tracker.values.count;
    return LTTNG_PROCESS_ATTR_VALUES_STATUS_OK;
}

enum lttng_process_attr_value_type
lttng_process_attr_values_get_type_at_index(const struct lttng_process_attr_values *values,
                                            unsigned int index)
{
    if (!values || index >= values->tracker.values.count)
        return LTTNG_PROCESS_ATTR_VALUE_TYPE_INVALID;

    const bool is_named = values->tracker.values.items[index].name;
    if (values->id <= TRACKED_VPID)
        return LTTNG_PROCESS_ATTR_VALUE_TYPE_PID;
    if (values->id <= TRACKED_VUID)
        return is_named ? LTTNG_PROCESS_ATTR_VALUE_TYPE_USER_NAME
                        : LTTNG_PROCESS_ATTR_VALUE_TYPE_UID;
    return is_named ? LTTNG_PROCESS_ATTR_VALUE_TYPE_GROUP_NAME : LTTNG_PROCESS_ATTR_VALUE_TYPE_GID;
}

static struct error *open_pid_tracker(const struct lttng_handle *handle,
                                      struct lttng_process_attr_tracker_handle **tracker)
{
    enum domain domain;

    TRY(open_handle(handle, &domain));
    return open_tracker(handle->session_name, handle->domain.type, domain_pid_tracker(domain),
                        tracker);
}

static struct error *change_pid(const struct lttng_handle *handle, int pid, bool removes)
{
    AUTO_TRACKER struct lttng_process_attr_tracker_handle *tracker = NULL;
    const struct tracked_value value = {.id = pid};

    if (pid < -1)
        return BAD_ARGUMENT;
    TRY(open_pid_tracker(handle, &tracker));
    return edit(tracker->session, change_in,
                &(struct tracker_edit){tracker, .value = pid == -1 ? NULL : &value, removes});
}

int lttng_track_pid(struct lttng_handle *handle, int pid)
{
    return status_of(change_pid(handle, pid, false));
}

int lttng_untrack_pid(struct lttng_handle *handle, int pid)
{
    return status_of(change_pid(handle, pid, true));
}

static struct error *list_pids(const struct lttng_handle *handle, int *enabled, int32_t **pids,
                               size_t *count)
{
    AUTO_TRACKER struct lttng_process_attr_tracker_handle *tracker = NULL;

    if (!enabled || !pids || !count)
        return BAD_ARGUMENT;
    TRY(open_pid_tracker(handle, &tracker));

    const struct tracker_config *present = &tracker->values.tracker;
    *enabled = present->restricted;
    *count = present->values.count;
    *pids = *count ? allocate(*count, sizeof **pids) : NULL;
    for (size_t index = 0; index < *count; index++)
        (*pids)[index] = (int32_t)present->values.items[index].id;
    return NULL;
}

int lttng_list_tracker_pids(struct lttng_handle *handle, int *enabled, int32_t **pids,
                            size_t *count)
{
    return status_of(list_pids(handle, enabled, pids, count));
}
