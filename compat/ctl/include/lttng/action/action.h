/* What a trigger does. Setters copy their arguments, unless they say otherwise. */
#ifndef LTTNG_ACTION_ACTION_H
#define LTTNG_ACTION_ACTION_H

#include <lttng/map/channel.h>
#include <lttng/snapshot.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_action;
struct lttng_action_path;
struct lttng_key_template;
struct lttng_rate_policy;

enum lttng_action_type {
    LTTNG_ACTION_TYPE_NOTIFY = 0,
    LTTNG_ACTION_TYPE_START_SESSION = 1,
    LTTNG_ACTION_TYPE_STOP_SESSION = 2,
    LTTNG_ACTION_TYPE_ROTATE_SESSION = 3,
    LTTNG_ACTION_TYPE_SNAPSHOT_SESSION = 4,
    LTTNG_ACTION_TYPE_LIST = 5,
    LTTNG_ACTION_TYPE_INCREMENT_MAP_VALUE = 6,
    LTTNG_ACTION_TYPE_UNKNOWN = -1
};

enum lttng_action_status {
    LTTNG_ACTION_STATUS_OK = 0,
    LTTNG_ACTION_STATUS_ERROR = -1,
    LTTNG_ACTION_STATUS_UNKNOWN = -2,
    LTTNG_ACTION_STATUS_INVALID = -3,
    LTTNG_ACTION_STATUS_UNSET = -4
};

enum lttng_key_template_status {
    LTTNG_KEY_TEMPLATE_STATUS_OK = 0,
    LTTNG_KEY_TEMPLATE_STATUS_ERROR = -1,
    LTTNG_KEY_TEMPLATE_STATUS_INVALID = -3
};

enum lttng_action_path_status {
    LTTNG_ACTION_PATH_STATUS_OK = 0,
    LTTNG_ACTION_PATH_STATUS_INVALID = -1
};

enum lttng_rate_policy_status {
    LTTNG_RATE_POLICY_STATUS_OK = 0,
    LTTNG_RATE_POLICY_STATUS_INVALID = -3,
    LTTNG_RATE_POLICY_STATUS_ERROR = -1,
    LTTNG_RATE_POLICY_STATUS_UNKNOWN = -2,
    LTTNG_RATE_POLICY_STATUS_UNSET = -4,
    LTTNG_RATE_POLICY_STATUS_UNSUPPORTED = -5,
    LTTNG_RATE_POLICY_STATUS_PERMISSION_DENIED = -6
};

enum lttng_rate_policy_type {
    LTTNG_RATE_POLICY_TYPE_EVERY_N = 0,
    LTTNG_RATE_POLICY_TYPE_ONCE_AFTER_N = 1,
    LTTNG_RATE_POLICY_TYPE_UNKNOWN = -1
};

enum lttng_action_type lttng_action_get_type(const struct lttng_action *self);
void lttng_action_destroy(struct lttng_action *action);

struct lttng_action *lttng_action_increment_map_value_create(void);
enum lttng_action_status
lttng_action_increment_map_value_get_target_session_name(const struct lttng_action *self,
                                                         const char **result);
enum lttng_action_status
lttng_action_increment_map_value_set_target_session_name(struct lttng_action *self,
                                                         const char *value);
enum lttng_action_status
lttng_action_increment_map_value_get_target_channel_name(const struct lttng_action *self,
                                                         const char **result);
enum lttng_action_status
lttng_action_increment_map_value_set_target_channel_name(struct lttng_action *self,
                                                         const char *value);
enum lttng_action_status
lttng_action_increment_map_value_set_target_channel_type(struct lttng_action *self,
                                                         enum lttng_map_channel_type value);
enum lttng_action_status
lttng_action_increment_map_value_get_target_channel_type(const struct lttng_action *self,
                                                         enum lttng_map_channel_type *result);
enum lttng_action_status
lttng_action_increment_map_value_set_key_template(struct lttng_action *self,
                                                  const struct lttng_key_template *value);
enum lttng_action_status
lttng_action_increment_map_value_get_key_template(const struct lttng_action *self,
                                                  const struct lttng_key_template **result);

struct lttng_action *lttng_action_list_create(void);
/* The list holds on to the action, which cannot itself be a list. */
enum lttng_action_status lttng_action_list_add_action(struct lttng_action *self,
                                                      struct lttng_action *value);
enum lttng_action_status lttng_action_list_get_count(const struct lttng_action *self,
                                                     unsigned *result);
const struct lttng_action *lttng_action_list_get_at_index(const struct lttng_action *list,
                                                          unsigned index);

