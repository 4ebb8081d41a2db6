#include "base/prefix.h"
#include "cli/session/batch.h"
#include "cli/session/exclusions.h"
#include "cli/session/listing_mi.h"
#include "config/destination.h"

struct rule_edit {
    enum domain domain;
    const char *channel; /* or NULL */
    bool all;
    int kind; /* or ANY_RULE_KIND */
    string_vector names;
    struct rule_config model; /* everything but the name */
    VECTOR(struct rule_config) rules;
};

static void rule_edit_free(struct rule_edit *edit)
{
    string_vector_free(&edit->names);
    rule_config_clear(&edit->model);
    VECTOR_FOR_EACH(rule, &edit->rules)
        rule_config_clear(rule);
    VECTOR_FREE(&edit->rules);
}
#define AUTO_RULE_EDIT __attribute__((cleanup(rule_edit_free)))

/* A run of stars means what one does. */
static void merge_stars(string_vector *patterns)
{
    VECTOR_FOR_EACH(pattern, patterns) {
        char *kept = *pattern;
        bool after_star = false;

        for (const char *at = *pattern; *at; at++) {
            if (*at == '*' && after_star)
                continue;
            after_star = *at == '*';
            if (at[0] == '\\' && at[1])
                *kept++ = *at++;
            *kept++ = *at;
        }
        *kept = '\0';
    }
}

static struct error *read_selection(const struct arguments *arguments, const char *all_option,
                                    struct rule_edit *edit)
{
    TRY(choose_domain(arguments, &edit->domain));
    TRY(options_exclusive(arguments, "tracepoint", "syscall", "probe", "function",
                          "userspace-probe", NULL));
    edit->channel = option_value(arguments, "channel");
    edit->all = option_given(arguments, all_option);
    edit->kind = ANY_RULE_KIND;
    for (int kind = 0; rule_kind_names[kind]; kind++)
        if (option_given(arguments, rule_kind_names[kind]))
            edit->kind = kind;
    if (chosen_logging_domain(arguments) && edit->channel &&
        strcmp(edit->channel, usual_channel_for(edit->kind)) != 0) {
        error_warn(error_new("The rules of --%s are always in the channel %s",
                             rule_kind_names[edit->kind], usual_channel_for(edit->kind)));
        edit->channel = NULL;
    }
    for (int kind = RULE_SYSCALL; chosen_logging_domain(arguments) && kind < RULE_JUL; kind++)
        TRY(options_exclusive(arguments, rule_kind_names[kind], rule_kind_names[edit->kind], NULL));
    if (edit->kind != ANY_RULE_KIND && !domain_takes(edit->domain, edit->kind))
        return error_new("--%s needs --kernel", rule_kind_names[edit->kind]);
    if (edit->all && arguments->operand_count)
        return error_new("Give event names or --%s, not both", all_option);
    TRY(split_list(edit->all ? "*" : arguments->operands[0], "event name(s)", &edit->names));
    merge_stars(&edit->names);
    return NULL;
}

static struct error *read_location(const struct arguments *arguments, struct rule_edit *edit)
{
    const char *option = rule_kind_names[edit->kind];

    if (edit->all || edit->names.count != 1)
        return error_new("--%s takes one name, which its events will have", option);
    return choose_probe_location(edit->kind, option_value(arguments, option),
                                 &edit->model.location);
}

static struct error *read_model(const struct arguments *arguments, struct rule_edit *edit)
{
    struct rule_config *model = &edit->model;
    const char *exclusions = option_value(arguments, "exclude");

