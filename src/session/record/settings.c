#include "session/record/settings.h"

#include "analysis/symbols/modules.h"
#include "base/list.h"
#include "base/units.h"
#include "session/discovery/procfs.h"
#include "shared/context/context.h"
#include "shared/filter/filter.h"
#include "sources/choice/choice.h"
#include "sources/kernel/kernel.h"
#include "sources/sample/sample.h"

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
    USUAL_MOST_SAVES = 10,
};

struct record_settings record_settings_default(void)
{
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    uint64_t size = USUAL_RING_SIZE;

    while (size > LEAST_USUAL_RING_SIZE && size * cpus > MOST_USUAL_TOTAL)
        size /= 2;
    return (struct record_settings){.buffer_size = size, .most_saves = USUAL_MOST_SAVES};
}

void record_settings_clear(struct record_settings *settings)
{
    function_choice_free(TAKE(settings->function_choice));
    string_vector_free(&settings->events);
    string_vector_free(&settings->exclusions);
    string_vector_free(&settings->contexts);
    VECTOR_FOR_EACH(trigger, &settings->save_on)
        trigger_clear(trigger);
    VECTOR_FREE(&settings->save_on);
}

struct condition *record_settings_save_on(struct record_settings *settings,
                                          enum condition_kind kind, char *pattern)
{
    struct trigger *trigger = VECTOR_ADD(&settings->save_on);

    trigger->condition.kind = kind;
    trigger->condition.rule.name = pattern;
    VECTOR_ADD(&trigger->actions)->period = 1;
    return &trigger->condition;
}

static void add_all(string_vector *to, const string_vector *strings)
{
    VECTOR_FOR_EACH(string, strings)
        if (!strings_contain(to, *string))
            *VECTOR_ADD(to) = copy_string(*string);
}

static struct rule_config *add_rule(struct channel_config *channel, const char *pattern,
                                    const char *filter)
{
    struct rule_config *rule = VECTOR_ADD(&channel->rules);

    *rule = (struct rule_config){
        .name = copy_string(pattern), .filter = copy_string(filter), .enabled = true};
    return rule;
}

static struct error *add_rules(const struct record_settings *settings,
                               struct channel_config *channel)
{
    AUTO_STRINGS string_vector patterns = {0};
    AUTO_BUFFER struct buffer program = {0};

    if (settings->filter)
        TRY(filter_compile(settings->filter, &program));
    add_all(&patterns, &settings->events);
    if (!patterns.count)
        *VECTOR_ADD(&patterns) = copy_string("*");
    VECTOR_FOR_EACH(pattern, &patterns) {
        struct rule_config *rule = add_rule(channel, *pattern, settings->filter);

        /* The list of loaded objects is not the program's own, so it must be asked for by name. */
        if (strcmp(*pattern, "*") == 0) {
            *VECTOR_ADD(&rule->exclusions) = copy_string("lttng_ust_statedump:*");
            *VECTOR_ADD(&rule->exclusions) = copy_string("lttng_ust_lib:*");
        }
        for (const struct preload *preload = preloads; preload->option; preload++) {
            if (settings->preloads & preload_bit(preload) && strchr(*pattern, '*'))
                *VECTOR_ADD(&rule->exclusions) = copy_string(preload->events);
        }
        add_all(&rule->exclusions, &settings->exclusions);
    }
    return NULL;
}

static void add_ids(struct channel_config *channel, bool with_process)
{
    if (with_process)
        *VECTOR_ADD(&channel->contexts) = copy_string("vpid");
    *VECTOR_ADD(&channel->contexts) = copy_string("vtid");
}

static struct error *add_contexts(const struct record_settings *settings,
                                  struct channel_config *channel)
{
    VECTOR_FOR_EACH(context, &settings->contexts)
        TRY(context_check(*context));
    add_all(&channel->contexts, &settings->contexts);
    return NULL;
}

static struct error *size_buffers(const struct record_settings *settings,
                                  struct channel_config *channel)
{
    const uint64_t size = settings->buffer_size;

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
static struct error *add_channel(const struct record_settings *settings,
                                 struct session_config *config, const char *name,
                                 struct channel_config **added)
{
    struct channel_config *channel = *added = VECTOR_ADD(&config->channels);

