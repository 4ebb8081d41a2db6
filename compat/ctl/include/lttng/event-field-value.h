/* What a condition captures from an event, and the values that it found. */
#ifndef LTTNG_EVENT_FIELD_VALUE_H
#define LTTNG_EVENT_FIELD_VALUE_H

#include <lttng/constant.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_event_expr;
struct lttng_event_field_value;

enum lttng_event_expr_type {
    LTTNG_EVENT_EXPR_TYPE_EVENT_PAYLOAD_FIELD = 0,
    LTTNG_EVENT_EXPR_TYPE_CHANNEL_CONTEXT_FIELD = 1,
    LTTNG_EVENT_EXPR_TYPE_APP_SPECIFIC_CONTEXT_FIELD = 2,
    LTTNG_EVENT_EXPR_TYPE_ARRAY_FIELD_ELEMENT = 3,
    LTTNG_EVENT_EXPR_TYPE_INVALID = -1
};

enum lttng_event_expr_status {
    LTTNG_EVENT_EXPR_STATUS_OK = 0,
    LTTNG_EVENT_EXPR_STATUS_INVALID = -1
};

enum lttng_event_field_value_type {
    LTTNG_EVENT_FIELD_VALUE_TYPE_UNSIGNED_INT = 0,
    LTTNG_EVENT_FIELD_VALUE_TYPE_SIGNED_INT = 1,
    LTTNG_EVENT_FIELD_VALUE_TYPE_UNSIGNED_ENUM = 2,
    LTTNG_EVENT_FIELD_VALUE_TYPE_SIGNED_ENUM = 3,
    LTTNG_EVENT_FIELD_VALUE_TYPE_REAL = 4,
    LTTNG_EVENT_FIELD_VALUE_TYPE_STRING = 5,
    LTTNG_EVENT_FIELD_VALUE_TYPE_ARRAY = 6,
    LTTNG_EVENT_FIELD_VALUE_TYPE_BLOB = 7,
    LTTNG_EVENT_FIELD_VALUE_TYPE_INVALID = -1,
    LTTNG_EVENT_FIELD_VALUE_TYPE_UNKNOWN = -2
};

enum lttng_event_field_value_status {
    LTTNG_EVENT_FIELD_VALUE_STATUS_OK = 0,
    LTTNG_EVENT_FIELD_VALUE_STATUS_INVALID = -1,
    LTTNG_EVENT_FIELD_VALUE_STATUS_UNAVAILABLE = -2
};

enum lttng_event_expr_type lttng_event_expr_get_type(const struct lttng_event_expr *self);
bool lttng_event_expr_is_equal(const struct lttng_event_expr *one,
                               const struct lttng_event_expr *other);
void lttng_event_expr_destroy(struct lttng_event_expr *expression);

struct lttng_event_expr *lttng_event_expr_app_specific_context_field_create(const char *provider,
                                                                            const char *name);
const char *
lttng_event_expr_app_specific_context_field_get_provider_name(const struct lttng_event_expr *self);
const char *
lttng_event_expr_app_specific_context_field_get_type_name(const struct lttng_event_expr *self);

/* Takes over the expression of the array. */
struct lttng_event_expr *lttng_event_expr_array_field_element_create(struct lttng_event_expr *array,
                                                                     unsigned index);
const struct lttng_event_expr *
lttng_event_expr_array_field_element_get_parent_expr(const struct lttng_event_expr *self);
enum lttng_event_expr_status
lttng_event_expr_array_field_element_get_index(const struct lttng_event_expr *self,
                                               unsigned *result);

struct lttng_event_expr *lttng_event_expr_channel_context_field_create(const char *name);
const char *lttng_event_expr_channel_context_field_get_name(const struct lttng_event_expr *self);

struct lttng_event_expr *lttng_event_expr_event_payload_field_create(const char *name);
const char *lttng_event_expr_event_payload_field_get_name(const struct lttng_event_expr *self);

/* An integer is of a signed type only if it is negative. */
enum lttng_event_field_value_type
lttng_event_field_value_get_type(const struct lttng_event_field_value *self);

enum lttng_event_field_value_status
lttng_event_field_value_array_get_length(const struct lttng_event_field_value *self,
                                         unsigned *result);
enum lttng_event_field_value_status
lttng_event_field_value_array_get_element_at_index(const struct lttng_event_field_value *array,
                                                   unsigned index,
                                                   const struct lttng_event_field_value **element);

enum lttng_event_field_value_status
lttng_event_field_value_blob_get_media_type(const struct lttng_event_field_value *self,
                                            const char **result);
enum lttng_event_field_value_status
lttng_event_field_value_blob_get_length(const struct lttng_event_field_value *self, size_t *result);
enum lttng_event_field_value_status
lttng_event_field_value_blob_get_data(const struct lttng_event_field_value *self,
                                      const uint8_t **result);

enum lttng_event_field_value_status
lttng_event_field_value_real_get_value(const struct lttng_event_field_value *self, double *result);

enum lttng_event_field_value_status
lttng_event_field_value_signed_int_get_value(const struct lttng_event_field_value *self,
                                             int64_t *result);

enum lttng_event_field_value_status
lttng_event_field_value_string_get_value(const struct lttng_event_field_value *self,
                                         const char **result);

enum lttng_event_field_value_status
lttng_event_field_value_unsigned_int_get_value(const struct lttng_event_field_value *self,
                                               uint64_t *result);

#ifdef __cplusplus
}
#endif

#endif
