/* The counters of a map channel. A set is as of the call that made it, and owns its members. */
#ifndef LTTNG_MAP_GROUP_H
#define LTTNG_MAP_GROUP_H

#include <lttng/constant.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_map_group;
struct lttng_map_group_set;
struct lttng_map_key;
struct lttng_map_key_set;
struct lttng_map_values;
struct lttng_map_values_set;

enum lttng_map_value_type {
    LTTNG_MAP_VALUE_TYPE_SIGNED_INT_32,
    LTTNG_MAP_VALUE_TYPE_SIGNED_INT_64,
    LTTNG_MAP_VALUE_TYPE_SIGNED_INT_MAX
};

enum lttng_map_group_type {
    LTTNG_MAP_GROUP_TYPE_KERNEL_GLOBAL = 0,
    LTTNG_MAP_GROUP_TYPE_USER_PER_USER = 1,
    LTTNG_MAP_GROUP_TYPE_USER_PER_PROCESS = 2,
    LTTNG_MAP_GROUP_TYPE_SHARED = 3
};

enum lttng_map_values_status {
    LTTNG_MAP_VALUES_STATUS_OK = 0,
    LTTNG_MAP_VALUES_STATUS_INVALID_PARAMETER = -1
};

enum lttng_map_values_set_status {
    LTTNG_MAP_VALUES_SET_STATUS_OK = 0,
    LTTNG_MAP_VALUES_SET_STATUS_INVALID_PARAMETER = -1
};

enum lttng_map_group_status {
    LTTNG_MAP_GROUP_STATUS_OK = 0,
    LTTNG_MAP_GROUP_STATUS_INVALID_PARAMETER = -1,
    LTTNG_MAP_GROUP_STATUS_ERROR = -2
};

enum lttng_map_group_set_status {
    LTTNG_MAP_GROUP_SET_STATUS_OK = 0,
    LTTNG_MAP_GROUP_SET_STATUS_INVALID_PARAMETER = -1
};

enum lttng_map_key_type {
    LTTNG_MAP_KEY_TYPE_STRING
};

enum lttng_map_key_status {
    LTTNG_MAP_KEY_STATUS_OK = 0,
    LTTNG_MAP_KEY_STATUS_INVALID_PARAMETER = -1
};

enum lttng_map_key_set_status {
    LTTNG_MAP_KEY_SET_STATUS_OK = 0,
    LTTNG_MAP_KEY_SET_STATUS_INVALID_PARAMETER = -1,
    LTTNG_MAP_KEY_SET_STATUS_NOT_FOUND = -2
};

enum lttng_map_group_set_status
lttng_map_group_set_get_count(const struct lttng_map_group_set *self, uint64_t *result);
enum lttng_map_group_set_status
lttng_map_group_set_get_at_index(const struct lttng_map_group_set *set, uint64_t index,
                                 const struct lttng_map_group **member);
enum lttng_map_group_status lttng_map_group_get_type(const struct lttng_map_group *self,
                                                     enum lttng_map_group_type *result);
enum lttng_map_group_status
lttng_map_group_get_effective_value_type(const struct lttng_map_group *self,
                                         enum lttng_map_value_type *result);
enum lttng_map_group_status lttng_map_group_get_values(const struct lttng_map_group *group,
                                                       struct lttng_map_values_set **set);
void lttng_map_group_destroy(struct lttng_map_group *group);
void lttng_map_group_set_destroy(struct lttng_map_group_set *set);

enum lttng_map_group_status lttng_map_group_user_get_owner_id(const struct lttng_map_group *self,
                                                              uint64_t *result);
enum lttng_map_group_status lttng_map_group_user_get_owner_name(const struct lttng_map_group *self,
                                                                const char **result);

enum lttng_map_key_set_status lttng_map_key_set_get_count(const struct lttng_map_key_set *self,
                                                          uint64_t *result);
enum lttng_map_key_set_status lttng_map_key_set_get_at_index(const struct lttng_map_key_set *set,
                                                             uint64_t index,
                                                             const struct lttng_map_key **member);
enum lttng_map_key_set_status lttng_map_key_set_get_type(const struct lttng_map_key_set *self,
                                                         enum lttng_map_key_type *result);
enum lttng_map_key_status lttng_map_key_get_type(const struct lttng_map_key *self,
                                                 enum lttng_map_key_type *result);
enum lttng_map_key_status lttng_map_key_get_index(const struct lttng_map_key *self,
                                                  uint64_t *result);
enum lttng_map_key_set_status
lttng_map_key_set_string_get_key_by_string(const struct lttng_map_key_set *set, const char *text,
                                           const struct lttng_map_key **key);
void lttng_map_key_set_destroy(struct lttng_map_key_set *set);

enum lttng_map_key_status lttng_map_key_string_get_string(const struct lttng_map_key *self,
                                                          const char **result);

enum lttng_map_values_set_status
lttng_map_values_set_get_count(const struct lttng_map_values_set *self, uint64_t *result);
enum lttng_map_values_set_status
lttng_map_values_set_get_at_index(const struct lttng_map_values_set *set, uint64_t index,
                                  const struct lttng_map_values **member);
enum lttng_map_values_status lttng_map_values_get_partition_id(const struct lttng_map_values *self,
                                                               unsigned *result);
void lttng_map_values_set_destroy(struct lttng_map_values_set *set);

enum lttng_map_values_status
lttng_map_values_signed_int_get_value_at_index(const struct lttng_map_values *values,
                                               uint64_t index, int64_t *value);
enum lttng_map_values_status
lttng_map_values_signed_int_has_overflow_at_index(const struct lttng_map_values *values,
                                                  uint64_t index, bool *has_overflowed);

#ifdef __cplusplus
}
#endif

#endif
