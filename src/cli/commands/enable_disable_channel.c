#include "base/starts_with.h"
#include "base/units.h"
#include "cli/session/batch.h"
#include "cli/session/listing_mi.h"

#include <inttypes.h>

struct channel_edit {
    const struct arguments *arguments;
    enum domain domain;
    const string_vector *names;
    struct channel_config attributes;
    bool has_attributes;
};

static struct error *read_timer(const struct arguments *arguments, const char *name,
                                uint64_t *microseconds)
{
    uint64_t nanoseconds = *microseconds * 1000;

    TRY(option_duration(arguments, name, 1000, &nanoseconds));
    *microseconds = nanoseconds / 1000 + (nanoseconds % 1000 != 0);
    return NULL;
}

static void raise_to(uint64_t *value, uint64_t least, const char *option, const char *reason)
{
    if (*value >= least)
        return;

    AUTO(error_free)
    struct error *warning = error_new("--%s is rounded up from %" PRIu64 " to %" PRIu64 ", %s",
                                      option, *value, least, reason);

    warn(warning);
    *value = least;
}

static struct error *round_up(uint64_t *value, uint64_t least, const char *option)
{
    if (!*value)
        return error_new("--%s cannot be 0", option);
    while (least < *value && least <= CONFIG_MAX_RING_SIZE)
        least *= 2;
    if (least > CONFIG_MAX_RING_SIZE)
        *value = least;
    raise_to(value, least, option, "a power of 2");
    return NULL;
}

static struct error *read_sizes(const struct arguments *arguments, struct channel_config *channel)
{
    TRY(option_size(arguments, "subbuf-size", &channel->block_size));
    TRY(option_count(arguments, "num-subbuf", &channel->block_count));
    TRY(option_size(arguments, "tracefile-size", &channel->file_size));
    TRY(option_count(arguments, "tracefile-count", &channel->file_count));
    TRY(round_up(&channel->block_size, CONFIG_MIN_BLOCK_SIZE, "subbuf-size"));
    TRY(round_up(&channel->block_count, 2, "num-subbuf"));
    if (channel->file_size)
        raise_to(&channel->file_size, channel->block_size, "tracefile-size", "a sub-buffer's size");
    return NULL;
}

static struct error *read_blocking(const struct arguments *arguments,
                                   struct channel_config *channel)
{
    const char *text = option_value(arguments, "blocking-timeout") ?: "";
    uint64_t microseconds = 0;

    if (strcmp(text, "inf") == 0) {
        channel->blocking_timeout_us = BLOCK_FOREVER;
        return NULL;
    }
    TRY(read_timer(arguments, "blocking-timeout", &microseconds));
    channel->blocking_timeout_us = (int64_t)microseconds;
    return NULL;
}

static struct error *read_reclaim(const char *text, struct channel_config *channel)
{
    static const char by_age[] = "older-than:";
    uint64_t age_ns;

    if (strcmp(text, "off") == 0 || strcmp(text, "consumed") == 0) {
        channel->reclaim = strcmp(text, "off") == 0 ? RECLAIM_OFF : RECLAIM_CONSUMED;
        return NULL;
    }
    if (!starts_with(text, by_age) || !parse_duration(text + strlen(by_age), 1000, &age_ns))
        return error_remedy(error_new("--auto-reclaim-memory cannot be \"%s\"", text),
                            "Give off, consumed or older-than:AGE, such as older-than:30s.");
    channel->reclaim = RECLAIM_OLDER_THAN;
    channel->reclaim_age_us = age_ns / 1000 + (age_ns % 1000 != 0);
    return NULL;
}

static struct error *read_memory_policies(const struct arguments *arguments,
                                          struct channel_config *channel)
{
    int per_channel = false, preallocate = false;

    TRY(option_word(arguments, "buffer-allocation", OPTION_WORDS("per-cpu", "per-channel"),
                    &per_channel));
    TRY(option_word(arguments, "buffer-preallocation", OPTION_WORDS("on-demand", "preallocate"),
                    &preallocate));
    if (channel->prefault && !preallocate && option_given(arguments, "buffer-preallocation"))
        return error_new("--prefault and --buffer-preallocation=on-demand exclude each other");
    channel->per_channel = per_channel;
    channel->preallocate = preallocate;
    return read_reclaim(option_value(arguments, "auto-reclaim-memory") ?: "off", channel);
}

