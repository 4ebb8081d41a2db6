#include "daemon/triggers.h"

#include "config/refusal.h"

enum {
    /* Below the backlog at which a connection is cut. */
    MOST_FIRINGS_BACKLOG = 2 << 20,
};

static struct error *check_owner(const struct call *call)
{
    const uid_t asker = call->connection->peer.uid;

    if (!call->request->trigger)
        return REFUSE(REFUSED_PROTOCOL, "The request has no trigger");
    if (asker != 0 && asker != call->request->trigger->owner_uid)
        return REFUSE(REFUSED_PERMISSION, "Only root may give another user's id to --owner-uid");
    return NULL;
}

struct error *add_trigger(struct call *call)
{
    struct triggers *triggers = call->service->triggers;

    TRY(check_owner(call));
    TRY(triggers_add(triggers, call->request->trigger));
    *VECTOR_ADD(&call->reply->triggers) = triggers_describe(triggers, triggers_count(triggers) - 1);
    return NULL;
}

struct error *list_triggers(struct call *call)
{
    struct triggers *triggers = call->service->triggers;

    /* What happened before the question belongs in the answer. */
    engine_dispatch(call->service->engine);
    triggers_dispatch(triggers);
    for (size_t index = 0; index < triggers_count(triggers); index++) {
        struct trigger trigger = triggers_describe(triggers, index);

        if (may_see(call->connection, trigger.owner_uid))
            *VECTOR_ADD(&call->reply->triggers) = trigger;
        else
            trigger_clear(&trigger);
    }
    return NULL;
}

struct error *remove_trigger(struct call *call)
{
    struct triggers *triggers = call->service->triggers;
    size_t index;

    TRY(check_owner(call));

    const char *name = call->request->trigger->name ?: "";
    if (!triggers_find(triggers, call->request->trigger->owner_uid, name, &index))
        return error_remedy(
            error_new("Couldn't find trigger with name `%.*s`", CONFIG_MAX_NAME, name),
            "`sillage list-triggers` shows the triggers and their owners.");
    *VECTOR_ADD(&call->reply->triggers) = triggers_describe(triggers, index);
    triggers_remove(triggers, index);
    return NULL;
}

void tell_of_missed_firings(struct connection *connection)
{
    if (!connection->missed || connection->output.size)
        return;
    connection_send(connection, &(struct reply){.missed = connection->missed});
    connection->missed = 0;
}

static struct error *notify(struct service *service, uint32_t owner_uid, struct firing *firing)
{
    bool was_missed = false;

    VECTOR_FOR_EACH(place, &service->connections) {
        struct connection *connection = *place;

        if (!connection->subscribed || connection->dead || !may_see(connection, owner_uid))
            continue;
        tell_of_missed_firings(connection);
        if (connection->output.size > MOST_FIRINGS_BACKLOG) {
            connection->missed++;
            was_missed = true;
        } else {
            connection_send(connection, &(struct reply){.firing = firing});
        }
    }
    return was_missed ? error_new("A watcher was too far behind to be told") : NULL;
}

/* An action is a request of the trigger's owner, and may do what that user may. */
struct error *perform_action(void *owner, const struct trigger *trigger,
                             const struct action *action, struct firing *firing)
{
    static const enum request_kind requests[] = {
        [ACTION_START] = REQUEST_START,
        [ACTION_STOP] = REQUEST_STOP,
        [ACTION_ROTATE] = REQUEST_ROTATE,
        [ACTION_SNAPSHOT] = REQUEST_SNAPSHOT,
    };
    struct connection as_owner = {.peer.uid = trigger->owner_uid};
    const struct request request = {requests[action->kind], action->session,
                                    .output = &action->output};
    AUTO_REPLY struct reply reply = {0};

    if (action->kind == ACTION_NOTIFY)
        return notify(owner, trigger->owner_uid, firing);

    AUTO(error_free)
    struct error *error =
        call_dispatch(&(struct call){owner, &as_owner, &request, .reply = &reply});
    if (reply.path)
        values_add(&firing->facts, action->kind == ACTION_ROTATE ? "chunk" : "snapshot", VALUE_TEXT,
                   TAKE(reply.path));
    if (error && (error->code == REFUSED_ALREADY_STARTED || error->code == REFUSED_ALREADY_STOPPED))
        return NULL;
    return TAKE(error);
}