    model->kind = edit->kind == ANY_RULE_KIND ? RULE_TRACEPOINT : edit->kind;
    model->enabled = true;
    model->filter = copy_string(option_value(arguments, "filter"));
    if (model->kind != RULE_TRACEPOINT && model->kind != RULE_SYSCALL &&
        !logging_domain_of(model->kind))
        TRY(read_location(arguments, edit));
    TRY(options_exclusive(arguments, "loglevel", "loglevel-only", NULL));
    for (int match = LEVEL_AT_LEAST; match <= LEVEL_EXACTLY; match++) {
        const char *level = option_value(arguments, level_match_names[match]);

        if (level) {
            model->level_match = match;
            TRY(rule_level_parse(level, model));
        }
    }
    if (!exclusions)
        return NULL;
    TRY(split_list(exclusions, "name after --exclude", &model->exclusions));
    merge_stars(&model->exclusions);
    VECTOR_FOR_EACH(name, &edit->names)
        TRY(check_exclusions(*name, &model->exclusions));
    return NULL;
}

static void add_rule(struct rule_edit *edit, const char *name, enum rule_kind kind)
{
    struct rule_config *rule = VECTOR_ADD(&edit->rules);

    *rule = rule_config_copy(&edit->model);
    rule->name = copy_string(name);
    rule->kind = kind;
}

static struct error *enable_one(struct session_config *config, size_t item, void *data)
{
    struct rule_edit *edit = data;

    return config_enable_rule(config, edit->domain, edit->channel, &edit->rules.items[item]);
}

static const char *label_of(const struct rule_edit *edit)
{
    const struct logging_domain *logging = logging_domain_of(edit->kind);

    return logging ? logging->xml_name : domain_table[edit->domain].label;
}

static void announce_rule(const struct rule_edit *edit, const struct rule_config *rule)
{
    AUTO_BUFFER struct buffer except = {0};
    const char *channel = edit->channel ?: usual_channel_for(edit->kind);
    const char *domain = label_of(edit);
    bool of_syscalls = rule->kind == RULE_SYSCALL, has_level = rule->level_match != LEVEL_ANY;

    VECTOR_FOR_EACH(name, &rule->exclusions)
        buffer_printf(&except, "%s\"%s\"", except.size ? ", " : " excluding ", *name);
    if (edit->all)
        say("All %s %s%s are enabled in channel %s%s%s", domain,
            of_syscalls ? "system calls" : "events", except.data ?: "", channel,
            has_level ? " for loglevel " : "", has_level ? rule_level_word(rule) : "");
    else
        say("%s %s %s%s created in channel %s", domain, of_syscalls ? "syscall" : "event",
            rule->name, except.data ?: "", channel);
    if (rule->filter && edit->all)
        say("Filter '%s' successfully set", rule->filter);
    else if (rule->filter)
        say("Event %s%s: Filter '%s' successfully set", rule->name, except.data ?: "",
            rule->filter);
}

static struct error *run_enable_event(struct arguments *arguments)
{
    AUTO_RULE_EDIT struct rule_edit edit = {0};
    AUTO_BATCH struct batch batch = {enable_one, .data = &edit};

    TRY(read_selection(arguments, "all", &edit));
    TRY(read_model(arguments, &edit));
    VECTOR_FOR_EACH(name, &edit.names)
        add_rule(&edit, *name, edit.model.kind);
    if (edit.all && domain_takes(edit.domain, RULE_SYSCALL) && edit.kind == ANY_RULE_KIND)
        add_rule(&edit, "*", RULE_SYSCALL);
    batch.count = edit.rules.count;
    TRY(exit_with_code(arguments, batch_run(arguments, &batch)));
    arguments->exit_status = lttng_status(batch.refusal);

    struct element *events = add_list(result(), "events");

    for (size_t i = 0; i < batch.count; i++) {
        add_bool(describe_rule(events, &edit.rules.items[i]), "success", !batch.skipped[i]);
        if (!batch.skipped[i])
            announce_rule(&edit, &edit.rules.items[i]);
    }
    return NULL;
}

static struct error *disable_one(struct session_config *config, size_t item, void *data)
{
    struct rule_edit *edit = data;

    return config_disable_rules(config, edit->domain, edit->channel, edit->kind,
                                edit->all ? NULL : edit->names.items[item]);
}

static struct error *run_disable_event(struct arguments *arguments)
{
    AUTO_RULE_EDIT struct rule_edit edit = {0};
    AUTO_BATCH struct batch batch = {disable_one, .data = &edit};

