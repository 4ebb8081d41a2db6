/* In `add-trigger`, options belong to the --condition or --action that they follow. */
#include "base/starts_with.h"
#include "base/units.h"
#include "cli/session/current.h"
#include "cli/session/exclusions.h"
#include "cli/session/session_conditions.h"
#include "saved/trigger_rules.h"
#include "saved/trigger_xml.h"

/* The options after one --condition or --action, as far as they are its own. */
static struct arguments take_clause(const struct arguments *arguments, int *next,
                                    const char *own_options)
{
    struct arguments clause = {.options = &arguments->options[*next]};

    for (; *next < arguments->option_count; ++*next, clause.option_count++) {
        AUTO_FREE char *word = format_string(" %s ", arguments->options[*next].option->name);

        if (!strstr(own_options, word))
            break;
    }
    return clause;
}

static struct error *choose(const char *const *names, const char *what, const char *typed,
                            int *kind)
{
    AUTO_BUFFER struct buffer all = {0};

    for (*kind = 0; names[*kind]; ++*kind) {
        if (strcmp(names[*kind], typed) == 0)
            return NULL;
        buffer_printf(&all, "%s%s", *kind ? ", " : "", names[*kind]);
    }
    return error_remedy(error_new("Unknown %s name: %s", what, typed), "Give one of %s.", all.data);
}

static struct error *read_level(const char *text, struct rule_config *rule)
{
    const char *dots = strstr(text, "..");
    AUTO_FREE char *name = copy_bytes(text, dots ? (size_t)(dots - text) : strlen(text));

    if (dots && dots[2])
        return error_new("--log-level takes LEVEL, LEVEL.. or .., not \"%s\"", text);
    if (dots == text)
        return NULL;
    rule->level_match = dots ? LEVEL_AT_LEAST : LEVEL_EXACTLY;
    return rule_level_parse(name, rule);
}

/* A system call's type may end with a colon and its site. */
static struct error *read_rule_type(const char *typed, struct condition *condition)
{
    AUTO_FREE char *name = copy_string(typed);
    AUTO_BUFFER struct buffer all = {0};
    char *colon = strrchr(name, ':');

    for (int site = 0; colon && strstr(typed, "syscall:") && syscall_site_names[site]; site++) {
        if (strcmp(colon + 1, syscall_site_names[site]) == 0) {
            condition->syscall_site = site;
            *colon = '\0';
        }
    }
    for (const struct trigger_rule_type *type = trigger_rule_types; type->name; type++) {
        condition->domain = type->domain;
        condition->rule.kind = type->kind;
        if (strcmp(name, type->name) == 0 || strcmp(name, type->short_name) == 0)
            return NULL;
        buffer_printf(&all, "%s%s", all.size ? ", " : "", type->name);
    }
    return error_remedy(error_new("--type=%s is not supported", typed), "Give one of %s.",
                        all.data);
}

static struct error *refuse_unless(const struct arguments *clause, const char *option,
                                   bool is_taken)
{
    if (is_taken || !option_given(clause, option))
        return NULL;
    return error_new("--type=%s takes no --%s", option_value(clause, "type"), option);
}

static struct error *read_event_rule(const struct arguments *clause, struct condition *condition)
{
    const char *type = option_value(clause, "type"), *location = option_value(clause, "location");
    struct rule_config *rule = &condition->rule;

    if (!type)
        return error_remedy(error_new("Event rule requires a --type"), "Give --type=user.");
    TRY(read_rule_type(type, condition));

    const bool is_probe = rule->kind == RULE_PROBE || rule->kind == RULE_USERSPACE_PROBE;

    TRY(refuse_unless(clause, "name", !is_probe));
    TRY(refuse_unless(clause, "filter", !is_probe));
    TRY(refuse_unless(clause, "location", is_probe));
    TRY(refuse_unless(clause, "event-name", is_probe));
    TRY(refuse_unless(clause, "exclude-name", condition->domain == DOMAIN_USER));
    TRY(refuse_unless(clause, "log-level", condition->domain == DOMAIN_USER));
    if (is_probe && !location)
        return error_new("--type=%s needs a --location", type);
    if (is_probe) {
        free(rule->name);
        rule->name = copy_string(option_value(clause, "event-name") ?: location);
        return choose_probe_location(rule->kind, location, &rule->location);
    }
    rule->filter = copy_string(option_value(clause, "filter"));
    return read_level(option_value(clause, "log-level") ?: "..", rule);
}