struct lttng_action *lttng_action_notify_create(void);
enum lttng_action_status lttng_action_notify_set_rate_policy(struct lttng_action *self,
                                                             const struct lttng_rate_policy *value);
enum lttng_action_status
lttng_action_notify_get_rate_policy(const struct lttng_action *self,
                                    const struct lttng_rate_policy **result);

struct lttng_action_path *lttng_action_path_create(const uint64_t *indexes, size_t count);
enum lttng_action_path_status
lttng_action_path_get_index_count(const struct lttng_action_path *self, size_t *result);
enum lttng_action_path_status
lttng_action_path_get_index_at_index(const struct lttng_action_path *path, size_t place,
                                     uint64_t *index);
void lttng_action_path_destroy(struct lttng_action_path *path);

struct lttng_action *lttng_action_rotate_session_create(void);
enum lttng_action_status
lttng_action_rotate_session_set_rate_policy(struct lttng_action *self,
                                            const struct lttng_rate_policy *value);
enum lttng_action_status
lttng_action_rotate_session_get_rate_policy(const struct lttng_action *self,
                                            const struct lttng_rate_policy **result);
enum lttng_action_status
lttng_action_rotate_session_get_session_name(const struct lttng_action *self, const char **result);
enum lttng_action_status lttng_action_rotate_session_set_session_name(struct lttng_action *self,
                                                                      const char *value);

struct lttng_action *lttng_action_snapshot_session_create(void);
enum lttng_action_status
lttng_action_snapshot_session_set_rate_policy(struct lttng_action *self,
                                              const struct lttng_rate_policy *value);
enum lttng_action_status
lttng_action_snapshot_session_get_rate_policy(const struct lttng_action *self,
                                              const struct lttng_rate_policy **result);
enum lttng_action_status
lttng_action_snapshot_session_get_session_name(const struct lttng_action *self,
                                               const char **result);
enum lttng_action_status lttng_action_snapshot_session_set_session_name(struct lttng_action *self,
                                                                        const char *value);
/* Takes over the output. */
enum lttng_action_status
lttng_action_snapshot_session_set_output(struct lttng_action *self,
                                         struct lttng_snapshot_output *value);
enum lttng_action_status
lttng_action_snapshot_session_get_output(const struct lttng_action *self,
                                         const struct lttng_snapshot_output **result);

struct lttng_action *lttng_action_start_session_create(void);
enum lttng_action_status
lttng_action_start_session_set_rate_policy(struct lttng_action *self,
                                           const struct lttng_rate_policy *value);
enum lttng_action_status
lttng_action_start_session_get_rate_policy(const struct lttng_action *self,
                                           const struct lttng_rate_policy **result);
enum lttng_action_status
lttng_action_start_session_get_session_name(const struct lttng_action *self, const char **result);
enum lttng_action_status lttng_action_start_session_set_session_name(struct lttng_action *self,
                                                                     const char *value);

struct lttng_action *lttng_action_stop_session_create(void);
enum lttng_action_status
lttng_action_stop_session_set_rate_policy(struct lttng_action *self,
                                          const struct lttng_rate_policy *value);
enum lttng_action_status
lttng_action_stop_session_get_rate_policy(const struct lttng_action *self,
                                          const struct lttng_rate_policy **result);
enum lttng_action_status lttng_action_stop_session_get_session_name(const struct lttng_action *self,
                                                                    const char **result);
enum lttng_action_status lttng_action_stop_session_set_session_name(struct lttng_action *self,
                                                                    const char *value);

struct lttng_key_template *lttng_key_template_create_from_string(const char *text);
/* The text is for the caller to free(). */
enum lttng_key_template_status lttng_key_template_to_string(const struct lttng_key_template *self,
                                                            char **result);
void lttng_key_template_destroy(struct lttng_key_template *key);

enum lttng_rate_policy_type lttng_rate_policy_get_type(const struct lttng_rate_policy *self);
void lttng_rate_policy_destroy(struct lttng_rate_policy *policy);

struct lttng_rate_policy *lttng_rate_policy_every_n_create(uint64_t interval);
enum lttng_rate_policy_status
lttng_rate_policy_every_n_get_interval(const struct lttng_rate_policy *self, uint64_t *result);

struct lttng_rate_policy *lttng_rate_policy_once_after_n_create(uint64_t threshold);
enum lttng_rate_policy_status
lttng_rate_policy_once_after_n_get_threshold(const struct lttng_rate_policy *self,
                                             uint64_t *result);

#ifdef __cplusplus
}
#endif

#endif
