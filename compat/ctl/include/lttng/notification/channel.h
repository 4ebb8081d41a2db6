/* How a program hears of the triggers whose action is to notify. */
#ifndef LTTNG_NOTIFICATION_CHANNEL_H
#define LTTNG_NOTIFICATION_CHANNEL_H

#include <lttng/condition/evaluation.h>
#include <lttng/trigger/trigger.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_notification;
struct lttng_notification_channel;

struct lttng_endpoint;

extern struct lttng_endpoint *lttng_session_daemon_notification_endpoint;
extern struct lttng_endpoint *lttng_session_daemon_command_endpoint;

enum lttng_notification_channel_status {
    LTTNG_NOTIFICATION_CHANNEL_STATUS_OK = 0,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_NOTIFICATIONS_DROPPED = 1,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_INTERRUPTED = 2,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_ERROR = -1,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_CLOSED = -2,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_ALREADY_SUBSCRIBED = -3,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_UNKNOWN_CONDITION = -4,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_INVALID = -5,
    LTTNG_NOTIFICATION_CHANNEL_STATUS_UNSUPPORTED_VERSION = -6
};

const struct lttng_trigger *lttng_notification_get_trigger(struct lttng_notification *notification);
const struct lttng_condition *
lttng_notification_get_condition(struct lttng_notification *notification);
const struct lttng_evaluation *
lttng_notification_get_evaluation(struct lttng_notification *notification);
void lttng_notification_destroy(struct lttng_notification *notification);

struct lttng_notification_channel *
lttng_notification_channel_create(struct lttng_endpoint *endpoint);
enum lttng_notification_channel_status
lttng_notification_channel_has_pending_notification(struct lttng_notification_channel *channel,
                                                    bool *is_pending);
/* Waits until there is one, or a signal is handled. The caller destroys it. */
enum lttng_notification_channel_status
lttng_notification_channel_get_next_notification(struct lttng_notification_channel *channel,
                                                 struct lttng_notification **notification);
void lttng_notification_channel_destroy(struct lttng_notification_channel *channel);

/* To the triggers that have an equal condition. A threshold that stands crossed is told at once. */
enum lttng_notification_channel_status
lttng_notification_channel_subscribe(struct lttng_notification_channel *channel,
                                     const struct lttng_condition *condition);

enum lttng_notification_channel_status
lttng_notification_channel_unsubscribe(struct lttng_notification_channel *channel,
                                       const struct lttng_condition *condition);

#ifdef __cplusplus
}
#endif

#endif
