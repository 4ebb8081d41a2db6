/* When a trigger fires. A condition holds on to its rule, which the caller may then destroy. */
#ifndef LTTNG_CONDITION_CONDITION_H
#define LTTNG_CONDITION_CONDITION_H

#include <lttng/domain.h>
#include <lttng/event-field-value.h>
#include <lttng/event-rule/event-rule.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_condition;

enum lttng_condition_type {
    LTTNG_CONDITION_TYPE_SESSION_CONSUMED_SIZE = 100,
    LTTNG_CONDITION_TYPE_BUFFER_USAGE_HIGH = 101,
    LTTNG_CONDITION_TYPE_BUFFER_USAGE_LOW = 102,
    LTTNG_CONDITION_TYPE_SESSION_ROTATION_ONGOING = 103,
    LTTNG_CONDITION_TYPE_SESSION_ROTATION_COMPLETED = 104,
    LTTNG_CONDITION_TYPE_EVENT_RULE_MATCHES = 105,
    LTTNG_CONDITION_TYPE_UNKNOWN = -1
};

enum lttng_condition_status {
    LTTNG_CONDITION_STATUS_OK = 0,
    LTTNG_CONDITION_STATUS_ERROR = -1,
    LTTNG_CONDITION_STATUS_UNKNOWN = -2,
    LTTNG_CONDITION_STATUS_INVALID = -3,
    LTTNG_CONDITION_STATUS_UNSET = -4,
    LTTNG_CONDITION_STATUS_UNSUPPORTED = -5
};

enum lttng_condition_type lttng_condition_get_type(const struct lttng_condition *self);
void lttng_condition_destroy(struct lttng_condition *condition);

enum lttng_condition_status
lttng_condition_buffer_usage_get_session_name(const struct lttng_condition *self,
                                              const char **result);
enum lttng_condition_status
lttng_condition_buffer_usage_set_session_name(struct lttng_condition *self, const char *value);
enum lttng_condition_status
lttng_condition_buffer_usage_get_channel_name(const struct lttng_condition *self,
                                              const char **result);
enum lttng_condition_status
lttng_condition_buffer_usage_set_channel_name(struct lttng_condition *self, const char *value);
enum lttng_condition_status lttng_condition_buffer_usage_set_threshold(struct lttng_condition *self,
                                                                       uint64_t value);
enum lttng_condition_status
lttng_condition_buffer_usage_get_threshold(const struct lttng_condition *self, uint64_t *result);
/* From 0 to 1, and kept to nine decimals. A ratio and a number of bytes replace each other. */
enum lttng_condition_status
lttng_condition_buffer_usage_set_threshold_ratio(struct lttng_condition *self, double value);
enum lttng_condition_status
lttng_condition_buffer_usage_get_threshold_ratio(const struct lttng_condition *self,
                                                 double *result);
enum lttng_condition_status
lttng_condition_buffer_usage_set_domain_type(struct lttng_condition *self,
                                             enum lttng_domain_type value);
enum lttng_condition_status
lttng_condition_buffer_usage_get_domain_type(const struct lttng_condition *self,
                                             enum lttng_domain_type *result);

struct lttng_condition *lttng_condition_buffer_usage_high_create(void);

struct lttng_condition *lttng_condition_buffer_usage_low_create(void);

struct lttng_condition *lttng_condition_event_rule_matches_create(struct lttng_event_rule *rule);
enum lttng_condition_status
lttng_condition_event_rule_matches_get_rule(const struct lttng_condition *self,
                                            const struct lttng_event_rule **result);
enum lttng_condition_status
lttng_condition_event_rule_matches_get_capture_descriptor_count(const struct lttng_condition *self,
                                                                unsigned *result);
/* Takes over the expression, if it succeeds. */
enum lttng_condition_status
lttng_condition_event_rule_matches_append_capture_descriptor(struct lttng_condition *condition,
                                                             struct lttng_event_expr *expression);
const struct lttng_event_expr *lttng_condition_event_rule_matches_get_capture_descriptor_at_index(
    const struct lttng_condition *condition, unsigned index);

struct lttng_condition *lttng_condition_session_consumed_size_create(void);
enum lttng_condition_status
lttng_condition_session_consumed_size_get_session_name(const struct lttng_condition *self,
                                                       const char **result);
enum lttng_condition_status
lttng_condition_session_consumed_size_set_session_name(struct lttng_condition *self,
                                                       const char *value);
enum lttng_condition_status
lttng_condition_session_consumed_size_set_threshold(struct lttng_condition *self, uint64_t value);
enum lttng_condition_status
lttng_condition_session_consumed_size_get_threshold(const struct lttng_condition *self,
                                                    uint64_t *result);

enum lttng_condition_status
lttng_condition_session_rotation_get_session_name(const struct lttng_condition *self,
                                                  const char **result);
enum lttng_condition_status
lttng_condition_session_rotation_set_session_name(struct lttng_condition *self, const char *value);

struct lttng_condition *lttng_condition_session_rotation_completed_create(void);

struct lttng_condition *lttng_condition_session_rotation_ongoing_create(void);

#ifdef __cplusplus
}
#endif

#endif
