#include "saved/read_triggers.h"

#include "config/destination.h"
#include "config/probe_location.h"
#include "saved/trigger_rules.h"
#include "saved/trigger_xml.h"

#include <inttypes.h>

/* The child that has one of these names, which end with NULL. Sets its place among them. */
static xmlNode *child_among(struct node_reader *reader, const xmlNode *parent,
                            const char *const *names, int *place)
{
    for (*place = 0; names[*place]; ++*place)
        if (node_child(parent, names[*place]))
            return node_child(parent, names[*place]);
    *place = 0;
    if (parent)
        node_fail(reader, parent,
                  error_new("<%s> needs an element such as <%s>", parent->name, *names));
    return NULL;
}

static char *read_plain_capture(const xmlNode *expression)
{
    const xmlNode *field = node_child(expression, "event_expr_payload_field");
    const xmlNode *context = node_child(expression, "event_expr_channel_context_field");
    const xmlNode *application = node_child(expression, "event_expr_app_specific_context_field");
    AUTO_FREE char *name = child_text(field ?: context, "name");
    AUTO_FREE char *provider = child_text(application, "provider_name");
    AUTO_FREE char *type = child_text(application, "type_name");

    return application ? format_string("$app.%s:%s", provider ?: "", type ?: "")
                       : format_string("%s%s", context ? "$ctx." : "", name ?: "");
}

static char *read_capture(struct node_reader *reader, const xmlNode *expression)
{
    const xmlNode *element = node_child(expression, "event_expr_array_field_element");
    AUTO_FREE char *text = read_plain_capture(node_child(element, "event_expr") ?: expression);

    return element
               ? format_string("%s[%" PRIu64 "]", text, child_number(reader, element, "index", 0))
               : TAKE(text);
}

static void read_selection(struct node_reader *reader, const xmlNode *node,
                           struct rule_config *rule)
{
    const xmlNode *levels = node_child(node, "log_level_rule");
    const xmlNode *exactly = node_child(levels, "log_level_rule_exactly");
    const xmlNode *level = exactly ?: node_child(levels, "log_level_rule_at_least_as_severe_as");
    AUTO_FREE char *number = child_text(level, "level");
    char *end = NULL;

    rule->name = child_text(node, "name_pattern") ?: copy_string("*");
    rule->filter = child_text(node, "filter_expression");
    rule->level_match = exactly ? LEVEL_EXACTLY : level ? LEVEL_AT_LEAST : LEVEL_ANY;

    const long long value = number ? strtoll(number, &end, 10) : 0;

    rule->level = (int)value;
    if (level && (!end || *end || rule->level != value))
        node_fail(reader, level, error_new("<%s> needs a number in <level>", level->name));
    FOR_EACH_NODE(name, node_child(node, "name_pattern_exclusions"), "name_pattern_exclusion")
        *VECTOR_ADD(&rule->exclusions) = node_text(name) ?: copy_string("");
}

static char *read_kernel_location(struct node_reader *reader, const xmlNode *node)
{
    const xmlNode *symbol = node_child(node, "kernel_probe_location_symbol_offset");
    AUTO_LOCATION struct probe_location at = {.symbol = child_text(symbol, "name")};

    at.offset = symbol ? child_number(reader, symbol, "offset", 0)
                       : child_number(reader, node_child(node, "kernel_probe_location_address"),
                                      "address", 0);
    return probe_location_format(&at);
}

static char *read_user_location(struct node_reader *reader, const xmlNode *node)
{
    const xmlNode *function = node_child(node, "userspace_probe_location_function");
    const xmlNode *place = function ?: node_child(node, "userspace_probe_location_tracepoint");
    AUTO_LOCATION struct probe_location at = {
        .binary = child_text(place, "binary_path"),
        .provider = function ? NULL : child_text(place, "provider_name"),
        .symbol = child_text(place, function ? "name" : "probe_name"),
    };

    /* The kind of location says the same as these two. */
    child_word(reader, function, "instrumentation_type", WORDS("ENTRY"), 0);
    child_among(reader, node_child(place, LOOKUP_METHOD),
                WORDS(LOOKUP_METHOD "_function_elf", LOOKUP_METHOD "_function_default",
                      LOOKUP_METHOD "_tracepoint_sdt"),
                &(int){0});
    return at.binary && at.symbol && (function || at.provider) ? probe_location_format(&at) : NULL;
}

static void read_event_rule(struct node_reader *reader, const xmlNode *parent,
                            struct condition *condition)
{
    const xmlNode *choice = node_child(parent, "event_rule");
    const struct trigger_rule_type *type = trigger_rule_types;
    struct rule_config *rule = &condition->rule;

    while (type->name && !node_child(choice, type->element))
        type++;
    if (!type->name) {
        node_fail(reader, choice ?: parent,
                  error_remedy(error_new("This trigger has no rule of a type that is supported"),
                               "Remove it from the file."));
        return;
    }

    const xmlNode *node = node_child(choice, type->element);

