#include "cli/record/settings.h"

#include "analysis/symbols/modules.h"
#include "base/units.h"
#include "cli/record/preloads.h"
#include "cli/record/saves.h"
#include "shared/context/context.h"
#include "shared/filter/filter.h"
#include "sources/kernel/kernel.h"

#include <ctype.h>
#include <time.h>

enum {
    BLOCKS = 8,
    USUAL_RING_SIZE = 8 << 20,
    LEAST_USUAL_RING_SIZE = 1 << 20,
    MOST_USUAL_TOTAL = 256 << 20,
    MODULES_BLOCK_SIZE = 64 << 10,
    /* Events are on disk within a second, even the kernel's, which take up to 0.1 s to arrive. */
    FLUSH_PERIOD_US = 500000,
    STALL_LIMIT_US = 5000000,
};

const struct command_option record_options[] = {
    {"output", 'o', "DIR", "Write the trace to DIR, not to a new folder in ~/lttng-traces",
     .completion = COMPLETE_PATH},
    {"force", .help = "Replace the trace that is in DIR, once the command has started"},
    {"event", 'e', "PATTERN", "Record only the events that match; may be a list, and repeated",
     .completion = COMPLETE_EVENT},
    {"exclude", 'x', "PATTERN", "Leave out the events that match", .completion = COMPLETE_EVENT},
    {"filter", 'f', "EXPRESSION", .help = "Record only the events for which this is true"},
    {"context", 't', "TYPE", .help = "Add a context to each event, as `add-context` does"},
    {"functions", .help = "Record each call of a program built with -finstrument-functions"},
    {"malloc", .help = "Record each allocation and release of memory"},
    {"locks", .help = "Record each use of a lock, and each wait for a condition"},
    {"kernel", 'k', .help = "Record the command's system calls and scheduling too (needs root)"},
    {"no-ids", .help = "Leave out the process and thread ids"},
    {"discard", .help = "When a buffer is full, drop and count events instead of waiting"},
    {"wait-forever", .help = "Wait for room even if the recorder is stuck, not just for 5 s"},
    {"flight-recorder", .help = "Keep only the newest events, and write them at the end"},
    {"save-on-crash", .help = "Keep only the newest events, and write them if a program crashes"},
    {"save-on-slow", 0, "TIME|SPAN=TIME", .help = "The same if a span lasts longer than TIME"},
    {"save-on-hang", 0, "TIME|SPAN=TIME", .help = "The same without waiting for the span's end"},
    {"save-on-event", 0, "PATTERN", "The same if an event that matches happens",
     .completion = COMPLETE_EVENT},
    {"max-saves", 0, "COUNT", .help = "Stop saving on spans and events after this many, not 10"},
    {"buffer-size", 0, "SIZE", .help = "Each CPU's buffer; an event may fill an eighth of it"},
    {"prefault", .help = "Map the buffers at start-up, so that events take no page faults"},
    {"ordered-clock", .help = "Never stamp an effect before its cause on another CPU"},
    {"quiet", 'q', .help = "Show no progress and no summary, only problems"},
    {0},
};

static bool contains(const string_vector *strings, const char *text)
{
    VECTOR_FOR_EACH(string, strings) {
        if (strcmp(*string, text) == 0)
            return true;
    }
    return false;
}

/* Adds each item of every comma-separated value of an option, once. */
static struct error *collect(const struct arguments *arguments, const char *name,
                             string_vector *items)
{
    for (int index = 0; index < arguments->option_count; index++) {
        if (strcmp(arguments->options[index].option->name, name) != 0)
            continue;

        AUTO_FREE char *list = copy_string(arguments->options[index].value);
        char *rest = list;
        const char *item = strtok_r(list, ", \t\r\n", &rest);
        if (!item)
            return error_new("--%s needs a value that is not empty", name);
        for (; item; item = strtok_r(NULL, ", \t\r\n", &rest)) {
            if (!contains(items, item))
                *VECTOR_ADD(items) = copy_string(item);
        }
    }
    return NULL;
}

static struct rule_config *add_rule(struct channel_config *channel, const char *pattern,
                                    const char *filter)
{
    struct rule_config *rule = VECTOR_ADD(&channel->rules);

    *rule = (struct rule_config){
        .name = copy_string(pattern), .filter = copy_string(filter), .enabled = true};
    return rule;
}