    TRY(read_selection(arguments, "all-events", &edit));
    batch.count = edit.names.count;
    TRY(exit_with_code(arguments, batch_run(arguments, &batch)));

    const char *kind = edit.kind == ANY_RULE_KIND ? "any" : rule_kind_names[edit.kind];
    const char *channel_name = edit.channel ?: usual_channel_for(edit.kind);
    struct element *channel = add_object(result(), "channel");

    add_text(channel, "name", channel_name);

    struct element *events = add_list(channel, "events");

    VECTOR_FOR_EACH(name, &edit.names) {
        struct element *event = add_object(events, "event");

        add_text(event, "name", *name);
        add_bool(event, "enabled", false);
        add_bool(event, "success", true);
        if (edit.all)
            say("All %s events of type %s are disabled in channel %s", label_of(&edit), kind,
                channel_name);
        else
            say("%s %s of type %s disabled in channel %s for session %s", label_of(&edit), *name,
                kind, channel_name, batch.session);
    }
    return NULL;
}

#define PLACE_OPTIONS                                                            \
    DOMAIN_OPTIONS, LOGGING_OPTIONS, SESSION_OPTION,                             \
    {                                                                            \
        "channel", 'c', "CHANNEL", "In this channel, not " DEFAULT_CHANNEL_NAME, \
            .completion = COMPLETE_CHANNEL                                       \
    }

static const struct command_option enable_options[] = {
    PLACE_OPTIONS,
    {"all", 'a', .help = "Every event"},
    {"exclude", 'x', "NAMES", "Except those that match these names", .completion = COMPLETE_EVENT},
    {"filter", 'f', "EXPRESSION", .help = "Only when this is true, such as 'size > 4096'"},
    {"loglevel", 0, "LEVEL", .help = "Only events of this level or a more severe one"},
    {"loglevel-only", 0, "LEVEL", .help = "Only events of this level"},
    {"tracepoint", .help = "The names are of tracepoints (the default)"},
    {"syscall", .help = "The names are of system calls"},
    {"probe", 0, "PLACE", .help = "Probe the kernel at SYMBOL[+OFFSET] or an address"},
    {"function", 0, "PLACE", .help = "Probe a kernel function's entry and return"},
    {"userspace-probe", 0, "PLACE",
     .help = "Have the kernel probe PATH:SYMBOL or sdt:PATH:PROVIDER:NAME"},
    {0},
};

const struct command enable_event_command = {
    .name = "enable-event",
    .synopsis = "(--userspace | --kernel) [OPTION]... NAME[,NAME]...\n"
                "(--userspace | --kernel) [OPTION]... --all",
    .summary = "Add rules that say which events to record",
    .description = "In a name, * matches any run of characters. A rule takes effect at once. An "
                   "event that matches several rules of one channel is recorded there once. To "
                   "enable a disabled rule again, give it exactly as before. With --jul, --log4j, "
                   "--log4j2 or --python, names are of loggers.",
    .options = enable_options,
    .most_operands = 1,
    .operand_completion = COMPLETE_EVENT,
    .has_result = true,
    .run = run_enable_event,
};

static const struct command_option disable_options[] = {
    PLACE_OPTIONS,
    {"all-events", 'a', .help = "Every rule of the channel"},
    {"tracepoint", .help = "Only rules for tracepoints"},
    {"syscall", .help = "Only rules for system calls"},
    {"probe", .help = "Only kernel probes"},
    {"function", .help = "Only kernel function probes"},
    {"userspace-probe", .help = "Only user-space probes"},
    {0},
};

const struct command disable_event_command = {
    .name = "disable-event",
    .synopsis = "(--userspace | --kernel) (NAME[,NAME]... | --all-events)",
    .summary = "Disable rules",
    .description = "Give each name as `enable-event` had it: here, a * matches only itself.",
    .options = disable_options,
    .most_operands = 1,
    .operand_completion = COMPLETE_EVENT,
    .has_result = true,
    .run = run_disable_event,
};