static struct error *read_span(const struct arguments *clause, struct condition *condition)
{
    if (!option_given(clause, "duration"))
        return error_new("span-exceeds needs a --duration, such as 50ms");
    condition->while_open = option_given(clause, "while-open");
    return option_duration(clause, "duration", 1000, &condition->limit_ns);
}

static struct error *read_signals(const struct arguments *clause, struct condition *condition)
{
    FOR_EACH_GIVEN(given, clause, "signal")
        TRY(signals_parse(given->value, &condition->signals));
    return NULL;
}

static struct error *read_condition(const struct arguments *arguments, int *next,
                                    struct condition *condition)
{
    static const struct {
        const char *options;
        struct error *(*read)(const struct arguments *clause, struct condition *condition);
    } kinds[] = {
        [CONDITION_EVENT] =
            {" type name exclude-name log-level filter location event-name capture ",
             read_event_rule},
        [CONDITION_SLOW_SPAN] = {" name exclude-name duration while-open capture ", read_span},
        [CONDITION_KILLED] = {" name signal ", read_signals},
        [CONDITION_USAGE_HIGH] = {USAGE_OPTIONS, read_session_condition},
        [CONDITION_USAGE_LOW] = {USAGE_OPTIONS, read_session_condition},
        [CONDITION_CONSUMED] = {" session threshold-size type ", read_session_condition},
        [CONDITION_ROTATION_STARTS] = {" session ", read_session_condition},
        [CONDITION_ROTATION_FINISHES] = {" session ", read_session_condition},
    };
    int kind;

    TRY(choose(condition_names, "condition",
               own_condition_name(arguments->options[*next - 1].value), &kind));
    condition->kind = kind;

    const struct arguments clause = take_clause(arguments, next, kinds[kind].options);
    const struct given_option *stray = &arguments->options[*next];
    if (*next < arguments->option_count &&
        !strstr("action condition owner-uid json name", stray->option->name))
        return error_new("%s takes no --%s", condition_names[kind], stray->option->name);
    condition->rule.name = copy_string(option_value(&clause, "name") ?: "*");
    FOR_EACH_GIVEN(given, &clause, "exclude-name")
        *VECTOR_ADD(&condition->rule.exclusions) = copy_string(given->value);
    FOR_EACH_GIVEN(given, &clause, "capture")
        *VECTOR_ADD(&condition->captures) = copy_string(given->value);
    TRY(check_exclusions(condition->rule.name, &condition->rule.exclusions));
    return kinds[kind].read(&clause, condition);
}

static struct error *read_rate_policy(const char *text, struct action *action)
{
    const char *count = strchr(text, ':');

    action->only_once = starts_with(text, "once-after:");
    if ((action->only_once || starts_with(text, "every:")) &&
        parse_count(count + 1, &action->period) && action->period)
        return NULL;
    return error_remedy(error_new("--rate-policy cannot be \"%s\"", text),
                        "Give every:COUNT or once-after:COUNT, with a count above 0.");
}

static struct error *read_map_action(const struct arguments *arguments, int *next,
                                     struct action *action)
{
    const struct arguments clause =
        take_clause(arguments, next, " session channel type key sum histogram rate-policy ");
    const char *type = option_value(&clause, "type") ?: "user", *session;

    if (!option_given(&clause, "channel") || !option_given(&clause, "key"))
        return error_remedy(error_new("incr-map-value needs a --channel and a --key"),
                            "For example: --channel=counts '--key={event_name}'");
    if (strcmp(type, "user") != 0 && strcmp(type, "kernel") != 0)
        return error_new("A map channel's --type is user or kernel, not \"%s\"", type);
    TRY(choose_session(option_value(&clause, "session"), &session));
    action->session = copy_string(session);
    action->map = copy_string(option_value(&clause, "channel"));
    action->map_domain = strcmp(type, "user") == 0 ? DOMAIN_USER : DOMAIN_KERNEL;
    action->update = (struct map_update){copy_string(option_value(&clause, "key")),
                                         copy_string(option_value(&clause, "sum")),
                                         copy_string(option_value(&clause, "histogram"))};
    return read_rate_policy(option_value(&clause, "rate-policy") ?: "every:1", action);
}

static struct error *check_snapshot_place(const struct arguments *clause)
{
    const char *path = option_value(clause, "path"), *url = option_value(clause, "url");

    if (path && strstr(path, "://") && !starts_with(path, "file://"))
        return error_remedy(error_new("--path takes a folder, not %s", path), "Give --url.");
    if (url && !strstr(url, "://"))
        return error_remedy(error_new("--url takes a URL, not %s", url), "Give --path.");
    return options_exclusive(clause, "path", "url", NULL);
}