static struct error *add_rules(const struct arguments *arguments, struct channel_config *channel)
{
    AUTO_STRINGS string_vector patterns = {0};
    AUTO_BUFFER struct buffer program = {0};
    const char *filter = option_value(arguments, "filter");

    TRY(collect(arguments, "event", &patterns));
    if (filter)
        TRY(filter_compile(filter, &program));
    if (!patterns.count)
        *VECTOR_ADD(&patterns) = copy_string("*");

    VECTOR_FOR_EACH(pattern, &patterns) {
        struct rule_config *rule = add_rule(channel, *pattern, filter);

        /* The list of loaded objects is not the program's own, so it must be asked for by name. */
        if (strcmp(*pattern, "*") == 0) {
            *VECTOR_ADD(&rule->exclusions) = copy_string("lttng_ust_statedump:*");
            *VECTOR_ADD(&rule->exclusions) = copy_string("lttng_ust_lib:*");
        }
        for (const struct preload *preload = preloads; preload->option; preload++) {
            if (option_given(arguments, preload->option) && strchr(*pattern, '*'))
                *VECTOR_ADD(&rule->exclusions) = copy_string(preload->events);
        }
        TRY(collect(arguments, "exclude", &rule->exclusions));
    }
    return NULL;
}

static void add_ids(struct channel_config *channel, bool with_process)
{
    if (with_process)
        *VECTOR_ADD(&channel->contexts) = copy_string("vpid");
    *VECTOR_ADD(&channel->contexts) = copy_string("vtid");
}

static struct error *add_contexts(const struct arguments *arguments, struct channel_config *channel)
{
    TRY(collect(arguments, "context", &channel->contexts));
    VECTOR_FOR_EACH(context, &channel->contexts)
        TRY(context_check(*context));
    return NULL;
}

static struct error *size_buffers(const struct arguments *arguments, struct channel_config *channel)
{
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    uint64_t size = USUAL_RING_SIZE;

    while (size > LEAST_USUAL_RING_SIZE && size * cpus > MOST_USUAL_TOTAL)
        size /= 2;
    TRY(option_size(arguments, "buffer-size", &size));
    if (size < 2 * CONFIG_MIN_BLOCK_SIZE || size > CONFIG_MAX_RING_SIZE)
        return error_new("--buffer-size must be between %s and %s",
                         show_size(2 * CONFIG_MIN_BLOCK_SIZE).text,
                         show_size(CONFIG_MAX_RING_SIZE).text);

    channel->block_size = CONFIG_MIN_BLOCK_SIZE;
    channel->block_count = 2;
    while (channel->block_size * channel->block_count < size)
        *(channel->block_count < BLOCKS ? &channel->block_count : &channel->block_size) *= 2;
    return NULL;
}

/* The command's file name, as far as it is fit to name a session and a folder. */
static char *session_name(const char *command)
{
    const char *slash = strrchr(command, '/');
    char *name = format_string("%.64s", slash && slash[1] ? slash + 1 : *command ? command : "_");

    for (char *at = name; *at; at++) {
        if (!isascii(*at) || !(isalnum(*at) || (at != name && strchr("-+.", *at))))
            *at = '_';
    }
    return name;
}

/* The channel moves when the next is added. */
static struct error *add_channel(const struct arguments *arguments, struct session_config *config,
                                 const char *name, struct channel_config **added)
{
    struct channel_config *channel = *added = VECTOR_ADD(&config->channels);

    *channel = channel_config_default(config->mode, DOMAIN_USER, false);
    channel->name = copy_string(name);
    channel->prefault = option_given(arguments, "prefault");
    channel->ordered_clock = option_given(arguments, "ordered-clock");
    channel->switch_timer_us = config->mode == SESSION_SNAPSHOT ? 0 : FLUSH_PERIOD_US;
    if (config->mode != SESSION_SNAPSHOT && !option_given(arguments, "discard")) {
        channel->blocking_timeout_us = BLOCK_FOREVER;
        channel->stall_limit_us = option_given(arguments, "wait-forever") ? 0 : STALL_LIMIT_US;
    }
    return size_buffers(arguments, channel);
}

