/* Notification channels: the one kind of object that keeps a connection to the daemon. */
#include "ctl/trigger/objects.h"

#include <poll.h>
#include <pthread.h>

struct lttng_endpoint {
    char unused;
};

struct lttng_notification {
    struct lttng_trigger *trigger;
    struct lttng_evaluation *evaluation;
};

struct lttng_notification_channel {
    pthread_mutex_t lock;
    struct client *client;
    /*
     * Those that came before the answer to a subscription, from `next` on. NULL stands for some
     * that were dropped. The daemon's limit on a backlog bounds what one answer can add.
     */
    VECTOR(struct lttng_notification *) early;
    size_t next;
};

#define STATUS(name) LTTNG_NOTIFICATION_CHANNEL_STATUS_##name

enum {
    MOST_EARLY_NOTIFICATIONS = 16384,
};

static struct lttng_endpoint for_commands, for_notifications;
struct lttng_endpoint *lttng_session_daemon_command_endpoint = &for_commands;
struct lttng_endpoint *lttng_session_daemon_notification_endpoint = &for_notifications;

const struct lttng_trigger *lttng_notification_get_trigger(struct lttng_notification *notification)
{
    return notification ? notification->trigger : NULL;
}

const struct lttng_condition *
lttng_notification_get_condition(struct lttng_notification *notification)
{
    return notification ? notification->trigger->condition : NULL;
}

const struct lttng_evaluation *
lttng_notification_get_evaluation(struct lttng_notification *notification)
{
    return notification ? notification->evaluation : NULL;
}

void lttng_notification_destroy(struct lttng_notification *notification)
{
    if (!notification)
        return;
    lttng_trigger_destroy(notification->trigger);
    lttng_evaluation_destroy(notification->evaluation);
    free(notification);
}

/* NULL if the reply only tells of some that were dropped. */
static struct lttng_notification *notification_of(const struct reply *reply)
{
    struct lttng_trigger *trigger =
        reply->firing && reply->triggers.count ? trigger_wrap(reply->triggers.items) : NULL;
    struct lttng_notification *notification = trigger ? NEW(struct lttng_notification) : NULL;

    if (notification)
        *notification = (struct lttng_notification){
            trigger, evaluation_wrap(lttng_condition_get_type(trigger->condition), reply->firing)};
    return notification;
}

static void keep(struct lttng_notification_channel *channel, const struct reply *reply)
{
    const size_t waiting = channel->early.count - channel->next;

    if (waiting < MOST_EARLY_NOTIFICATIONS)
        *VECTOR_ADD(&channel->early) = notification_of(reply);
    else if (channel->early.items[channel->early.count - 1])
        *VECTOR_ADD(&channel->early) = NULL;
}

static enum lttng_notification_channel_status channel_status(struct error *error)
{
    const int refusal = error ? error->code : 0;

    if (!status_of(error))
        return STATUS(OK);
    return refusal == REFUSED_NO_DAEMON        ? STATUS(CLOSED)
           : refusal == REFUSED_SUBSCRIBED     ? STATUS(ALREADY_SUBSCRIBED)
           : refusal == REFUSED_NOT_SUBSCRIBED ? STATUS(UNKNOWN_CONDITION)
           : refusal == REFUSED_INVALID        ? STATUS(INVALID)
                                               : STATUS(ERROR);
}

static struct error *converse(struct lttng_notification_channel *channel,
                              const struct request *request)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(client_request(channel->client, request, &reply));
    while (reply.firing || reply.missed) {
        keep(channel, &reply);
        reply_clear(&reply);
        TRY(client_finish(channel->client, &reply));
    }
    return NULL;
}

void lttng_notification_channel_destroy(struct lttng_notification_channel *channel)
{
    if (!channel)
        return;
    while (channel->next < channel->early.count)
        lttng_notification_destroy(channel->early.items[channel->next++]);
    VECTOR_FREE(&channel->early);
    client_close(channel->client);
    pthread_mutex_destroy(&channel->lock);
    free(channel);
}
DEFINE_CLEANUP(struct lttng_notification_channel *, lttng_notification_channel_destroy)

struct lttng_notification_channel *
lttng_notification_channel_create(struct lttng_endpoint *endpoint)
{
    AUTO(lttng_notification_channel_destroy)
    struct lttng_notification_channel *channel = NEW(struct lttng_notification_channel);

    pthread_mutex_init(&channel->lock, NULL);

    struct error *error =
        endpoint == &for_notifications ? client_connect(NULL, &channel->client) : BAD_ARGUMENT;
    error = error ?: converse(channel, &(struct request){.kind = REQUEST_UNSUBSCRIBE});
    return status_of(error) ? NULL : TAKE(channel);
}

