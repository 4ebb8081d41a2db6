#include "saved/trigger_xml.h"

#include "config/probe_location.h"
#include "saved/trigger_rules.h"
#include "session/trigger/capture.h"

const char *const condition_elements[] = {
    [CONDITION_EVENT] = "condition_event_rule_matches",
    [CONDITION_SLOW_SPAN] = "condition_span_exceeds",
    [CONDITION_KILLED] = "condition_program_killed",
    [CONDITION_USAGE_HIGH] = "condition_buffer_usage_high",
    [CONDITION_USAGE_LOW] = "condition_buffer_usage_low",
    [CONDITION_CONSUMED] = "condition_session_consumed_size",
    [CONDITION_ROTATION_STARTS] = "condition_session_rotation_ongoing",
    [CONDITION_ROTATION_FINISHES] = "condition_session_rotation_completed",
    NULL,
};
const char *const action_elements[] = {
    [ACTION_NOTIFY] = "action_notify",
    [ACTION_START] = "action_start_session",
    [ACTION_STOP] = "action_stop_session",
    [ACTION_ROTATE] = "action_rotate_session",
    [ACTION_SNAPSHOT] = "action_snapshot_session",
    [ACTION_UPDATE_MAP] = "action_increment_map_value",
    NULL,
};

char *signal_list(uint64_t signals)
{
    AUTO_BUFFER struct buffer list = {0};

    for (int number = 1; signal_bit(number); number++) {
        AUTO_FREE char *name = signal_name(number);

        if (signals & signal_bit(number))
            buffer_printf(&list, "%s%s", list.size ? "," : "", name);
    }
    return copy_string(list.data ?: "any");
}

static void describe_count(struct element *parent, const char *name, const char *description,
                           uint64_t count)
{
    struct element *item =
        add_object(add_list(parent, "error_query_results"), "error_query_result");

    add_text(item, "name", name);
    add_text(item, "description", description);
    add_number(add_object(item, "error_query_result_counter"), "value", count);
}

static void describe_capture(struct element *parent, const char *text)
{
    AUTO_CAPTURE struct capture capture = {0};
    struct element *expression = add_object(parent, "event_expr");

    error_free(capture_parse(text, &capture));
    add_text(expression, "text", text)->json_only = true;
    if (capture.has_index) {
        expression = add_object(expression, "event_expr_array_field_element");
        add_number(expression, "index", capture.index);
        expression = add_object(expression, "event_expr");
    }
    if (capture.source == CAPTURE_APPLICATION) {
        char *type = capture.name;

        expression = add_object(expression, "event_expr_app_specific_context_field");
        add_text(expression, "provider_name", strsep(&type, ":"));
        add_text(expression, "type_name", type);
        return;
    }
    add_text(add_object(expression, capture.source == CAPTURE_FIELD
                                        ? "event_expr_payload_field"
                                        : "event_expr_channel_context_field"),
             "name", capture.name);
}

static void describe_selection(struct element *parent, const struct rule_config *rule)
{
    add_text(parent, "name_pattern", rule->name);
    if (rule->filter)
        add_text(parent, "filter_expression", rule->filter);
    if (rule->level_match != LEVEL_ANY)
        add_signed(add_object(add_object(parent, "log_level_rule"),
                              rule->level_match == LEVEL_EXACTLY
                                  ? "log_level_rule_exactly"
                                  : "log_level_rule_at_least_as_severe_as"),
                   "level", rule->level);
    if (!rule->exclusions.count)
        return;

    struct element *exclusions = add_list(parent, "name_pattern_exclusions");
    VECTOR_FOR_EACH(name, &rule->exclusions)
        add_text(exclusions, "name_pattern_exclusion", *name);
}

static void describe_location(struct element *parent, const struct rule_config *rule)
{
    AUTO_LOCATION struct probe_location at = {0};
    struct element *place;

    /* A trigger is checked before it is shown. */
    error_free(probe_location_parse(rule->kind, rule->location, &at));
    if (!at.binary) {
        place = add_object(add_object(parent, "kernel_probe_location"),
                           at.symbol ? "kernel_probe_location_symbol_offset"
                                     : "kernel_probe_location_address");
        if (at.symbol)
            add_text(place, "name", at.symbol);
        add_number(place, at.symbol ? "offset" : "address", at.offset);
        return;
    }
    place = add_object(add_object(parent, "userspace_probe_location"),
                       at.provider ? "userspace_probe_location_tracepoint"
                                   : "userspace_probe_location_function");
    add_text(place, at.provider ? "probe_name" : "name", at.symbol);
    if (at.provider)
        add_text(place, "provider_name", at.provider);
    add_text(place, "binary_path", at.binary);
    if (!at.provider)
        add_text(place, "instrumentation_type", "ENTRY");
    add_object(add_object(place, LOOKUP_METHOD),
               at.provider ? LOOKUP_METHOD "_tracepoint_sdt" : LOOKUP_METHOD "_function_elf");
}

