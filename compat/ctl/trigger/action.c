/* Actions, their lists, their rate policies and the templates of their keys. */
#include "ctl/map/channel.h"
#include "ctl/snapshot.h"
#include "ctl/trigger/objects.h"

struct lttng_rate_policy {
    uint64_t period;
    bool only_once;
};

struct lttng_key_template {
    char *text;
};

struct lttng_action {
    unsigned sharers;
    enum lttng_action_type type;
    char *session, *map;
    struct lttng_rate_policy policy;
    struct lttng_snapshot_output *output;
    bool has_map_type;
    enum lttng_map_channel_type map_type;
    struct lttng_key_template key;
    VECTOR(struct lttng_action *) members; /* of a list */
};

#define POLICY lttng_rate_policy, lttng_rate_policy_status, LTTNG_RATE_POLICY_STATUS_
#define TEMPLATE lttng_key_template, lttng_key_template_status, LTTNG_KEY_TEMPLATE_STATUS_
#define ACTION lttng_action, lttng_action_status, LTTNG_ACTION_STATUS_
#define TYPE(name) LTTNG_ACTION_TYPE_##name
#define IS(name) (self->type == TYPE(name))

static const enum lttng_action_type types[] = {
    [ACTION_NOTIFY] = TYPE(NOTIFY),
    [ACTION_START] = TYPE(START_SESSION),
    [ACTION_STOP] = TYPE(STOP_SESSION),
    [ACTION_ROTATE] = TYPE(ROTATE_SESSION),
    [ACTION_SNAPSHOT] = TYPE(SNAPSHOT_SESSION),
    [ACTION_UPDATE_MAP] = TYPE(INCREMENT_MAP_VALUE),
};

static struct lttng_rate_policy *new_policy(struct lttng_rate_policy policy)
{
    return policy.period ? copy_bytes(&policy, sizeof policy) : NULL;
}

struct lttng_rate_policy *lttng_rate_policy_every_n_create(uint64_t interval)
{
    return new_policy((struct lttng_rate_policy){interval, false});
}

struct lttng_rate_policy *lttng_rate_policy_once_after_n_create(uint64_t threshold)
{
    return new_policy((struct lttng_rate_policy){threshold, true});
}

void lttng_rate_policy_destroy(struct lttng_rate_policy *policy)
{
    free(policy);
}

struct lttng_key_template *lttng_key_template_create_from_string(const char *text)
{
    if (status_of(text ? map_update_check(&(struct map_update){.key = (char *)text})
                       : BAD_ARGUMENT))
        return NULL;

    struct lttng_key_template *key = NEW(struct lttng_key_template);

    key->text = copy_string(text);
    return key;
}

void lttng_key_template_destroy(struct lttng_key_template *key)
{
    if (key)
        free(key->text);
    free(key);
}

static struct lttng_action *new_action(enum lttng_action_type type)
{
    struct lttng_action *action = NEW(struct lttng_action);

    action->type = type;
    action->policy.period = 1;
    return action;
}

struct lttng_action *action_share(struct lttng_action *action)
{
    return SHARE(action);
}

static void free_action(struct lttng_action *action)
{
    free(action->session);
    free(action->map);
    free(action->key.text);
    lttng_snapshot_output_destroy(action->output);
    VECTOR_FREE(&action->members);
    free(action);
}

void lttng_action_destroy(struct lttng_action *action)
{
    if (!IS_LAST_HOLDER(action))
        return;
    VECTOR_FOR_EACH(member, &action->members)
        if (IS_LAST_HOLDER(*member))
            free_action(*member);
    free_action(action);
}

static void set_output(struct lttng_action *action, struct lttng_snapshot_output *output)
{
    if (action->output != output)
        lttng_snapshot_output_destroy(action->output);
    action->output = output;
}

#define MAKER(stem, type)                            \
    struct lttng_action *lttng_##stem##_create(void) \
    {                                                \
        return new_action(TYPE(type));               \
    }
#define WITH_POLICY(stem, type)                                                                 \
    MAKER(stem, type)                                                                           \
    SETTER(ACTION, stem##_set_rate_policy, const struct lttng_rate_policy *, IS(type) && value, \
           self->policy = *value)                                                               \
    GETTER(ACTION, stem##_get_rate_policy, const struct lttng_rate_policy *, IS(type),          \
           &self->policy)
#define ON_SESSION(stem, type) \
    WITH_POLICY(stem, type)    \
    TEXT_ACCESSORS(ACTION, stem, session_name, IS(type), self->session)

/* clang-format off */
READER(lttng_rate_policy, rate_policy_get_type, enum lttng_rate_policy_type, true,
       self->only_once ? LTTNG_RATE_POLICY_TYPE_ONCE_AFTER_N : LTTNG_RATE_POLICY_TYPE_EVERY_N,
       LTTNG_RATE_POLICY_TYPE_UNKNOWN)