static struct error *add_preload_channels(const struct arguments *arguments,
                                          struct session_config *config)
{
    /* Beside --event, a filter is about the fields of those events. */
    const char *filter =
        option_given(arguments, "event") ? NULL : option_value(arguments, "filter");
    struct channel_config *channel = NULL;

    for (const struct preload *preload = preloads; preload->option; preload++) {
        if (!option_given(arguments, preload->option))
            continue;
        TRY(options_exclusive(arguments, preload->option, "no-ids", NULL));
        TRY(add_channel(arguments, config, preload->option, &channel));
        TRY(collect(arguments, "exclude", &add_rule(channel, preload->events, filter)->exclusions));
        for (size_t i = 0; filter && i < COUNT_OF(preload->unfiltered) && preload->unfiltered[i];
             i++)
            TRY(collect(arguments, "exclude",
                        &add_rule(channel, preload->unfiltered[i], NULL)->exclusions));
        add_ids(channel, preload->needs_process_id);
        if (preload->needs_caller)
            *VECTOR_ADD(&channel->contexts) = copy_string("ip");
        TRY(add_contexts(arguments, channel));
    }
    if (!channel)
        return NULL;

    /* Apart, so that no burst can push out what gives the addresses their names. */
    TRY(add_channel(arguments, config, MODULES_CHANNEL, &channel));
    channel->block_size = MODULES_BLOCK_SIZE;
    channel->block_count = BLOCKS;
    add_rule(channel, "lttng_ust_statedump:*", NULL);
    add_rule(channel, "lttng_ust_lib:*", NULL);
    add_ids(channel, true);
    return NULL;
}

/* Its tracker lets no process through until the command's is added. */
static struct error *add_kernel_channel(const struct arguments *arguments,
                                        struct session_config *config)
{
    static const char *const tracepoints[] = {
        "sched_switch",       "sched_waking",       "sched_wakeup*",      "sched_migrate_task",
        "sched_process_fork", "sched_process_exec", "sched_process_exit", "lttng_statedump_*",
    };
    static const char *const contexts[] = {"pid", "tid", "procname"};
    struct channel_config *channel = VECTOR_ADD(&config->channels);

    *channel = channel_config_default(config->mode, DOMAIN_KERNEL, false);
    channel->name = copy_string(DEFAULT_CHANNEL_NAME);
    channel->read_timer_us = 0;
    channel->switch_timer_us = config->mode == SESSION_SNAPSHOT ? 0 : FLUSH_PERIOD_US;
    for (size_t index = 0; index < COUNT_OF(tracepoints); index++)
        add_rule(channel, tracepoints[index], NULL);
    add_rule(channel, "*", NULL)->kind = RULE_SYSCALL;
    for (size_t index = 0; index < COUNT_OF(contexts); index++)
        *VECTOR_ADD(&channel->contexts) = copy_string(contexts[index]);
    config->trackers[DOMAIN_KERNEL][TRACKED_PID].restricted = true;
    TRY(size_buffers(arguments, channel));
    TRY(kernel_check_channel(channel, NULL));
    return kernel_check_trackers(config->trackers[DOMAIN_KERNEL]);
}

struct error *record_settings(const struct arguments *arguments, struct session_config **settings)
{
    AUTO(session_config_free) struct session_config *config = NEW(struct session_config);
    const bool flight_recorder =
        option_given(arguments, "flight-recorder") || saves_are_wanted(arguments);

    TRY(options_exclusive(arguments, "discard", "wait-forever", "flight-recorder", NULL));
    if (flight_recorder && option_given(arguments, "wait-forever"))
        return error_new("--wait-forever and the --save-on options exclude each other");
    config->name = session_name(arguments->operands[0]);
    config->mode = flight_recorder ? SESSION_SNAPSHOT : SESSION_NORMAL;
    config->created = time(NULL);

    struct channel_config *channel;
    TRY(add_channel(arguments, config, DEFAULT_CHANNEL_NAME, &channel));
    TRY(add_rules(arguments, channel));
    if (!option_given(arguments, "no-ids"))
        add_ids(channel, true);
    TRY(add_contexts(arguments, channel));
    TRY(add_preload_channels(arguments, config));
    if (option_given(arguments, "kernel"))
        TRY(add_kernel_channel(arguments, config));
    TRY(session_config_check(config));
    *settings = TAKE(config);
    return NULL;
}