/* Operands are the sessions of the actions, in order. */
static struct error *read_action(const struct arguments *arguments, int *next, int *next_operand,
                                 struct action *action)
{
    int kind;

    TRY(choose(action_names, "action", arguments->options[*next - 1].value, &kind));
    action->kind = kind;
    if (kind == ACTION_UPDATE_MAP)
        return read_map_action(arguments, next, action);

    const struct arguments clause = take_clause(
        arguments, next,
        kind == ACTION_SNAPSHOT ? " rate-policy name max-size path url ctrl-url data-url "
                                : " rate-policy ");
    if (kind != ACTION_NOTIFY && *next_operand == arguments->operand_count)
        return error_new("Missing session name after --action=%s", action_names[kind]);
    if (kind != ACTION_NOTIFY)
        action->session = copy_string(arguments->operands[(*next_operand)++]);
    TRY(read_rate_policy(option_value(&clause, "rate-policy") ?: "every:1", action));
    TRY(check_snapshot_place(&clause));
    TRY(option_size(&clause, "max-size", &action->output.max_size));
    action->output.name = copy_string(option_value(&clause, "name"));
    return choose_destination(&clause,
                              option_value(&clause, "path") ?: option_value(&clause, "url"),
                              &action->output.destination);
}

static struct error *read_trigger(const struct arguments *arguments, struct trigger *trigger)
{
    bool has_condition = false;
    int next_operand = 0;

    for (int next = 0; next < arguments->option_count;) {
        const struct given_option *given = &arguments->options[next++];
        const char *option = given->option->name;

        if (strcmp(option, "condition") == 0) {
            if (has_condition)
                return error_new("A --condition was already given");
            has_condition = true;
            TRY(read_condition(arguments, &next, &trigger->condition));
        } else if (strcmp(option, "action") == 0) {
            TRY(read_action(arguments, &next, &next_operand, VECTOR_ADD(&trigger->actions)));
        } else if (strcmp(option, "name") == 0) {
            if (trigger->name)
                return error_new("The trigger is given two names: %s and %s", trigger->name,
                                 given->value);
            trigger->name = copy_string(given->value);
        } else if (strcmp(option, "owner-uid") != 0 && strcmp(option, "json") != 0) {
            return error_remedy(error_new("--%s is out of place", option),
                                "Put it after the --condition or --action that takes it.");
        }
    }
    if (!has_condition)
        return error_new("Missing --condition");
    if (next_operand < arguments->operand_count)
        return error_new("`add-trigger` did not expect the argument \"%s\"",
                         arguments->operands[next_operand]);
    return NULL;
}

static struct error *read_owner(const struct arguments *arguments, struct trigger *trigger)
{
    uint64_t owner = geteuid();

    TRY(option_count(arguments, "owner-uid", &owner));
    trigger->owner_uid = owner;
    return owner < UINT32_MAX ? NULL : error_new("--owner-uid is too large for a user id");
}

static struct error *change_triggers(enum request_kind kind, const struct trigger *trigger,
                                     const char *verb)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_daemon(&(struct request){kind, .trigger = trigger}, &reply));
    VECTOR_FOR_EACH(changed, &reply.triggers) {
        say("%s trigger `%s`.", verb, changed->name);
        describe_trigger(result(), changed, TRIGGER_TO_ECHO);
    }
    return NULL;
}

static struct error *run_add_trigger(struct arguments *arguments)
{
    AUTO_TRIGGER struct trigger trigger = {0};

    TRY(read_trigger(arguments, &trigger));
    TRY(read_owner(arguments, &trigger));
    return change_triggers(REQUEST_ADD_TRIGGER, &trigger, "Added");
}

#define OWNER_HELP "The trigger is this user's (for root)"