static bool is_about(const struct lttng_notification *notification, const char *key)
{
    AUTO_TRIGGER struct trigger holder = {0};

    if (!notification ||
        status_of(condition_model(notification->trigger->condition, &holder.condition)))
        return false;

    AUTO_FREE char *its_key = condition_key(&holder.condition);

    return strcmp(key, its_key) == 0;
}

/*
 * A subscription tells of a threshold that stands crossed. That supersedes what an earlier one to
 * the same condition left unread, which would look like a second crossing.
 */
static void drop_superseded(struct lttng_notification_channel *channel, size_t first_new,
                            const struct condition *condition)
{
    AUTO_FREE char *key = condition_key(condition);
    size_t told_again = 0;

    for (size_t index = channel->early.count; index-- > channel->next;) {
        if (!is_about(channel->early.items[index], key))
            continue;
        if (index >= first_new) {
            told_again++;
        } else if (told_again) {
            told_again--;
            lttng_notification_destroy(channel->early.items[index]);
            VECTOR_REMOVE(&channel->early, index);
        }
    }
}

static enum lttng_notification_channel_status change(struct lttng_notification_channel *channel,
                                                     enum request_kind kind,
                                                     const struct lttng_condition *condition)
{
    AUTO_TRIGGER struct trigger holder = {0};
    struct error *error = channel ? condition_model(condition, &holder.condition) : BAD_ARGUMENT;

    if (channel && !error) {
        pthread_mutex_lock(&channel->lock);

        const size_t first_new = channel->early.count;
        error = converse(channel, &(struct request){kind, .trigger = &holder});
        if (!error && kind == REQUEST_SUBSCRIBE && condition_is_sampled(&holder.condition))
            drop_superseded(channel, first_new, &holder.condition);
        pthread_mutex_unlock(&channel->lock);
    }
    return channel_status(error);
}

enum lttng_notification_channel_status
lttng_notification_channel_subscribe(struct lttng_notification_channel *channel,
                                     const struct lttng_condition *condition)
{
    return change(channel, REQUEST_SUBSCRIBE, condition);
}

enum lttng_notification_channel_status
lttng_notification_channel_unsubscribe(struct lttng_notification_channel *channel,
                                       const struct lttng_condition *condition)
{
    return change(channel, REQUEST_UNSUBSCRIBE, condition);
}

/* With the lock. Takes in the next message, if none is kept and one comes in that time. */
static enum lttng_notification_channel_status fill(struct lttng_notification_channel *channel,
                                                   int timeout_ms)
{
    AUTO_REPLY struct reply reply = {0};

    if (channel->next < channel->early.count)
        return STATUS(OK);
    channel->next = channel->early.count = 0;

    const int ready =
        poll(&(struct pollfd){client_descriptor(channel->client), POLLIN, 0}, 1, timeout_ms);
    if (ready < 0 && timeout_ms)
        return errno == EINTR ? STATUS(INTERRUPTED) : STATUS(ERROR);
    if (ready <= 0)
        return STATUS(OK);

    struct error *error = client_finish(channel->client, &reply);
    if (!error)
        keep(channel, &reply);
    return channel_status(error);
}

enum lttng_notification_channel_status
lttng_notification_channel_has_pending_notification(struct lttng_notification_channel *channel,
                                                    bool *is_pending)
{
    if (!channel || !is_pending)
        return STATUS(INVALID);
    pthread_mutex_lock(&channel->lock);

    const enum lttng_notification_channel_status status = fill(channel, 0);
    *is_pending = channel->next < channel->early.count;
    pthread_mutex_unlock(&channel->lock);
    return status;
}

enum lttng_notification_channel_status
lttng_notification_channel_get_next_notification(struct lttng_notification_channel *channel,
                                                 struct lttng_notification **notification)
{
    if (!channel || !notification)
        return STATUS(INVALID);
    *notification = NULL;
    pthread_mutex_lock(&channel->lock);

    enum lttng_notification_channel_status status = fill(channel, -1);
    if (status == STATUS(OK)) {
        *notification = channel->early.items[channel->next++];
        status = *notification ? STATUS(OK) : STATUS(NOTIFICATIONS_DROPPED);
    }
    pthread_mutex_unlock(&channel->lock);
    return status;
}
