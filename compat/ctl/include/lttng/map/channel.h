/* Map channels. A key's index counts only among what came from the same handle on a channel. */
#ifndef LTTNG_MAP_CHANNEL_H
#define LTTNG_MAP_CHANNEL_H

#include <lttng/lttng-error.h>
#include <lttng/map/group.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_map_channel;
struct lttng_map_channel_descriptor;
struct lttng_map_channel_set;

enum lttng_map_channel_type {
    LTTNG_MAP_CHANNEL_TYPE_KERNEL = 0,
    LTTNG_MAP_CHANNEL_TYPE_USER = 1
};

enum lttng_map_channel_buffer_ownership {
    LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_UID = 0,
    LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_PID = 1
};

enum lttng_map_channel_update_policy {
    LTTNG_MAP_CHANNEL_UPDATE_POLICY_PER_EVENT = 0,
    LTTNG_MAP_CHANNEL_UPDATE_POLICY_PER_RULE_MATCH = 1
};

enum lttng_map_channel_descriptor_status {
    LTTNG_MAP_CHANNEL_DESCRIPTOR_STATUS_OK = 0,
    LTTNG_MAP_CHANNEL_DESCRIPTOR_STATUS_UNSET = 1,
    LTTNG_MAP_CHANNEL_DESCRIPTOR_STATUS_INVALID_PARAMETER = -1
};

enum lttng_map_channel_dead_group_policy {
    LTTNG_MAP_CHANNEL_DEAD_GROUP_POLICY_DROP = 0,
    LTTNG_MAP_CHANNEL_DEAD_GROUP_POLICY_SUM_INTO_SHARED = 1
};

enum lttng_map_channel_set_status {
    LTTNG_MAP_CHANNEL_SET_STATUS_OK = 0,
    LTTNG_MAP_CHANNEL_SET_STATUS_INVALID_PARAMETER = -1
};

enum lttng_map_channel_status {
    LTTNG_MAP_CHANNEL_STATUS_OK = 0,
    LTTNG_MAP_CHANNEL_STATUS_INVALID_PARAMETER = -1,
    LTTNG_MAP_CHANNEL_STATUS_NOT_FOUND = -2,
    LTTNG_MAP_CHANNEL_STATUS_ERROR = -3
};

enum lttng_map_channel_status lttng_map_channel_get_type(const struct lttng_map_channel *self,
                                                         enum lttng_map_channel_type *result);
enum lttng_map_channel_status lttng_map_channel_get_value_type(const struct lttng_map_channel *self,
                                                               enum lttng_map_value_type *result);
enum lttng_map_channel_status
lttng_map_channel_get_max_key_count(const struct lttng_map_channel *self, uint64_t *result);
enum lttng_map_channel_status
lttng_map_channel_get_update_policy(const struct lttng_map_channel *self,
                                    enum lttng_map_channel_update_policy *result);
enum lttng_map_channel_status lttng_map_channel_get_name(const struct lttng_map_channel *self,
                                                         const char **result);
enum lttng_map_channel_set_status
lttng_map_channel_set_get_count(const struct lttng_map_channel_set *self, uint64_t *result);
enum lttng_map_channel_set_status
lttng_map_channel_set_get_at_index(const struct lttng_map_channel_set *set, uint64_t index,
                                   const struct lttng_map_channel **member);
enum lttng_map_channel_status lttng_map_channel_get_keys(const struct lttng_map_channel *channel,
                                                         struct lttng_map_key_set **keys);
enum lttng_map_channel_status lttng_map_channel_get_groups(const struct lttng_map_channel *channel,
                                                           struct lttng_map_group_set **groups);
enum lttng_map_channel_status
lttng_map_channel_get_shared_group(const struct lttng_map_channel *channel,
                                   struct lttng_map_group **group);
void lttng_map_channel_set_destroy(struct lttng_map_channel_set *set);
void lttng_map_channel_destroy(struct lttng_map_channel *channel);

enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_get_type(const struct lttng_map_channel_descriptor *self,
                                      enum lttng_map_channel_type *result);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_get_value_type(const struct lttng_map_channel_descriptor *self,
                                            enum lttng_map_value_type *result);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_get_max_key_count(const struct lttng_map_channel_descriptor *self,
                                               uint64_t *result);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_get_update_policy(const struct lttng_map_channel_descriptor *self,
                                               enum lttng_map_channel_update_policy *result);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_get_name(const struct lttng_map_channel_descriptor *self,
                                      const char **result);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_set_name(struct lttng_map_channel_descriptor *self, const char *value);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_set_max_key_count(struct lttng_map_channel_descriptor *self,
                                               uint64_t value);
enum lttng_map_channel_descriptor_status
lttng_map_channel_descriptor_set_update_policy(struct lttng_map_channel_descriptor *self,
                                               enum lttng_map_channel_update_policy value);
void lttng_map_channel_descriptor_destroy(struct lttng_map_channel_descriptor *descriptor);

struct lttng_map_channel_descriptor *
lttng_map_channel_descriptor_kernel_string_key_scalar_value_create(
    enum lttng_map_value_type value_type);

struct lttng_map_channel_descriptor *
lttng_map_channel_descriptor_user_string_key_scalar_value_create(
    enum lttng_map_value_type value_type, enum lttng_map_channel_buffer_ownership ownership);
enum lttng_map_channel_descriptor_status lttng_map_channel_descriptor_user_get_buffer_ownership(
    const struct lttng_map_channel_descriptor *self,
    enum lttng_map_channel_buffer_ownership *result);
enum lttng_map_channel_descriptor_status lttng_map_channel_descriptor_user_get_dead_group_policy(
    const struct lttng_map_channel_descriptor *self,
    enum lttng_map_channel_dead_group_policy *result);
enum lttng_map_channel_descriptor_status lttng_map_channel_descriptor_user_set_dead_group_policy(
    struct lttng_map_channel_descriptor *self, enum lttng_map_channel_dead_group_policy value);

enum lttng_map_channel_status
lttng_map_channel_user_get_buffer_ownership(const struct lttng_map_channel *self,
                                            enum lttng_map_channel_buffer_ownership *result);
enum lttng_map_channel_status
lttng_map_channel_user_get_dead_group_policy(const struct lttng_map_channel *self,
                                             enum lttng_map_channel_dead_group_policy *result);
enum lttng_map_channel_status
lttng_map_channel_user_get_group_by_uid(const struct lttng_map_channel *channel, uid_t uid,
                                        struct lttng_map_group_set **groups);
enum lttng_map_channel_status
lttng_map_channel_user_get_group_by_pid(const struct lttng_map_channel *channel, pid_t pid,
                                        struct lttng_map_group_set **groups);

enum lttng_error_code
lttng_session_add_map_channel(const char *session_name,
                              const struct lttng_map_channel_descriptor *descriptor);
enum lttng_error_code lttng_session_get_map_channel_by_name(const char *session_name,
                                                            enum lttng_map_channel_type type,
                                                            const char *name,
                                                            struct lttng_map_channel **channel);

enum lttng_error_code lttng_session_list_map_channels(const char *session_name,
                                                      enum lttng_map_channel_type type,
                                                      struct lttng_map_channel_set **channels);

#ifdef __cplusplus
}
#endif

#endif