enum buffer_owner {
    OWNER_UNSAID = -1,
    OWNER_USER,
    OWNER_PROCESS,
    OWNER_SYSTEM,
};

static struct error *read_attributes(const struct arguments *arguments,
                                     const struct session_config *config, enum domain domain,
                                     struct channel_config *channel)
{
    const char *output = option_value(arguments, "output") ?: "mmap";
    int owner = option_given(arguments, "buffers-uid")      ? OWNER_USER
                : option_given(arguments, "buffers-pid")    ? OWNER_PROCESS
                : option_given(arguments, "buffers-global") ? OWNER_SYSTEM
                                                            : OWNER_UNSAID;

    TRY(options_exclusive(arguments, "buffer-ownership", "buffers-uid", "buffers-pid",
                          "buffers-global", NULL));
    TRY(option_word(arguments, "buffer-ownership", OPTION_WORDS("user", "process", "system"),
                    &owner));
    TRY(options_exclusive(arguments, "discard", "overwrite", NULL));

    const bool per_process = owner == OWNER_PROCESS;
    const bool chose_user_buffers = per_process || owner == OWNER_USER;

    if (domain_is_in_programs(domain) ? owner == OWNER_SYSTEM : chose_user_buffers)
        return error_new("The kernel domain has global buffers, and user space does not");
    if (strcmp(output, "mmap") != 0 &&
        (strcmp(output, "splice") != 0 || domain_is_in_programs(domain)))
        return error_remedy(
            error_new("--output cannot be \"%s\"", output),
            "Give mmap or, for the kernel, splice. To name a folder, see `create`.");

    *channel = chose_user_buffers ? channel_config_default(config->mode, domain, per_process)
                                  : config_next_channel(config, domain);
    channel->overwrite = option_given(arguments, "overwrite") ||
                         (channel->overwrite && !option_given(arguments, "discard"));
    channel->prefault = option_given(arguments, "prefault");
    channel->ordered_clock = option_given(arguments, "ordered-clock");
    TRY(read_timer(arguments, "switch-timer", &channel->switch_timer_us));
    TRY(read_timer(arguments, "read-timer", &channel->read_timer_us));
    TRY(read_timer(arguments, "monitor-timer", &channel->monitor_timer_us));
    TRY(read_timer(arguments, "watchdog-timer", &channel->watchdog_timer_us));
    TRY(read_memory_policies(arguments, channel));
    TRY(read_blocking(arguments, channel));
    if (channel->blocking_timeout_us && channel->overwrite &&
        !option_given(arguments, "overwrite")) {
        error_warn(error_new("A snapshot session's channel overwrites, so it never blocks"));
        channel->blocking_timeout_us = 0;
    }
    return read_sizes(arguments, channel);
}

static struct error *enable_one(struct session_config *config, size_t item, void *data)
{
    struct channel_edit *edit = data;

    if (!edit->has_attributes)
        TRY(read_attributes(edit->arguments, config, edit->domain, &edit->attributes));
    edit->has_attributes = true;
    return config_enable_channel(config, edit->names->items[item], &edit->attributes);
}

static struct error *disable_one(struct session_config *config, size_t item, void *data)
{
    struct channel_edit *edit = data;

    return config_disable_channel(config, edit->domain, edit->names->items[item]);
}

static struct error *set_enabled(struct arguments *arguments, bool enabled)
{
    AUTO_STRINGS string_vector names = {0};
    struct channel_edit edit = {arguments, .names = &names};
    AUTO_BATCH struct batch batch = {enabled ? enable_one : disable_one, .data = &edit};
    AUTO_REPLY struct reply reply = {0};

    TRY(choose_domain(arguments, &edit.domain));
    TRY(split_list(arguments->operands[0], "channel name", &names));
    batch.count = names.count;

    struct error *error = batch_run(arguments, &batch);

    if (batch.refusal || (error && !enabled && error->code))
        arguments->exit_status = EXIT_WARNING;
    TRY(error);
    if (enabled && general.format != FORMAT_TEXT)
        TRY(ask_about(REQUEST_GET, batch.session, &reply));

    struct element *channels = add_list(result(), "channels");

