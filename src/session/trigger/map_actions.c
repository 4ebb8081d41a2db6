#include "session/trigger/map_actions.h"

#include "base/starts_with.h"
#include "config/refusal.h"
#include "session/map/keeper.h"
#include "shared/context/context.h"

#define INVALID(...) REFUSE(REFUSED_INVALID, __VA_ARGS__)

bool action_runs_in_programs(const struct trigger *trigger, const struct action *action)
{
    return action->kind == ACTION_UPDATE_MAP && trigger->condition.kind == CONDITION_EVENT &&
           action->map_domain == DOMAIN_USER && trigger->condition.domain == DOMAIN_USER;
}

static struct error *check_contexts(const char *template)
{
    AUTO_KEY_TEMPLATE key_template parts = {0};

    TRY(key_template_parse(template, &parts));
    VECTOR_FOR_EACH(part, &parts) {
        struct context_spec spec;

        if (!part->is_placeholder || *part->text != '$')
            continue;
        if (!starts_with(part->text, PLACEHOLDER_CONTEXT))
            return INVALID("A key takes a context as {$ctx.NAME}, not as {%s}", part->text);
        TRY(error_code(context_parse(part->text + strlen(PLACEHOLDER_CONTEXT), &spec),
                       REFUSED_CONTEXT));
        if (!context_cache_bit(&spec))
            return error_remedy(INVALID("A key cannot have {%s}", part->text),
                                "It takes the ids, the namespaces and procname.");
    }
    return NULL;
}

struct error *map_action_check(const struct trigger *trigger, const struct action *action)
{
    const struct condition *condition = &trigger->condition;
    const bool is_on_event = condition->kind == CONDITION_EVENT;
    const bool is_on_kernel = is_on_event && condition->domain == DOMAIN_KERNEL;

    TRY(map_config_check(
        &(struct map_config){action->map, action->map_domain, .most_keys = MAP_DEFAULT_KEYS}));
    TRY(map_update_check(&action->update));
    if (action->period != 1 || action->only_once)
        return INVALID("incr-map-value takes no rate policy");
    if ((action->map_domain == DOMAIN_KERNEL) != is_on_kernel)
        return error_remedy(INVALID("A kernel map counts the kernel's events, and only those"),
                            "Give the action --type=%s.", is_on_kernel ? "kernel" : "user");
    if (action_runs_in_programs(trigger, action))
        return check_contexts(action->update.key);

    AUTO_FREE char *key = key_of_event(action->update.key, is_on_event ? "" : NULL);
    if (action->update.sum || action->update.histogram || !key)
        return error_remedy(INVALID("With this condition a map only counts, and its key is %s",
                                    is_on_event ? "made of the event's name" : "plain text"),
                            "Fields take --condition=event-rule-matches --type=user.");
    return NULL;
}

/* As with its other actions, a trigger's owner may change only what they may ask for. */
static bool may_update(const struct trigger *trigger, const struct session *session)
{
    return !trigger->owner_uid || trigger->owner_uid == geteuid() ||
           trigger->owner_uid == session_config(session)->owner_uid;
}

static const struct map_config *find_map(struct engine *engine, const struct trigger *trigger,
                                         const struct action *action, struct session **session)
{
    *session = engine_find_session(engine, action->session);
    return *session && may_update(trigger, *session)
               ? session_config_find_map(session_config(*session), action->map_domain, action->map)
               : NULL;
}

char *map_action_problem(struct engine *engine, const struct trigger *trigger,
                         const struct action *action)
{
    struct session *session;

    if (action->kind != ACTION_UPDATE_MAP || find_map(engine, trigger, action, &session))
        return NULL;
    return format_string("Nothing is counted until there is a session %s with a map channel %s",
                         action->session, action->map);
}

struct error *map_action_perform(struct engine *engine, const struct trigger *trigger,
                                 const struct action *action, const struct firing *firing)
{
    struct session *session;
    const struct map_config *map = find_map(engine, trigger, action, &session);
    struct session *keeper = map ? keeper_of(session, map) : NULL;

    if (action_runs_in_programs(trigger, action))
        return NULL;
    if (!keeper)
        return error_new("Session %s has no map channel %s", action->session, action->map);

    AUTO_FREE char *key =
        key_of_event(action->update.key, firing->facts.count ? firing->facts.items->text : "");
    if (key && session_is_active(session))
        keeper_count(keeper, key);
    return NULL;
}

static void follow_map(struct session *session, const struct map_config *map,
                       const struct trigger *const *triggers, size_t count)
{
    struct channel_config channel = {0};

    for (const struct trigger *const *trigger = triggers; trigger < triggers + count; trigger++) {
        VECTOR_FOR_EACH(action, &(*trigger)->actions) {
            struct session *target;

            if (!action_runs_in_programs(*trigger, action) ||
                find_map(session->engine, *trigger, action, &target) != map)
                continue;

            struct rule_config *rule = VECTOR_ADD(&channel.rules);
            *rule = (*trigger)->condition.rule;
            rule->enabled = true;
            rule->update = action->update;
        }
    }
    session_note(session, error_prefix(keeper_set_rules(session, map, &channel),
                                       "Map channel %s counts nothing", map->name));
    VECTOR_FREE(&channel.rules);
}

void maps_follow_triggers(struct engine *engine, const struct trigger *const *triggers,
                          size_t count)
{
    keepers_remove_orphans(engine);
    for (size_t index = 0; index < engine_session_count(engine); index++) {
        struct session *session = engine->sessions.items[index];

        VECTOR_FOR_EACH(map, &session_config(session)->maps)
            follow_map(session, map, triggers, count);
    }
}
