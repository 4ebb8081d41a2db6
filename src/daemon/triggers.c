#include "daemon/triggers.h"

#include "base/units.h"
#include "config/refusal.h"
#include "daemon/admission.h"
#include "daemon/subscriptions.h"
#include "session/trigger/map_actions.h"

static struct error *check_owner(const struct client_call *call)
{
    const uid_t asker = call->peer.uid;

    if (!call->request.trigger)
        return REFUSE(REFUSED_PROTOCOL, "The request has no trigger");
    if (asker != 0 && asker != call->request.trigger->owner_uid)
        return REFUSE(REFUSED_PERMISSION, "Only root may give another user's id to --owner-uid");
    return NULL;
}

static struct error *admit_condition(const struct client_call *call)
{
    const struct condition *condition = &call->request.trigger->condition;

    if (!condition_is_on_kernel_events(condition))
        return NULL;
    /* The daemon would open the probe's file as root. */
    if (condition->rule.kind == RULE_USERSPACE_PROBE && call->peer.uid &&
        call->peer.uid != geteuid())
        return REFUSE(REFUSED_PERMISSION, "Only root may give --type=kernel:uprobe");
    return admit_kernel(call->service->no_kernel);
}

static struct error *check_room(const struct service *service, const struct condition *condition)
{
    if (condition->kind != CONDITION_EVENT || condition->domain >= SESSION_DOMAIN_COUNT)
        return NULL;

    const uint64_t most = service->most_event_triggers[condition->domain];
    size_t count = 0;

    for (size_t index = 0; most && index < triggers_count(service->triggers); index++) {
        AUTO_TRIGGER struct trigger other = triggers_describe(service->triggers, index);

        count +=
            other.condition.kind == CONDITION_EVENT && other.condition.domain == condition->domain;
    }
    if (!most || count < most)
        return NULL;
    return error_remedy(
        REFUSE(REFUSED_LIMIT, "The daemon allows %zu triggers on such events", count),
        "Remove one, or start it without --event-notifier-error-buffer-size-%s.",
        condition->domain == DOMAIN_KERNEL ? "kernel" : "userspace");
}

struct error *add_trigger(struct client_call *call)
{
    struct triggers *triggers = call->service->triggers;

    TRY(check_owner(call));
    TRY(admit_condition(call));
    TRY(check_room(call->service, &call->request.trigger->condition));
    TRY(triggers_add(triggers, call->request.trigger));
    *VECTOR_ADD(&call->reply.triggers) = triggers_describe(triggers, triggers_count(triggers) - 1);
    return NULL;
}

struct error *catch_up_with_triggers(struct client_call *call)
{
    engine_dispatch(call->service->engine);
    triggers_dispatch(call->service->triggers);
    call->awaited_firing = triggers_latest_firing(call->service->triggers);
    return NULL;
}

void explain_uncounted(const struct client_call *call, struct map_reading *reading)
{
    const struct triggers *triggers = call->service->triggers;

    for (size_t index = 0;
         reading->config.domain == DOMAIN_KERNEL && index < triggers_count(triggers); index++) {
        AUTO_TRIGGER struct trigger trigger = triggers_describe(triggers, index);
        bool feeds_map = false;

        VECTOR_FOR_EACH(action, &trigger.actions)
            feeds_map |= action->kind == ACTION_UPDATE_MAP && action->map_domain == DOMAIN_KERNEL &&
                         strcmp(action->session, call->request.session) == 0 &&
                         strcmp(action->map, reading->config.name) == 0;
        if (feeds_map && trigger.dropped && may_see(&call->peer, trigger.owner_uid))
            *VECTOR_ADD(&reading->problems) =
                format_string("Trigger %s has missed %s events, which came faster than the daemon "
                              "could count them",
                              trigger.name, show_count(trigger.dropped).text);
    }
}

struct error *list_triggers(struct client_call *call)
{
    struct triggers *triggers = call->service->triggers;

    for (size_t index = 0; index < triggers_count(triggers); index++) {
        struct trigger trigger = triggers_describe(triggers, index);

        if (may_see(&call->peer, trigger.owner_uid))
            *VECTOR_ADD(&call->reply.triggers) = trigger;
        else
            trigger_clear(&trigger);
    }
    return NULL;
}

struct error *remove_trigger(struct client_call *call)
{
    struct triggers *triggers = call->service->triggers;
    size_t index;

    TRY(check_owner(call));

    const char *name = call->request.trigger->name ?: "";
    if (!triggers_find(triggers, call->request.trigger, &index))
        return error_remedy(REFUSE(REFUSED_NO_TRIGGER, "Couldn't find trigger with name `%.*s`",
                                   CONFIG_MAX_NAME, name),
                            "`sillage list-triggers` shows the triggers and their owners.");
    *VECTOR_ADD(&call->reply.triggers) = triggers_describe(triggers, index);
    triggers_remove(triggers, index);
    return NULL;
}

/* An action is a request of the trigger's owner, and may do what that user may. */
struct error *perform_action(void *service, const struct trigger *trigger,
                             const struct action *action, struct firing *firing)
{
    static const enum request_kind requests[] = {
        [ACTION_START] = REQUEST_START,
        [ACTION_STOP] = REQUEST_STOP,
        [ACTION_ROTATE] = REQUEST_ROTATE,
        [ACTION_SNAPSHOT] = REQUEST_SNAPSHOT,
    };
    if (action->kind == ACTION_NOTIFY)
        return notify_subscribers(service, trigger, firing);
    if (action->kind == ACTION_UPDATE_MAP)
        return map_action_perform(((struct service *)service)->engine, trigger, action, firing);

    struct snapshot_output *output = copy_bytes(&action->output, sizeof *output);
    output->name = copy_string(output->name);
    output->destination = copy_string(output->destination);

    struct client_call *call = call_new(
        service, (struct ucred){.uid = trigger->owner_uid},
        (struct request){requests[action->kind], copy_string(action->session), .output = output});
    call->firing = firing->serial;
    call->cause = firing->cause;
    firing->awaits_action = true;
    call_start(call);
    return NULL;
}

void conclude_action(const struct client_call *call, const struct reply *reply)
{
    const struct error *error = reply->error;

    if (error && (error->code == REFUSED_ALREADY_STARTED || error->code == REFUSED_ALREADY_STOPPED))
        error = NULL;
    triggers_conclude_action(call->service->triggers, call->firing,
                             call->request.kind == REQUEST_ROTATE ? "chunk" : "snapshot",
                             reply->path, error);
}