    condition->domain = type->domain;
    rule->kind = type->kind;
    if (type->kind == RULE_PROBE)
        rule->location = read_kernel_location(reader, node_child(node, "kernel_probe_location"));
    else if (type->kind == RULE_USERSPACE_PROBE)
        rule->location = read_user_location(reader, node_child(node, "userspace_probe_location"));
    else
        read_selection(reader, node, rule);
    rule->name = rule->name ?: child_text(node, "event_name");
    if (type->kind == RULE_SYSCALL)
        condition->syscall_site =
            child_word(reader, node, "emission_site", syscall_site_names, SITE_BOTH);
}

static void read_on_session(struct node_reader *reader, const xmlNode *node,
                            struct condition *condition)
{
    condition->session = child_text(node, "session_name");
    if (condition_is_sampled(condition))
        condition->threshold = child_number(reader, node, "threshold_bytes", 0);
    if (!condition_is_on_usage(condition))
        return;

    AUTO_FREE char *text = child_text(node, "threshold_ratio");
    char *end = NULL;
    const double ratio = text ? strtod(text, &end) : 0;

    condition->channel = child_text(node, "channel_name");
    condition->domain =
        child_word(reader, node, "domain", WORDS("UST", "KERNEL"), 0) ? DOMAIN_KERNEL : DOMAIN_USER;
    if (text && (*end || !(ratio >= 0 && ratio <= 1)))
        node_fail(reader, node, error_new("<threshold_ratio> is from 0 to 1, not \"%s\"", text));
    else if (text)
        condition_set_ratio(condition, ratio);
}

static void read_condition(struct node_reader *reader, const xmlNode *parent,
                           struct condition *condition)
{
    int kind;
    const xmlNode *node = child_among(reader, parent, condition_elements, &kind);

    condition->kind = kind;
    if (!node)
        return;
    if (condition_is_on_session(condition)) {
        read_on_session(reader, node, condition);
        return;
    }
    if (kind == CONDITION_EVENT)
        read_event_rule(reader, node, condition);
    else
        read_selection(reader, node, &condition->rule);
    if (kind == CONDITION_SLOW_SPAN) {
        condition->limit_ns = child_number(reader, node, "duration_ns", 0);
        condition->while_open = child_bool(reader, node, "while_open", false);
    }
    if (kind == CONDITION_KILLED) {
        AUTO_FREE char *signals = child_text(node, "signals");

        if (signals && strcmp(signals, "any") != 0)
            node_fail(reader, node, signals_parse(signals, &condition->signals));
        return;
    }
    FOR_EACH_NODE(expression, node_child(node, "capture_descriptors"), "event_expr")
        *VECTOR_ADD(&condition->captures) = read_capture(reader, expression);
}

static void read_snapshot_output(struct node_reader *reader, const xmlNode *node,
                                 struct snapshot_output *output)
{
    AUTO_FREE char *control_url = child_text(node, "ctrl_url");
    AUTO_FREE char *data_url = child_text(node, "data_url");

    output->name = child_text(node, "name");
    output->max_size = child_number(reader, node, "max_size", 0);
    if (output->max_size == UINT64_MAX)
        output->max_size = 0;
    if (data_url)
        node_fail(reader, node, destination_join(control_url, data_url, &output->destination));
    else if (control_url)
        node_fail(reader, node, destination_parse(control_url, &output->destination));
}

static void read_action(struct node_reader *reader, const xmlNode *parent, struct action *action)
{
    int kind;
    const xmlNode *node = child_among(reader, parent, action_elements, &kind);
    const xmlNode *rate = node_child(node, "rate_policy");
    const xmlNode *once = node_child(rate, "rate_policy_once_after_n");

    action->kind = kind;
    action->only_once = once;
    action->period =
        once ? child_number(reader, once, "threshold", 1)
             : child_number(reader, node_child(rate, "rate_policy_every_n"), "interval", 1);
    if (kind != ACTION_NOTIFY)
        action->session = child_text(node, "session_name");
    if (kind == ACTION_SNAPSHOT)
        read_snapshot_output(reader, node_child(node, "output"), &action->output);
    if (kind != ACTION_UPDATE_MAP)
        return;
    action->map = child_text(node, "channel_name");
    action->map_domain = child_word(reader, node, "channel_type", WORDS("user", "kernel"), 0)
                             ? DOMAIN_KERNEL
                             : DOMAIN_USER;
    action->update = (struct map_update){child_text(node, "key_template"), child_text(node, "sum"),
                                         child_text(node, "histogram")};
}

void read_triggers(struct node_reader *reader, const xmlNode *node, trigger_vector *triggers)
{
    FOR_EACH_NODE(item, node, "trigger") {
        struct trigger *trigger = VECTOR_ADD(triggers);
        const xmlNode *action = node_child(item, "action");
        const xmlNode *list = node_child(action, "action_list");

        trigger->name = child_text(item, "name");
        read_condition(reader, node_child(item, "condition"), &trigger->condition);
        trigger->has_bare_action = action && !list;
        if (trigger->has_bare_action)
            read_action(reader, action, VECTOR_ADD(&trigger->actions));
        FOR_EACH_NODE(each, list, "action")
            read_action(reader, each, VECTOR_ADD(&trigger->actions));
        node_fail(reader, item, trigger_check(trigger));
        if (triggers->count > TRIGGER_MAX_COUNT)
            node_fail(reader, item, error_new("The limit is %d triggers", TRIGGER_MAX_COUNT));
        if (reader->error)
            return;
    }
}