static void describe_event_rule(struct element *parent, const struct condition *condition)
{
    const struct rule_config *rule = &condition->rule;
    struct element *element =
        add_object(add_object(parent, "event_rule"), trigger_rule_type_of(condition)->element);

    if (rule->kind == RULE_SYSCALL)
        add_text(element, "emission_site", syscall_site_names[condition->syscall_site]);
    if (!rule->location) {
        describe_selection(element, rule);
        return;
    }
    add_text(element, "event_name", rule->name);
    describe_location(element, rule);
}

static void describe_on_session(struct element *element, const struct condition *condition)
{
    AUTO_FREE char *ratio = format_string("%f", condition_ratio(condition));

    add_text(element, "session_name", condition->session);
    if (condition_is_on_usage(condition)) {
        add_text(element, "channel_name", condition->channel);
        add_text(element, "domain", domain_table[condition->domain].xml_name);
    }
    if (condition->is_percentage)
        add_text(element, "threshold_ratio", ratio)->kind = ELEMENT_LITERAL;
    else if (condition_is_sampled(condition))
        add_number(element, "threshold_bytes", condition->threshold);
}

static void describe_condition(struct element *parent, const struct condition *condition)
{
    struct element *element = add_object(parent, condition_elements[condition->kind]);
    AUTO_FREE char *signals = signal_list(condition->signals);

    if (condition_is_on_session(condition)) {
        describe_on_session(element, condition);
        return;
    }
    if (condition->kind == CONDITION_EVENT)
        describe_event_rule(element, condition);
    else
        describe_selection(element, &condition->rule);
    if (condition->kind == CONDITION_KILLED) {
        add_text(element, "signals", signals);
        return;
    }
    if (condition->kind == CONDITION_SLOW_SPAN) {
        add_number(element, "duration_ns", condition->limit_ns);
        add_bool(element, "while_open", condition->while_open);
    }

    struct element *captures = add_list(element, "capture_descriptors");
    VECTOR_FOR_EACH(text, &condition->captures)
        describe_capture(captures, *text);
}

static void describe_action(struct element *parent, const struct action *action,
                            enum trigger_purpose purpose)
{
    const struct snapshot_output *wanted = &action->output;
    struct element *element = add_object(parent, action_elements[action->kind]);

    if (action->session)
        add_text(element, "session_name", action->session);
    if (action->kind == ACTION_UPDATE_MAP) {
        add_text(element, "channel_type", domain_table[action->map_domain].trigger_name);
        add_text(element, "channel_name", action->map);
        add_text(element, "key_template", action->update.key);
        if (action->update.sum || action->update.histogram)
            add_text(element, action->update.sum ? "sum" : "histogram",
                     action->update.sum ?: action->update.histogram)
                ->json_only = purpose != TRIGGER_TO_SAVE;
        return;
    }
    if (wanted->name || wanted->destination || wanted->max_size) {
        struct element *output = add_object(element, "output");

        if (wanted->name)
            add_text(output, "name", wanted->name);
        if (wanted->destination)
            add_text(output, "ctrl_url", wanted->destination);
        if (wanted->max_size)
            add_number(output, "max_size", wanted->max_size);
    }
    add_number(add_object(add_object(element, "rate_policy"),
                          action->only_once ? "rate_policy_once_after_n" : "rate_policy_every_n"),
               action->only_once ? "threshold" : "interval", action->period);
}

void describe_trigger(struct element *parent, const struct trigger *trigger,
                      enum trigger_purpose purpose)
{
    const bool with_counts = purpose == TRIGGER_TO_LIST;
    struct element *element = add_object(parent, "trigger");

    add_text(element, "name", trigger->name);
    add_number(element, "owner_uid", trigger->owner_uid)->json_only = purpose == TRIGGER_TO_SAVE;

    struct element *condition = add_object(element, "condition");
    struct element *actions = add_list(add_object(element, "action"), "action_list");

    describe_condition(condition, &trigger->condition);
    VECTOR_FOR_EACH(action, &trigger->actions) {
        struct element *item = add_object(actions, "action");

        describe_action(item, action, purpose);
        if (with_counts)
            describe_count(item, FAILURES_LABEL, FAILURES_DESCRIPTION, action->failures);
        if (action->last_failure)
            add_text(item, "last_failure", action->last_failure)->json_only = true;
    }
    add_number(element, "firings", trigger->firings)->json_only = true;
    add_number(element, "dropped", trigger->dropped)->json_only = true;
    if (!with_counts)
        return;
    if (condition_is_on_session(&trigger->condition))
        add_list(condition, "error_query_results");
    else
        describe_count(condition, DROPPED_LABEL, DROPPED_DESCRIPTION, trigger->dropped);
    add_list(element, "error_query_results");
}
