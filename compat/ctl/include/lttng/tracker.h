/* Which processes, users and groups a session traces. */
#ifndef LTTNG_TRACKER_H
#define LTTNG_TRACKER_H

#include <lttng/handle.h>
#include <lttng/lttng-error.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_process_attr_tracker_handle;
struct lttng_process_attr_values;

enum lttng_process_attr {
    LTTNG_PROCESS_ATTR_PROCESS_ID = 0,
    LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID = 1,
    LTTNG_PROCESS_ATTR_USER_ID = 2,
    LTTNG_PROCESS_ATTR_VIRTUAL_USER_ID = 3,
    LTTNG_PROCESS_ATTR_GROUP_ID = 4,
    LTTNG_PROCESS_ATTR_VIRTUAL_GROUP_ID = 5
};

enum lttng_tracking_policy {
    LTTNG_TRACKING_POLICY_INCLUDE_ALL = 0,
    LTTNG_TRACKING_POLICY_EXCLUDE_ALL = 1,
    LTTNG_TRACKING_POLICY_INCLUDE_SET = 2
};

enum lttng_process_attr_value_type {
    LTTNG_PROCESS_ATTR_VALUE_TYPE_INVALID = -1,
    LTTNG_PROCESS_ATTR_VALUE_TYPE_PID = 0,
    LTTNG_PROCESS_ATTR_VALUE_TYPE_UID = 1,
    LTTNG_PROCESS_ATTR_VALUE_TYPE_USER_NAME = 2,
    LTTNG_PROCESS_ATTR_VALUE_TYPE_GID = 3,
    LTTNG_PROCESS_ATTR_VALUE_TYPE_GROUP_NAME = 4
};

enum lttng_process_attr_tracker_handle_status {
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_GROUP_NOT_FOUND = -7,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_USER_NOT_FOUND = -6,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_INVALID_TRACKING_POLICY = -5,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_SESSION_DOES_NOT_EXIST = -4,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_ERROR = -3,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_COMMUNICATION_ERROR = -2,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_INVALID = -1,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_OK = 0,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_EXISTS = 1,
    LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_MISSING = 2
};

enum lttng_process_attr_values_status {
    LTTNG_PROCESS_ATTR_VALUES_STATUS_INVALID_TYPE = -2,
    LTTNG_PROCESS_ATTR_VALUES_STATUS_INVALID = -1,
    LTTNG_PROCESS_ATTR_VALUES_STATUS_OK = 0
};

/* User space has only the virtual attributes. */
enum lttng_error_code
lttng_session_get_tracker_handle(const char *session_name, enum lttng_domain_type domain,
                                 enum lttng_process_attr attribute,
                                 struct lttng_process_attr_tracker_handle **tracker);
void lttng_process_attr_tracker_handle_destroy(struct lttng_process_attr_tracker_handle *tracker);

/* To include an empty set is to exclude all, and reads back as that. */
enum lttng_process_attr_tracker_handle_status lttng_process_attr_tracker_handle_get_tracking_policy(
    const struct lttng_process_attr_tracker_handle *tracker, enum lttng_tracking_policy *policy);
enum lttng_process_attr_tracker_handle_status lttng_process_attr_tracker_handle_set_tracking_policy(
    const struct lttng_process_attr_tracker_handle *tracker, enum lttng_tracking_policy policy);

/* These need a tracker of their own attribute that does not include all. */
enum lttng_process_attr_tracker_handle_status lttng_process_attr_process_id_tracker_handle_add_pid(
    const struct lttng_process_attr_tracker_handle *tracker, pid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_process_id_tracker_handle_remove_pid(
    const struct lttng_process_attr_tracker_handle *tracker, pid_t id);

enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_process_id_tracker_handle_add_pid(
    const struct lttng_process_attr_tracker_handle *tracker, pid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_process_id_tracker_handle_remove_pid(
    const struct lttng_process_attr_tracker_handle *tracker, pid_t id);

enum lttng_process_attr_tracker_handle_status lttng_process_attr_user_id_tracker_handle_add_uid(
    const struct lttng_process_attr_tracker_handle *tracker, uid_t id);
enum lttng_process_attr_tracker_handle_status lttng_process_attr_user_id_tracker_handle_remove_uid(
    const struct lttng_process_attr_tracker_handle *tracker, uid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_user_id_tracker_handle_add_user_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_user_id_tracker_handle_remove_user_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);

enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_user_id_tracker_handle_add_uid(
    const struct lttng_process_attr_tracker_handle *tracker, uid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_user_id_tracker_handle_remove_uid(
    const struct lttng_process_attr_tracker_handle *tracker, uid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_user_id_tracker_handle_add_user_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_user_id_tracker_handle_remove_user_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);

enum lttng_process_attr_tracker_handle_status lttng_process_attr_group_id_tracker_handle_add_gid(
    const struct lttng_process_attr_tracker_handle *tracker, gid_t id);
enum lttng_process_attr_tracker_handle_status lttng_process_attr_group_id_tracker_handle_remove_gid(
    const struct lttng_process_attr_tracker_handle *tracker, gid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_group_id_tracker_handle_add_group_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_group_id_tracker_handle_remove_group_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);

enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_group_id_tracker_handle_add_gid(
    const struct lttng_process_attr_tracker_handle *tracker, gid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_group_id_tracker_handle_remove_gid(
    const struct lttng_process_attr_tracker_handle *tracker, gid_t id);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_group_id_tracker_handle_add_group_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);
enum lttng_process_attr_tracker_handle_status
lttng_process_attr_virtual_group_id_tracker_handle_remove_group_name(
    const struct lttng_process_attr_tracker_handle *tracker, const char *name);

/* The values belong to the tracker, and last until it is asked again. */
enum lttng_process_attr_tracker_handle_status lttng_process_attr_tracker_handle_get_inclusion_set(
    struct lttng_process_attr_tracker_handle *tracker,
    const struct lttng_process_attr_values **values);
enum lttng_process_attr_values_status
lttng_process_attr_values_get_count(const struct lttng_process_attr_values *values,
                                    unsigned int *count);
enum lttng_process_attr_value_type
lttng_process_attr_values_get_type_at_index(const struct lttng_process_attr_values *values,
                                            unsigned int index);
enum lttng_process_attr_values_status
lttng_process_attr_values_get_pid_at_index(const struct lttng_process_attr_values *values,
                                           unsigned int index, pid_t *id);
enum lttng_process_attr_values_status
lttng_process_attr_values_get_uid_at_index(const struct lttng_process_attr_values *values,
                                           unsigned int index, uid_t *id);
enum lttng_process_attr_values_status
lttng_process_attr_values_get_user_name_at_index(const struct lttng_process_attr_values *values,
                                                 unsigned int index, const char **name);
enum lttng_process_attr_values_status
lttng_process_attr_values_get_gid_at_index(const struct lttng_process_attr_values *values,
                                           unsigned int index, gid_t *id);
enum lttng_process_attr_values_status
lttng_process_attr_values_get_group_name_at_index(const struct lttng_process_attr_values *values,
                                                  unsigned int index, const char **name);

/* The older interface, for process ids alone. -1 stands for all of them. */
int lttng_track_pid(struct lttng_handle *handle, int pid);
int lttng_untrack_pid(struct lttng_handle *handle, int pid);
int lttng_list_tracker_pids(struct lttng_handle *handle, int *enabled, int32_t **pids,
                            size_t *count);

#ifdef __cplusplus
}
#endif

#endif
