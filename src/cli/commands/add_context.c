#include "base/starts_with.h"
#include "cli/session/batch.h"
#include "saved/vocabulary.h"
#include "shared/context/context.h"

enum {
    EXIT_UNKNOWN_CONTEXT = 3
};

struct context_edit {
    const struct logging_domain *logging; /* or NULL */
    enum domain domain;
    const char *channel;
    const string_vector *types;
};

static struct element *describe_context(struct element *contexts, const char *type)
{
    struct element *context = add_context(contexts, type);

    add_text(context, "symbol", type);
    return context;
}

static void list_contexts(void)
{
    static const char *const kernel_only[] = {"pid", "tid", "prio"};
    AUTO_STRINGS string_vector types = {0};
    struct element *contexts = add_list(result(), "contexts");

    for (size_t i = 0; i < COUNT_OF(kernel_only); i++)
        *VECTOR_ADD(&types) = copy_string(kernel_only[i]);
    context_list(&types);
    for (size_t i = 0, count = types.count; i < count; i++) {
        char *of_cpu = starts_with(types.items[i], "perf:thread:")
                           ? format_string("perf:cpu:%s", types.items[i] + strlen("perf:thread:"))
                           : NULL;

        if (of_cpu)
            *VECTOR_ADD(&types) = of_cpu;
    }
    VECTOR_FOR_EACH(type, &types) {
        say("%s", *type);
        /* A reader that checks the XML against LTTng 2.13's schema would refuse the whole list. */
        describe_context(contexts, *type)->json_only =
            strcmp(*type, ACQUIRING_STACK_CONTEXT) == 0 || strcmp(*type, "cpu_id") == 0;
    }
}

static struct error *add_one(struct session_config *config, size_t item, void *data)
{
    struct context_edit *edit = data;

    if (edit->logging)
        return config_add_logging_context(config, edit->logging->kind, edit->types->items[item]);
    return config_add_context(config, edit->domain, edit->channel, edit->types->items[item]);
}

static struct error *read_types(struct arguments *arguments, enum domain domain,
                                string_vector *types)
{
    FOR_EACH_GIVEN(given, arguments, "type")
        TRY(split_list(given->value, "context after --type", types));
    if (!types->count)
        return error_remedy(error_new("Missing context type"),
                            "Give --type=TYPE. `sillage add-context --list` shows the types.");
    VECTOR_FOR_EACH(type, types) {
        struct error *error =
            domain_is_in_programs(domain) ? context_parse(*type, &(struct context_spec){0}) : NULL;

        if (error) {
            arguments->exit_status = EXIT_UNKNOWN_CONTEXT;
            return error;
        }
    }
    return NULL;
}

static struct error *run_add_context(struct arguments *arguments)
{
    AUTO_STRINGS string_vector types = {0};
    struct context_edit edit = {.channel = option_value(arguments, "channel"), .types = &types};
    AUTO_BATCH struct batch batch = {add_one, .data = &edit};

    if (option_given(arguments, "list")) {
        TRY(options_exclusive(arguments, "list", "type", NULL));
        list_contexts();
        return NULL;
    }
    TRY(choose_domain(arguments, &edit.domain));
    edit.logging = chosen_logging_domain(arguments);
    if (edit.logging && edit.channel && strcmp(edit.channel, edit.logging->channel) != 0)
        return error_new("That domain has only the channel %s", edit.logging->channel);
    edit.channel = edit.logging ? edit.logging->channel : edit.channel;
    TRY(read_types(arguments, edit.domain, &types));
    batch.count = types.count;

    struct error *error = batch_run(arguments, &batch);

    if (batch.refusal || (error && error->code))
        arguments->exit_status = EXIT_WARNING;
    TRY(error);

    struct element *contexts = add_list(result(), "contexts");

    for (size_t i = 0; i < types.count; i++) {
        add_bool(describe_context(contexts, types.items[i]), "success", !batch.skipped[i]);
        if (!batch.skipped[i])
            say("%s context %s added to %s%s", domain_table[edit.domain].label, types.items[i],
                edit.channel ? "channel " : "all channels", edit.channel ?: "");
    }
    return NULL;
}

static const struct command_option options[] = {
    DOMAIN_OPTIONS,
    LOGGING_OPTIONS,
    SESSION_OPTION,
    {"channel", 'c', "CHANNEL", "Only to this channel", .completion = COMPLETE_CHANNEL},
    {"type", 't', "TYPE", .help = "A context to add, such as vpid, vtid or procname"},
    {"list", .help = "Print the types"},
    {0},
};

const struct command add_context_command = {
    .name = "add-context",
    .synopsis = "(--userspace | --kernel) --type=TYPE...\n--list",
    .summary = "Add fields, such as the thread's id, to every event",
    .description = "Contexts can be added at any time, and never removed. A perf counter that this "
                   "machine or this user cannot open is refused.",
    .options = options,
    .has_result = true,
    .run = run_add_context,
};
