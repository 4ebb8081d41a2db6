/* A trigger is saved as its queue's note, so the two begin and end in one step. */
#include "session/trigger/armed.h"

#include "config/refusal.h"
#include "session/trigger/map_actions.h"
#include "shared/context/context.h"
#include "shared/filter/filter.h"
#include "sources/source.h"

enum {
    NOTE_VERSION = 1,
    QUEUE_BLOCK_SIZE = 128 << 10,
    QUEUE_BLOCK_COUNT = 8,
};

/* Gives its place. */
static size_t add_context(struct armed *armed, const char *name)
{
    VECTOR_FOR_EACH(known, &armed->contexts) {
        if (strcmp(*known, name) == 0)
            return known - armed->contexts.items;
    }
    *VECTOR_ADD(&armed->contexts) = copy_string(name);
    return armed->contexts.count - 1;
}

static bool has_context(const struct condition *condition, const char *name)
{
    if (condition_is_on_kernel_events(condition))
        return strcmp(name, "prio") == 0 || strcmp(name, "cpu_id") == 0;

    AUTO(error_free) struct error *unknown = context_parse(name, &(struct context_spec){0});

    return !unknown;
}

/* As in LTTng, a context that does not exist is no error: its value is unavailable. */
static struct error *prepare(struct armed *armed)
{
    const struct condition *condition = &armed->trigger.condition;

    TRY(trigger_check(&armed->trigger));
    VECTOR_FOR_EACH(action, &armed->trigger.actions) {
        if (action->kind == ACTION_UPDATE_MAP)
            TRY(map_action_check(&armed->trigger, action));
    }
    add_context(armed, condition_is_on_kernel_events(condition) ? "pid" : "vpid");
    add_context(armed, condition_is_on_kernel_events(condition) ? "tid" : "vtid");
    add_context(armed, "procname");
    VECTOR_FOR_EACH(text, &armed->trigger.condition.captures) {
        struct capture *capture = VECTOR_ADD(&armed->captures);

        TRY(capture_parse(*text, capture));
        if (capture->source == CAPTURE_CONTEXT && has_context(condition, capture->name))
            add_context(armed, capture->name);
    }
    /* Two containers have the same ids. It comes last, since the queues of 1.0 lack it. */
    if (armed->trigger.condition.kind == CONDITION_SLOW_SPAN)
        armed->pid_ns_context = add_context(armed, "pid_ns");
    return NULL;
}

static void add_rule(struct channel_config *channel, const struct rule_config *model,
                     const char *suffix)
{
    struct rule_config *rule = VECTOR_ADD(&channel->rules);

    *rule = rule_config_copy(model);
    rule->enabled = true;
    free(rule->name);
    rule->name = format_string("%s%s", model->name, suffix);
    for (size_t index = 0; index < model->exclusions.count; index++) {
        free(rule->exclusions.items[index]);
        rule->exclusions.items[index] =
            format_string("%s%s", model->exclusions.items[index] ?: "", suffix);
    }
}

static void narrow_kernel_rule(struct rule_config *rule, enum syscall_site site)
{
    /* Those would describe the start of the trigger's own queue. */
    if (rule->kind == RULE_TRACEPOINT)
        *VECTOR_ADD(&rule->exclusions) = copy_string("lttng_statedump_*");
    if (rule->kind == RULE_SYSCALL && site != SITE_BOTH)
        *VECTOR_ADD(&rule->exclusions) =
            copy_string(site == SITE_ENTRY ? "syscall_exit_*" : "syscall_entry_*");
}

static struct error *add_channel(const struct armed *armed, struct session_config *config)
{
    const struct condition *condition = &armed->trigger.condition;
    struct channel_config *channel = VECTOR_ADD(&config->channels);
    AUTO_BUFFER struct buffer program = {0};

