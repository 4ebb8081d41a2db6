#include "daemon/subscriptions.h"

#include "config/refusal.h"
#include "session/trigger/triggers.h"

enum {
    /* Below the backlog at which a connection is cut. */
    MOST_FIRINGS_BACKLOG = 2 << 20,
    MOST_SUBSCRIPTIONS = 4096,
    MOST_SUBSCRIBED_BYTES = 8 << 20,
};

static char **find_subscription(const struct connection *connection, const char *key)
{
    VECTOR_FOR_EACH(known, &connection->conditions)
        if (strcmp(*known, key) == 0)
            return known;
    return NULL;
}

void tell_of_missed_firings(struct connection *connection)
{
    if (!connection->missed || connection->output.size)
        return;
    connection_send(connection, &(struct reply){.missed = connection->missed});
    connection->missed = 0;
}

/* One who named a condition is also told the trigger, which may be gone before they could ask. */
static bool tell(struct connection *connection, const struct trigger *trigger,
                 struct firing *firing)
{
    tell_of_missed_firings(connection);
    if (connection->output.size > MOST_FIRINGS_BACKLOG) {
        connection->missed++;
        return false;
    }
    connection_send(connection, &(struct reply){.firing = firing,
                                                .triggers = {(struct trigger *)trigger,
                                                             .count = !connection->hears_all}});
    return true;
}

struct error *notify_subscribers(struct service *service, const struct trigger *trigger,
                                 struct firing *firing)
{
    AUTO_FREE char *key = NULL;
    bool all_are_told = true;

    VECTOR_FOR_EACH(place, &service->connections) {
        struct connection *connection = *place;

        if (connection->dead || !may_see(&connection->peer, trigger->owner_uid))
            continue;
        if (connection->conditions.count)
            key = key ?: condition_key(&trigger->condition);
        if (connection->hears_all || (key && find_subscription(connection, key)))
            all_are_told &= tell(connection, trigger, firing);
    }
    return all_are_told ? NULL : error_new("A watcher was too far behind to be told");
}

static bool notifies(const struct trigger *trigger)
{
    VECTOR_FOR_EACH(action, &trigger->actions)
        if (action->kind == ACTION_NOTIFY)
            return true;
    return false;
}

/* A threshold fires as it is crossed, so one who comes later is told that it stands crossed. */
static void tell_what_holds(const struct client_call *call, const char *key)
{
    struct triggers *triggers = call->service->triggers;

    for (size_t index = 0; index < triggers_count(triggers); index++) {
        struct firing firing = {0};

        if (!triggers_recall_firing(triggers, index, &firing))
            continue;

        AUTO_TRIGGER struct trigger trigger = triggers_describe(triggers, index);
        AUTO_FREE char *its_key = condition_key(&trigger.condition);

        if (strcmp(key, its_key) == 0 && notifies(&trigger) &&
            may_see(&call->peer, trigger.owner_uid))
            tell(call->connection, &trigger, &firing);
        shape_clear(&firing_shape, &firing);
    }
}

struct error *subscribe(struct client_call *call)
{
    struct connection *connection = call->connection;

    connection->subscribed = true;
    connection->hears_all |= !call->request.trigger;
    if (!call->request.trigger)
        return NULL;

    AUTO_FREE char *key = condition_key(&call->request.trigger->condition);
    size_t bytes = strlen(key);

    if (find_subscription(connection, key))
        return REFUSE(REFUSED_SUBSCRIBED, "The channel is subscribed to that condition already");
    VECTOR_FOR_EACH(known, &connection->conditions)
        bytes += strlen(*known);
    if (connection->conditions.count >= MOST_SUBSCRIPTIONS || bytes > MOST_SUBSCRIBED_BYTES)
        return REFUSE(REFUSED_LIMIT, "The limit is %d subscriptions on a channel, of %d MiB in all",
                      MOST_SUBSCRIPTIONS, MOST_SUBSCRIBED_BYTES >> 20);
    tell_what_holds(call, key);
    *VECTOR_ADD(&connection->conditions) = TAKE(key);
    return NULL;
}

struct error *unsubscribe(struct client_call *call)
{
    struct connection *connection = call->connection;

    connection->subscribed = true;
    if (!call->request.trigger) {
        connection->hears_all = false;
        string_vector_free(&connection->conditions);
        return NULL;
    }

    AUTO_FREE char *key = condition_key(&call->request.trigger->condition);
    char **known = find_subscription(connection, key);

    if (!known)
        return REFUSE(REFUSED_NOT_SUBSCRIBED, "The channel is not subscribed to that condition");
    free(*known);
    VECTOR_REMOVE(&connection->conditions, known - connection->conditions.items);
    return NULL;
}