GETTER(POLICY, rate_policy_every_n_get_interval, uint64_t, !self->only_once, self->period)
GETTER(POLICY, rate_policy_once_after_n_get_threshold, uint64_t, self->only_once, self->period)
GETTER(TEMPLATE, key_template_to_string, char *, true, copy_string(self->text))

READER(lttng_action, action_get_type, enum lttng_action_type, true, self->type, TYPE(UNKNOWN))
WITH_POLICY(action_notify, NOTIFY)
ON_SESSION(action_start_session, START_SESSION)
ON_SESSION(action_stop_session, STOP_SESSION)
ON_SESSION(action_rotate_session, ROTATE_SESSION)
ON_SESSION(action_snapshot_session, SNAPSHOT_SESSION)
SETTER(ACTION, action_snapshot_session_set_output, struct lttng_snapshot_output *,
       IS(SNAPSHOT_SESSION) && value, set_output(self, value))
OPTIONAL_GETTER(ACTION, action_snapshot_session_get_output, const struct lttng_snapshot_output *,
                IS(SNAPSHOT_SESSION), self->output, self->output)

MAKER(action_increment_map_value, INCREMENT_MAP_VALUE)
TEXT_ACCESSORS(ACTION, action_increment_map_value, target_session_name, IS(INCREMENT_MAP_VALUE),
               self->session)
TEXT_ACCESSORS(ACTION, action_increment_map_value, target_channel_name, IS(INCREMENT_MAP_VALUE),
               self->map)
SETTER(ACTION, action_increment_map_value_set_target_channel_type, enum lttng_map_channel_type,
       IS(INCREMENT_MAP_VALUE) && is_map_type(value),
       (self->map_type = value, self->has_map_type = true))
OPTIONAL_GETTER(ACTION, action_increment_map_value_get_target_channel_type,
                enum lttng_map_channel_type, IS(INCREMENT_MAP_VALUE), self->has_map_type,
                self->map_type)
SETTER(ACTION, action_increment_map_value_set_key_template, const struct lttng_key_template *,
       IS(INCREMENT_MAP_VALUE) && value, replace_string(&self->key.text, value->text))
OPTIONAL_GETTER(ACTION, action_increment_map_value_get_key_template,
                const struct lttng_key_template *, IS(INCREMENT_MAP_VALUE), self->key.text,
                &self->key)

MAKER(action_list, LIST)
SETTER(ACTION, action_list_add_action, struct lttng_action *,
       IS(LIST) && value && value->type != TYPE(LIST), *VECTOR_ADD(&self->members) = SHARE(value))
GETTER(ACTION, action_list_get_count, unsigned, IS(LIST), self->members.count)
/* clang-format on */

const struct lttng_action *lttng_action_list_get_at_index(const struct lttng_action *list,
                                                          unsigned index)
{
    return list && index < list->members.count ? list->members.items[index] : NULL;
}

static struct error *action_model(const struct lttng_action *action, struct action *model)
{
    for (size_t kind = 0; kind < COUNT_OF(types); kind++)
        if (types[kind] == action->type)
            model->kind = kind;
    if (model->kind != ACTION_NOTIFY && !action->session)
        return REFUSE(REFUSED_INVALID, "An action names no session");
    model->session = copy_string(action->session);
    model->period = action->policy.period;
    model->only_once = action->policy.only_once;
    if (model->kind != ACTION_UPDATE_MAP)
        return action->output ? snapshot_output_model(action->output, &model->output) : NULL;
    if (!action->map || !action->has_map_type || !action->key.text)
        return REFUSE(REFUSED_INVALID,
                      "The action lacks its map channel, that one's type or a key");
    model->map = copy_string(action->map);
    model->map_domain = map_domain(action->map_type);
    model->update.key = copy_string(action->key.text);
    return NULL;
}

struct error *actions_model(const struct lttng_action *action, struct trigger *model)
{
    model->has_bare_action = action->type != TYPE(LIST);
    if (model->has_bare_action)
        return action_model(action, VECTOR_ADD(&model->actions));
    VECTOR_FOR_EACH(member, &action->members)
        TRY(action_model(*member, VECTOR_ADD(&model->actions)));
    return NULL;
}

static struct lttng_action *action_wrap(const struct action *model)
{
    struct lttng_action *action = new_action(types[model->kind]);
    const struct snapshot_output *output = &model->output;

    action->session = copy_string(model->session);
    action->policy = (struct lttng_rate_policy){model->period, model->only_once};
    if (output->name || output->destination || output->max_size) {
        action->output = lttng_snapshot_output_create();
        snapshot_output_describe(output, action->output);
    }
    action->map = copy_string(model->map);
    action->has_map_type = true;
    action->map_type = map_type(model->map_domain);
    action->key.text = copy_string(model->update.key);
    return action;
}

struct lttng_action *actions_wrap(const struct trigger *model)
{
    if (model->has_bare_action && model->actions.count == 1)
        return action_wrap(model->actions.items);

    struct lttng_action *list = new_action(TYPE(LIST));

    VECTOR_FOR_EACH(action, &model->actions)
        *VECTOR_ADD(&list->members) = action_wrap(action);
    return list;
}
