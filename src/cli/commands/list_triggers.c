/* `list-triggers`, in LTTng's layout. */
#include "base/units.h"
#include "cli/session/requests.h"
#include "config/logging.h"
#include "config/probe_location.h"
#include "saved/trigger_rules.h"
#include "saved/trigger_xml.h"

#include <inttypes.h>

static void say_errors(const char *indent, const char *label, uint64_t count)
{
    say("%serrors:%s", indent, count ? "" : " none");
    if (count)
        say("%s  %s: %" PRIu64, indent, label, count);
}

static void append_location(struct buffer *line, const struct rule_config *rule)
{
    AUTO_LOCATION struct probe_location at = {0};

    error_free(probe_location_parse(rule->kind, rule->location, &at));
    if (at.provider)
        buffer_printf(line, ", location type: SDT, location: %s:%s:%s", at.binary, at.provider,
                      at.symbol);
    else if (at.binary)
        buffer_printf(line, ", location type: ELF, location: %s:%s", at.binary, at.symbol);
    else
        buffer_printf(line, ", location: %s", rule->location);
}

static void append_rule_details(struct buffer *line, const struct condition *condition)
{
    const struct rule_config *rule = &condition->rule;

    if (rule->kind == RULE_SYSCALL)
        buffer_printf(line, ":%s", syscall_site_names[condition->syscall_site]);
    if (rule->location)
        append_location(line, rule);
    if (rule->filter)
        buffer_printf(line, ", filter: %s", rule->filter);
    if (rule->level_match != LEVEL_ANY)
        buffer_printf(line, ", log level %s %s",
                      rule->level_match == LEVEL_EXACTLY ? "is" : "at least",
                      rule_level_word(rule));
    VECTOR_FOR_EACH(name, &rule->exclusions)
        buffer_printf(line, "%s%s", name == rule->exclusions.items ? ", exclusions: " : ",", *name);
}

static void say_usage(const struct condition *condition)
{
    say("  condition: buffer usage %s", condition->kind == CONDITION_USAGE_HIGH ? "high" : "low");
    say("    session name: %s", condition->session);
    say("    channel name: %s", condition->channel);
    say("    domain: %s", domain_table[condition->domain].folder);
    if (condition->is_percentage)
        say("    threshold (ratio): %.2f", condition_ratio(condition));
    else
        say("    threshold (bytes): %" PRIu64, condition->threshold);
}

static void say_condition(const struct condition *condition)
{
    AUTO_BUFFER struct buffer details = {0};
    AUTO_FREE char *signals = signal_list(condition->signals);

    append_rule_details(&details, condition);
    if (condition->while_open)
        buffer_append_string(&details, ", while open");
    if (condition->kind == CONDITION_EVENT) {
        say("  condition: event rule matches");
        say("    rule: %s (type: %s%s)", condition->rule.name,
            trigger_rule_type_of(condition)->title, details.data ?: "");
    } else if (condition->kind == CONDITION_SLOW_SPAN) {
        say("  condition: span exceeds");
        say("    span: %s (duration: %s%s)", condition->rule.name,
            show_duration(condition->limit_ns).text, details.data ?: "");
    } else if (condition->kind == CONDITION_KILLED) {
        say("  condition: program killed");
        say("    program: %s (signals: %s)", condition->rule.name, signals);
    } else if (condition_is_on_usage(condition)) {
        say_usage(condition);
    } else {
        say("  condition: session %s", condition->kind == CONDITION_CONSUMED ? "consumed size"
                                       : condition->kind == CONDITION_ROTATION_STARTS
                                           ? "rotation ongoing"
                                           : "rotation completed");
        say("    session name: %s", condition->session);
        if (condition->kind == CONDITION_CONSUMED)
            say("    threshold: %" PRIu64 " bytes", condition->threshold);
    }
    if (condition->captures.count)
        say("    captures:");
    VECTOR_FOR_EACH(capture, &condition->captures)
        say("      - %s", *capture);
}

static void say_action(const struct action *action)
{
    const struct snapshot_output *output = &action->output;
    const char *name = action_names[action->kind];
    AUTO_BUFFER struct buffer line = {0};

    if (action->kind == ACTION_UPDATE_MAP)
        buffer_printf(&line, "increment value of map `%s` of", action->map);
    else
        buffer_append(&line, name, strcspn(name, "-"));
    if (action->session)
        buffer_printf(&line, " session `%s`", action->session);
    if (action->kind == ACTION_UPDATE_MAP)
        buffer_printf(&line, " (channel type: %s), key template: `%s`",
                      action->map_domain == DOMAIN_USER ? "user space" : "kernel",
                      action->update.key);
    if (action->update.sum || action->update.histogram)
        buffer_printf(&line, ", %s of: %s", action->update.sum ? "sum" : "histogram",
                      action->update.sum ?: action->update.histogram);
    if (output->destination)
        buffer_printf(&line, ", %s: %s",
                      destination_is_remote(output->destination) ? "url" : "path",
                      output->destination);
    if (output->name)
        buffer_printf(&line, ", name: %s", output->name);
    if (output->max_size)
        buffer_printf(&line, ", max size: %" PRIu64, output->max_size);
    if (action->only_once || action->period > 1)
        buffer_printf(&line, ", rate policy: %s %" PRIu64 " occurrences",
                      action->only_once ? "once after" : "every", action->period);
    say("    %s", line.data);
    say_errors("      ", FAILURES_LABEL, action->failures);
    if (action->last_failure)
        say("        last failure: %s", action->last_failure);
}

static void say_trigger(const struct trigger *trigger)
{
    say("- name: %s", trigger->name);
    say("  owner uid: %u", trigger->owner_uid);
    say_condition(&trigger->condition);
    say_errors("    ", DROPPED_LABEL, trigger->dropped);
    say("  actions:");
    VECTOR_FOR_EACH(action, &trigger->actions)
        say_action(action);
    say("  errors: none");
    if (trigger->firings)
        say("  firings: %" PRIu64, trigger->firings);
    VECTOR_FOR_EACH(problem, &trigger->problems) {
        AUTO(error_free)
        struct error *warning = error_new("Trigger %s: %s", trigger->name, *problem);

        warn(warning);
    }
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const struct trigger *)one)->name, ((const struct trigger *)other)->name);
}

static struct error *run_list_triggers(struct arguments *arguments __attribute__((unused)))
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_LIST_TRIGGERS, NULL, &reply));
    if (reply.triggers.count)
        qsort(reply.triggers.items, reply.triggers.count, sizeof(struct trigger), compare_names);

    struct element *triggers = add_list(result(), "triggers");
    VECTOR_FOR_EACH(trigger, &reply.triggers) {
        say_trigger(trigger);
        describe_trigger(triggers, trigger, TRIGGER_TO_LIST);
    }
    return NULL;
}

const struct command list_triggers_command = {
    .name = "list-triggers",
    .synopsis = "[--json]",
    .summary = "Show the triggers, how often they fired and what they missed",
    .description = "Root sees every user's.",
    .has_result = true,
    .run = run_list_triggers,
};