    *channel = channel_config_default(config->mode, DOMAIN_USER, false);
    channel->name = copy_string(name);
    channel->prefault = settings->prefaults;
    channel->ordered_clock = settings->orders_clock;
    channel->switch_timer_us = config->mode == SESSION_SNAPSHOT ? 0 : FLUSH_PERIOD_US;
    if (config->mode != SESSION_SNAPSHOT && !settings->discards) {
        channel->blocking_timeout_us = BLOCK_FOREVER;
        channel->stall_limit_us = settings->waits_forever ? 0 : STALL_LIMIT_US;
    }
    return size_buffers(settings, channel);
}

static struct error *add_preload_channels(const struct record_settings *settings,
                                          struct session_config *config)
{
    /* Beside --event, a filter is about the fields of those events. */
    const char *filter = settings->events.count ? NULL : settings->filter;
    struct channel_config *channel = NULL;

    for (const struct preload *preload = preloads; preload->option; preload++) {
        if (!(settings->preloads & preload_bit(preload)))
            continue;
        TRY(add_channel(settings, config, preload->option, &channel));
        add_all(&add_rule(channel, preload->events, filter)->exclusions, &settings->exclusions);
        for (const char *const *name = preload->unfiltered; filter && *name; name++)
            add_all(&add_rule(channel, *name, NULL)->exclusions, &settings->exclusions);
        add_ids(channel, preload->needs_process_id);
        if (preload->needs_caller)
            *VECTOR_ADD(&channel->contexts) = copy_string("ip");
        TRY(add_contexts(settings, channel));
        if (preload->needs_caller && !contexts_have_stack(&settings->contexts))
            *VECTOR_ADD(&channel->contexts) = copy_string(ACQUIRING_STACK_CONTEXT);
    }
    if (!channel)
        return NULL;

    /* Apart, so that no burst can push out what gives the addresses their names. */
    TRY(add_channel(settings, config, MODULES_CHANNEL, &channel));
    channel->block_size = MODULES_BLOCK_SIZE;
    channel->block_count = BLOCKS;
    add_rule(channel, "lttng_ust_statedump:*", NULL);
    add_rule(channel, "lttng_ust_lib:*", NULL);
    add_ids(channel, true);
    return NULL;
}

/* Its tracker lets no process through until the command's is added. */
static struct error *add_kernel_channel(const struct record_settings *settings,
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
    if (strings_contain(&settings->contexts, STACK_CONTEXT))
        *VECTOR_ADD(&channel->contexts) = copy_string(STACK_CONTEXT);
    config->trackers[DOMAIN_KERNEL][TRACKED_PID].restricted = true;
    TRY(size_buffers(settings, channel));
    TRY(kernel_check_channel(channel, NULL));
    return kernel_check_trackers(config->trackers[DOMAIN_KERNEL]);
}

static struct error *add_sample_channel(const struct record_settings *settings,
                                        struct session_config *config)
{
    struct channel_config *channel = VECTOR_ADD(&config->channels);

    *channel = channel_config_default(config->mode, DOMAIN_SAMPLES, false);
    channel->name = copy_string("sample");
    channel->switch_timer_us = config->mode == SESSION_SNAPSHOT ? 0 : FLUSH_PERIOD_US;
    channel->sampling.period_ns = 1000000000 / settings->sample_rate;
    channel->sampling.is_running = settings->pid;
    add_ids(channel, true);
    config->trackers[DOMAIN_SAMPLES][TRACKED_PID].restricted = true;
    TRY(size_buffers(settings, channel));
    return sample_source_ops.check_channel(channel, NULL);
}

struct error *record_session_config(const struct record_settings *settings,
                                    struct session_config **made)
{
    AUTO(session_config_free) struct session_config *config = NEW(struct session_config);
    AUTO_FREE char *running = settings->pid ? procfs_name(settings->pid) : NULL;

    config->name = session_name(running ?: settings->command[0]);
    config->mode =
        settings->saves_at_end || settings->save_on.count ? SESSION_SNAPSHOT : SESSION_NORMAL;
    config->trace_format = settings->trace_format;
    config->compresses = settings->compresses;
    config->created = time(NULL);

    struct channel_config *channel;
    TRY(add_channel(settings, config, DEFAULT_CHANNEL_NAME, &channel));
    TRY(add_rules(settings, channel));
    if (!settings->without_ids)
        add_ids(channel, true);
    TRY(add_contexts(settings, channel));
    TRY(add_preload_channels(settings, config));
    if (settings->with_kernel)
        TRY(add_kernel_channel(settings, config));
    if (settings->pid) {
        struct tracker_config *tracker = &config->trackers[DOMAIN_USER][TRACKED_VPID];

        tracker->restricted = true;
        VECTOR_ADD(&tracker->values)->id = procfs_inner_pid(settings->pid) ?: settings->pid;
    }
    if (settings->sample_rate)
        TRY(add_sample_channel(settings, config));
    TRY(session_config_check(config));
    *made = TAKE(config);
    return NULL;
}
