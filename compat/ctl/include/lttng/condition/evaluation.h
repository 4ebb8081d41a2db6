/* The facts of one firing. What a getter points to belongs to the evaluation. */
#ifndef LTTNG_CONDITION_EVALUATION_H
#define LTTNG_CONDITION_EVALUATION_H

#include <lttng/condition/condition.h>
#include <lttng/location.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_evaluation;

enum lttng_evaluation_status {
    LTTNG_EVALUATION_STATUS_OK = 0,
    LTTNG_EVALUATION_STATUS_ERROR = -1,
    LTTNG_EVALUATION_STATUS_INVALID = -2,
    LTTNG_EVALUATION_STATUS_UNKNOWN = -3,
    LTTNG_EVALUATION_STATUS_UNSET = -4
};

enum lttng_evaluation_event_rule_matches_status {
    LTTNG_EVALUATION_EVENT_RULE_MATCHES_STATUS_OK = 0,
    LTTNG_EVALUATION_EVENT_RULE_MATCHES_STATUS_NONE = 1,
    LTTNG_EVALUATION_EVENT_RULE_MATCHES_STATUS_INVALID = -1
};

enum lttng_condition_type lttng_evaluation_get_type(const struct lttng_evaluation *self);
void lttng_evaluation_destroy(struct lttng_evaluation *evaluation);

enum lttng_evaluation_status
lttng_evaluation_buffer_usage_get_usage(const struct lttng_evaluation *self, uint64_t *result);
enum lttng_evaluation_status
lttng_evaluation_buffer_usage_get_usage_ratio(const struct lttng_evaluation *self, double *result);

/* An array, in the order of the capture descriptors. */
enum lttng_evaluation_event_rule_matches_status
lttng_evaluation_event_rule_matches_get_captured_values(
    const struct lttng_evaluation *self, const struct lttng_event_field_value **result);

enum lttng_evaluation_status
lttng_evaluation_session_consumed_size_get_consumed_size(const struct lttng_evaluation *self,
                                                         uint64_t *result);

enum lttng_evaluation_status
lttng_evaluation_session_rotation_get_id(const struct lttng_evaluation *self, uint64_t *result);

/* Gives NULL if the rotation failed. */
enum lttng_evaluation_status lttng_evaluation_session_rotation_completed_get_location(
    const struct lttng_evaluation *self, const struct lttng_trace_archive_location **result);

#ifdef __cplusplus
}
#endif

#endif
