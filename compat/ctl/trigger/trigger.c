/* Triggers: making, registering and listing them. */
#include "ctl/trigger/objects.h"

struct lttng_triggers {
    VECTOR(struct lttng_trigger *) all;
};

#define TRIGGER lttng_trigger, lttng_trigger_status, LTTNG_TRIGGER_STATUS_
#define TRIGGERS lttng_triggers, lttng_trigger_status, LTTNG_TRIGGER_STATUS_

struct lttng_trigger *lttng_trigger_create(struct lttng_condition *condition,
                                           struct lttng_action *action)
{
    struct lttng_trigger *trigger = condition && action ? NEW(struct lttng_trigger) : NULL;

    if (trigger) {
        trigger->condition = condition_share(condition);
        trigger->action = action_share(action);
    }
    return trigger;
}

void lttng_trigger_destroy(struct lttng_trigger *trigger)
{
    if (!trigger)
        return;
    lttng_condition_destroy(trigger->condition);
    lttng_action_destroy(trigger->action);
    free(trigger->name);
    free(trigger);
}

/* clang-format off */
OPTIONAL_GETTER(TRIGGER, trigger_get_name, const char *, true, self->name, self->name)
OPTIONAL_GETTER(TRIGGER, trigger_get_owner_uid, uid_t, true, self->has_owner, self->owner)
READER(lttng_trigger, trigger_get_const_condition, const struct lttng_condition *, true,
       self->condition, NULL)
READER(lttng_trigger, trigger_get_const_action, const struct lttng_action *, true, self->action,
       NULL)
GETTER(TRIGGERS, triggers_get_count, unsigned, true, self->all.count)
/* clang-format on */

struct lttng_condition *lttng_trigger_get_condition(struct lttng_trigger *trigger)
{
    return trigger ? trigger->condition : NULL;
}

struct lttng_action *lttng_trigger_get_action(struct lttng_trigger *trigger)
{
    return trigger ? trigger->action : NULL;
}

enum lttng_trigger_status lttng_trigger_set_owner_uid(struct lttng_trigger *trigger, uid_t uid)
{
    if (!trigger)
        return LTTNG_TRIGGER_STATUS_INVALID;
    if (geteuid() != 0 && geteuid() != uid)
        return LTTNG_TRIGGER_STATUS_PERMISSION_DENIED;
    trigger->has_owner = true;
    trigger->owner = uid;
    return LTTNG_TRIGGER_STATUS_OK;
}

struct error *trigger_model(const struct lttng_trigger *trigger, struct trigger *model)
{
    if (!trigger)
        return BAD_ARGUMENT;
    model->name = copy_string(trigger->name);
    model->is_anonymous = !trigger->name;
    model->owner_uid = trigger->has_owner ? trigger->owner : geteuid();

    struct error *error = condition_model(trigger->condition, &model->condition)
                              ?: actions_model(trigger->action, model);

    return error && error->code == REFUSED_INVALID ? error_code(error, -LTTNG_ERR_INVALID_TRIGGER)
                                                   : error;
}

struct lttng_trigger *trigger_wrap(const struct trigger *model)
{
    struct lttng_condition *condition = condition_wrap(&model->condition);
    struct lttng_trigger *trigger = condition ? NEW(struct lttng_trigger) : NULL;

    if (trigger)
        *trigger = (struct lttng_trigger){model->is_anonymous ? NULL : copy_string(model->name),
                                          true, model->owner_uid, condition, actions_wrap(model)};
    return trigger;
}

/* With neither a name nor anonymity, the daemon chooses the name. */
static struct error *enroll(struct lttng_trigger *trigger, const char *name, bool is_anonymous)
{
    AUTO_TRIGGER struct trigger model = {0};
    AUTO_REPLY struct reply reply = {0};

    TRY(trigger_model(trigger, &model));
    if (trigger->name)
        return REFUSE(REFUSED_INVALID, "The trigger has been registered as %s", trigger->name);
    model.name = copy_string(name);
    model.is_anonymous = is_anonymous;
    TRY(ask(&(struct request){REQUEST_ADD_TRIGGER, .trigger = &model}, &reply));
    trigger->has_owner = true;
    trigger->owner = model.owner_uid;
    if (!is_anonymous && reply.triggers.count)
        trigger->name = TAKE(reply.triggers.items->name);
    return NULL;
}

int lttng_register_trigger(struct lttng_trigger *trigger)
{
    return status_of(enroll(trigger, NULL, true));
}

enum lttng_error_code lttng_register_trigger_with_name(struct lttng_trigger *trigger,
                                                       const char *name)
{
    return code_of(name ? enroll(trigger, name, false) : BAD_ARGUMENT);
}

enum lttng_error_code lttng_register_trigger_with_automatic_name(struct lttng_trigger *trigger)
{
    return code_of(enroll(trigger, NULL, false));
}

int lttng_unregister_trigger(const struct lttng_trigger *trigger)
{
    AUTO_TRIGGER struct trigger model = {0};

    return status_of(
        trigger_model(trigger, &model)
            ?: ask(&(struct request){REQUEST_REMOVE_TRIGGER, .trigger = &model}, NULL));
}

enum lttng_error_code lttng_list_triggers(struct lttng_triggers **triggers)
{
    AUTO_REPLY struct reply reply = {0};

    if (!triggers)
        return code_of(BAD_ARGUMENT);

    struct error *error = ask(&(struct request){.kind = REQUEST_LIST_TRIGGERS}, &reply);
    if (error)
        return code_of(error);
    *triggers = NEW(struct lttng_triggers);
    VECTOR_FOR_EACH(model, &reply.triggers) {
        struct lttng_trigger *trigger = trigger_wrap(model);

        if (trigger)
            *VECTOR_ADD(&(*triggers)->all) = trigger;
    }
    return LTTNG_OK;
}

const struct lttng_trigger *lttng_triggers_get_at_index(const struct lttng_triggers *triggers,
                                                        unsigned index)
{
    return triggers && index < triggers->all.count ? triggers->all.items[index] : NULL;
}

void lttng_triggers_destroy(struct lttng_triggers *triggers)
{
    if (!triggers)
        return;
    VECTOR_FOR_EACH(trigger, &triggers->all)
        lttng_trigger_destroy(*trigger);
    VECTOR_FREE(&triggers->all);
    free(triggers);
}