    *channel = channel_config_default(SESSION_NORMAL, condition->domain, false);
    channel->name = copy_string("trigger");
    /* The rule is checked even if no event need come here. */
    channel->enabled = false;
    VECTOR_FOR_EACH(action, &armed->trigger.actions)
        channel->enabled |= !action_runs_in_programs(&armed->trigger, action);
    channel->block_size = QUEUE_BLOCK_SIZE;
    channel->block_count = QUEUE_BLOCK_COUNT;
    VECTOR_FOR_EACH(name, &armed->contexts) {
        *VECTOR_ADD(&channel->contexts) = copy_string(*name);
        if (domain_is_in_programs(condition->domain))
            TRY(error_code(context_check(*name), REFUSED_CONTEXT));
    }
    if (condition->kind == CONDITION_SLOW_SPAN) {
        add_rule(channel, &condition->rule, SPAN_BEGIN_SUFFIX);
        add_rule(channel, &condition->rule, SPAN_END_SUFFIX);
    } else {
        add_rule(channel, &condition->rule, "");
    }
    TRY(session_config_check(config));
    if (condition_is_on_kernel_events(condition)) {
        narrow_kernel_rule(channel->rules.items, condition->syscall_site);
        return domain_source(DOMAIN_KERNEL)->check_channel(channel, NULL);
    }
    if (condition->rule.filter)
        TRY(error_code(filter_compile(condition->rule.filter, &program), REFUSED_FILTER));
    return NULL;
}

static struct json_object *note_of(const struct armed *armed)
{
    struct json_object *json = shape_to_json(&trigger_shape, &armed->trigger);

    json_object_object_add(json, "version", json_object_new_int(NOTE_VERSION));
    json_object_object_add(json, "was_met", json_object_new_boolean(armed->was_met));
    return json;
}

DEFINE_CLEANUP(struct armed *, armed_free)

struct error *armed_create(struct engine *engine, struct trigger *trigger, struct armed **created)
{
    AUTO(armed_free) struct armed *armed = NEW(struct armed);
    AUTO(session_config_free) struct session_config *config = NEW(struct session_config);
    const enum condition_kind kind = trigger->condition.kind;

    armed->trigger = *trigger;
    *trigger = (struct trigger){0};
    config->name = copy_string("trigger");
    TRY(prepare(armed));
    if (kind == CONDITION_EVENT || kind == CONDITION_SLOW_SPAN)
        TRY(add_channel(armed, config));

    AUTO_JSON struct json_object *note = note_of(armed);
    const struct queue_settings settings = {config, kind == CONDITION_KILLED,
                                            json_object_to_json_string(note)};
    TRY(queue_open(engine, &settings, &armed->queue));
    *created = TAKE(armed);
    return NULL;
}

struct error *armed_adopt(struct session *queue, struct armed **adopted)
{
    AUTO(armed_free) struct armed *armed = NEW(struct armed);
    AUTO_JSON struct json_object *note = json_tokener_parse(queue->state.queue_note);

    if (json_object_get_int(json_object_object_get(note, "version")) != NOTE_VERSION)
        return error_new("It is damaged, or from a later release");
    TRY(shape_from_json(&trigger_shape, note, &armed->trigger));
    TRY(prepare(armed));
    armed->was_met = json_object_get_boolean(json_object_object_get(note, "was_met"));
    armed->queue = queue;
    *adopted = TAKE(armed);
    return NULL;
}

void armed_save(struct armed *armed)
{
    AUTO_JSON struct json_object *note = note_of(armed);

    armed->is_unsaved = false;
    error_warn(queue_set_note(armed->queue, json_object_to_json_string(note)));
}

void armed_free(struct armed *armed)
{
    trigger_clear(&armed->trigger);
    VECTOR_FOR_EACH(capture, &armed->captures)
        capture_clear(capture);
    VECTOR_FREE(&armed->captures);
    string_vector_free(&armed->contexts);
    VECTOR_FOR_EACH(firing, &armed->firings)
        shape_clear(&firing_shape, firing);
    VECTOR_FREE(&armed->firings);
    spans_forget(&armed->spans);
    free(armed);
}