static const struct command_option add_options[] = {
    {"name", 'n', "NAME",
     .help = "Name the trigger; after --condition, a pattern; after a snapshot, its folder"},
    {"owner-uid", 0, "UID", .help = OWNER_HELP},
    {"condition", 0, "KIND", .help = "When it fires"},
    {"type", 't', "TYPE",
     .help = "The kind of event: user, kernel, syscall[:entry|:exit], kprobe, kernel:uprobe, jul, "
             "log4j, log4j2 or python"},
    {"exclude-name", 'x', "PATTERN", "Except those that match", .completion = COMPLETE_EVENT},
    {"log-level", 'l', "LEVEL", .help = "Only this level, or with LEVEL.. more severe ones too"},
    {"filter", 'f', "EXPRESSION", .help = "Only when this is true"},
    {"capture", 0, "FIELD", .help = "Put FIELD, FIELD[INDEX] or $ctx.NAME in the notification"},
    {"duration", 0, "TIME", .help = "The longest that a span may last"},
    {"while-open", .help = "Fire as a span passes that time, without waiting for its end"},
    {"signal", 0, "SIGNALS", .help = "Only these signals, by name or number, or \"crash\""},
    {"session", 's', "SESSION", "Whose buffers or map, if not the current session's",
     .completion = COMPLETE_SESSION},
    {"channel", 'c', "CHANNEL",
     "The map channel, or the buffers' channel if not " DEFAULT_CHANNEL_NAME,
     .completion = COMPLETE_CHANNEL},
    {"domain", 'd', "DOMAIN", .help = "That channel's domain: user (the default) or kernel"},
    {"threshold", 0, "AMOUNT", .help = "A percentage of one CPU's buffer, or a size"},
    {"threshold-size", 0, "SIZE", .help = "A number of bytes; after such a condition, also -t"},
    {"threshold-ratio", 'r', "RATIO", .help = "A share of one CPU's buffer, from 0 to 1"},
    {"location", 'L', "PLACE", .help = "Of a kprobe or a uprobe, as `enable-event` takes it"},
    {"event-name", 'E', "NAME", .help = "What that probe's events are called"},
    {"action", 0, "KIND", .help = "What it does; several are done in order"},
    {"key", 0, "TEMPLATE",
     .help = "A map's key: text, {event_name}, {provider_name}, {FIELD} or {$ctx.NAME}"},
    {"sum", 0, "FIELD", .help = "Add this field to the key, or a span's `duration`, and not one"},
    {"histogram", 0, "FIELD", .help = "Keep a histogram of this field, or of a span's `duration`"},
    {"rate-policy", 0, "POLICY", .help = "Act only at every:COUNT or once-after:COUNT firings"},
    {"path", 0, "DIR", "Write the snapshot below DIR", .completion = COMPLETE_PATH},
    {"url", 0, "URL", .help = "Send the snapshot to a relay"},
    {"ctrl-url", 0, "URL", .help = "With --data-url, a relay as tcp://HOST:PORT"},
    {"data-url", 0, "URL", .help = "With --ctrl-url, that relay's data port"},
    {"max-size", 'm', "SIZE", .help = "Keep only the latest events that fit in this size"},
    {0},
};

const struct command add_trigger_command = {
    .name = "add-trigger",
    .synopsis =
        "[--name=NAME] --condition=KIND [OPTION]... (--action=KIND [SESSION] [OPTION]...)...",
    .summary = "Have the daemon act when something happens",
    .description =
        "The conditions are: event-rule-matches, with --type and perhaps --name, --location, "
        "--exclude-name, --log-level, --filter and --capture; span-exceeds, with --duration and "
        "perhaps --name, --exclude-name, --while-open and --capture; program-killed, perhaps with "
        "--name and --signal; buffer-usage-high and buffer-usage-low, with --threshold and "
        "perhaps "
        "--session, --channel and --domain; session-consumed-size-ge, with --threshold-size; and "
        "session-rotation-starts and session-rotation-finishes, with --session.\n\n"
        "The actions are notify, which `sillage watch` shows, and start-session, stop-session, "
        "rotate-session and snapshot-session, each followed by a session's name. "
        "incr-map-value updates a map: it takes --channel and --key, and perhaps --session, "
        "--type, "
        "and --sum or --histogram.\n\n"
        "A trigger needs no session, and never makes a program wait.",
    .options = add_options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_SESSION,
    .has_result = true,
    .run = run_add_trigger,
};

static struct error *run_remove_trigger(struct arguments *arguments)
{
    struct trigger trigger = {.name = arguments->operands[0]};

    if (!trigger.name)
        return error_new("Missing `name` argument");
    TRY(read_owner(arguments, &trigger));
    return change_triggers(REQUEST_REMOVE_TRIGGER, &trigger, "Removed");
}

const struct command remove_trigger_command = {
    .name = "remove-trigger",
    .synopsis = "[--owner-uid=UID] NAME",
    .summary = "Remove a trigger",
    .description = "Events that it has not yet acted on go with it.",
    .options = (const struct command_option[]){{"owner-uid", 0, "UID", .help = OWNER_HELP}, {0}},
    .most_operands = 1,
    .has_result = true,
    .run = run_remove_trigger,
};