    for (size_t i = 0; i < batch.count; i++) {
        const char *name = names.items[i];
        const struct session_config *config = reply.session.config;
        const struct channel_config *added =
            config ? session_config_find_channel(config, edit.domain, name) : NULL;
        struct element *channel = add_object(channels, "channel");

        add_text(channel, "name", name);
        add_bool(channel, "enabled", enabled);
        if (added)
            describe_attributes(channel, config, added, &(struct channel_report){0});
        add_bool(channel, "success", !batch.skipped[i]);
        if (!batch.skipped[i])
            say("%s channel %s %s for session %s", domain_table[edit.domain].label, name,
                enabled ? "enabled" : "disabled", batch.session);
    }
    return NULL;
}

static struct error *run_enable_channel(struct arguments *arguments)
{
    return set_enabled(arguments, true);
}

static struct error *run_disable_channel(struct arguments *arguments)
{
    return set_enabled(arguments, false);
}

static const struct command_option enable_options[] = {
    DOMAIN_OPTIONS,
    SESSION_OPTION,
    {"discard", .help = "When the buffers are full, drop new events and count them (the default)"},
    {"overwrite", .help = "When they are full, drop the oldest (the default for snapshots)"},
    {"blocking-timeout", 0, "TIME",
     .help = "When they are full, make the program wait this long, or `inf`"},
    {"subbuf-size", 0, "SIZE",
     .help = "Of each sub-buffer (512k; 16k per process; 1M for the kernel)"},
    {"num-subbuf", 0, "COUNT", .help = "Sub-buffers for each CPU (4)"},
    {"buffer-ownership", 0, "OWNER",
     .help =
         "One set of buffers for each `user` (the default) or `process`; the kernel's is `system`"},
    {"buffers-uid", .help = "The same as --buffer-ownership=user"},
    {"buffers-pid", .help = "The same as --buffer-ownership=process"},
    {"buffers-global", .help = "The same as --buffer-ownership=system"},
    {"buffer-allocation", 0, "POLICY",
     .help = "per-cpu (the default), or per-channel for one buffer that all CPUs share"},
    {"buffer-preallocation", 0, "POLICY",
     .help = "Take memory on-demand (the default), or preallocate it at start"},
    {"auto-reclaim-memory", 0, "WHEN",
     .help = "Give memory back: off (the default), consumed or older-than:AGE"},
    {"watchdog-timer", 0, "PERIOD", .help = "Has no effect, as no program can stall a buffer"},
    {"switch-timer", 0, "PERIOD", .help = "Write out unfinished sub-buffers this often"},
    {"read-timer", 0, "PERIOD",
     .help = "Look for full sub-buffers this often, so that programs never make a system call to "
             "announce one"},
    {"monitor-timer", 0, "PERIOD",
     .help = "Sample the buffers' fill this often, for triggers (1 s)"},
    {"tracefile-size", 'C', "SIZE", .help = "Start a new file when one would pass this size"},
    {"tracefile-count", 'W', "COUNT", .help = "Keep only this many files for each CPU"},
    {"prefault", .help = "Touch the buffers at start, so that events take no page faults"},
    {"ordered-clock",
     .help = "Never stamp an effect before its cause on another CPU, at some cost to each event"},
    {"output", 0, "TYPE", .help = "mmap or, for the kernel, splice; both give the same trace"},
    {0},
};

const struct command enable_channel_command = {
    .name = "enable-channel",
    .synopsis = "(--userspace | --kernel) [OPTION]... CHANNEL[,CHANNEL]...",
    .summary = "Create channels, or enable disabled ones",
    .description =
        "A channel is a set of buffers with its own rules, contexts and files. It can be "
        "added at any time, and its attributes then stay as they are. A time or a "
        "period is in microseconds, unless it ends with ms, s, m or h.",
    .options = enable_options,
    .most_operands = 1,
    .operand_completion = COMPLETE_CHANNEL,
    .has_result = true,
    .run = run_enable_channel,
};

const struct command disable_channel_command = {
    .name = "disable-channel",
    .synopsis = "(--userspace | --kernel) CHANNEL[,CHANNEL]...",
    .summary = "Keep channels from recording",
    .options = (const struct command_option[]){DOMAIN_OPTIONS, SESSION_OPTION, {0}},
    .most_operands = 1,
    .operand_completion = COMPLETE_CHANNEL,
    .has_result = true,
    .run = run_disable_channel,
};
