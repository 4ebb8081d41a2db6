/* What makes a configuration acceptable, wherever it came from. */
#include "config/config.h"

#include "base/units.h"
#include "config/edit.h"
#include "config/logging.h"
#include "config/probe_location.h"
#include "config/refusal.h"

#include <limits.h>

#define INVALID(...) REFUSE(REFUSED_INVALID, __VA_ARGS__)

static struct error *check_count(size_t count, size_t limit, const char *what)
{
    if (count <= limit)
        return NULL;
    return REFUSE(REFUSED_LIMIT, "The limit is %s %s", show_count(limit).text, what);
}

static struct error *check_length(const char *text, size_t limit, const char *what)
{
    if (!text || !*text)
        return REFUSE(REFUSED_NAME, "%s cannot be empty", what);
    if (strlen(text) > limit)
        return REFUSE(REFUSED_NAME, "%s cannot be longer than %zu bytes", what, limit);
    return NULL;
}

/* Such a name becomes part of a path, and must stay inside the output folder. */
static struct error *check_file_name(const char *name, size_t limit, const char *what)
{
    TRY(check_length(name, limit, what));
    if (!strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        return NULL;
    return error_remedy(REFUSE(REFUSED_NAME, "%s cannot be \"%s\"", what, name),
                        "Choose one without a slash, other than \".\" and \"..\".");
}

static struct error *check_destination(const char *destination, const char *what)
{
    TRY(check_length(destination, PATH_MAX - 1, what));
    if (destination_is_remote(destination) && !strstr(destination, "://"))
        return INVALID("%s must be an absolute path or a URL, not \"%s\"", what, destination);
    return NULL;
}

static struct error *check_timer(uint64_t microseconds, const char *what)
{
    if (microseconds <= CONFIG_MAX_TIMER_US)
        return NULL;
    return INVALID("The %s cannot be longer than 71 minutes", what);
}

static struct error *check_rule(const struct rule_config *rule, enum domain domain)
{
    const bool is_logging = logging_domain_of(rule->kind);
    const bool is_probe =
        rule->kind != RULE_TRACEPOINT && rule->kind != RULE_SYSCALL && !is_logging;

    TRY(check_length(rule->name, CONFIG_MAX_NAME, "An event's name"));
    if (is_logging && domain != DOMAIN_USER)
        return INVALID("--%s needs a user-space channel", rule_kind_names[rule->kind]);
    if (!domain_takes(domain, rule->kind))
        return error_remedy(INVALID("--%s needs the kernel domain", rule_kind_names[rule->kind]),
                            "Give --kernel.");
    if (!domain_table[domain].has_log_levels && rule->level_match != LEVEL_ANY)
        return INVALID("%s events have no log level", domain_table[domain].label);
    if (!is_logging && rule->level_match != LEVEL_ANY && (rule->level < 0 || rule->level > 14))
        return INVALID("There is no log level %d", rule->level);
    if (is_probe)
        TRY(check_length(rule->location, 2 * PATH_MAX, "A probe's location"));
    else if (rule->location)
        return INVALID("Only a probe has a location");
    if (is_probe) {
        AUTO_LOCATION struct probe_location location = {0};

        TRY(probe_location_parse(rule->kind, rule->location, &location));
    }
    if (rule->filter)
        TRY(error_code(check_length(rule->filter, CONFIG_MAX_FILTER, "A filter"), REFUSED_FILTER));
    TRY(check_count(rule->exclusions.count, CONFIG_MAX_EXCLUSIONS, "exclusions in a rule"));
    VECTOR_FOR_EACH(exclusion, &rule->exclusions)
        TRY(check_length(*exclusion, CONFIG_MAX_NAME, "An excluded name"));
    return NULL;
}

static bool is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

static struct error *check_buffers(const struct channel_config *channel)
{
    if (!is_power_of_two(channel->block_size) || channel->block_size < CONFIG_MIN_BLOCK_SIZE)
        return INVALID("The sub-buffer size must be a power of two, and at least %d",
                       CONFIG_MIN_BLOCK_SIZE);
    if (!is_power_of_two(channel->block_count) || channel->block_count < 2)
        return INVALID("The sub-buffer count must be a power of two, and at least 2");
    if (channel->block_count > CONFIG_MAX_RING_SIZE / channel->block_size)
        return error_remedy(REFUSE(REFUSED_LIMIT,
                                   "A channel's buffers cannot exceed %s for each CPU",
                                   show_size(CONFIG_MAX_RING_SIZE).text),
                            "Lower --subbuf-size or --num-subbuf.");
    if (channel->blocking_timeout_us < BLOCK_FOREVER)
        return INVALID("The blocking timeout cannot be negative");
    if (channel->blocking_timeout_us && channel->overwrite)
        return INVALID("A channel that overwrites cannot have a blocking timeout");
    if (!domain_is_in_programs(channel->domain) && channel->blocking_timeout_us)
        return INVALID("A %s channel cannot have a blocking timeout",
                       domain_names[channel->domain]);
    if (!domain_is_in_programs(channel->domain) && channel->per_process)
        return REFUSE(REFUSED_BUFFER_TYPE, "A %s channel cannot have per-process buffers",
                      domain_names[channel->domain]);
    if (channel->file_count && !channel->file_size)
        return INVALID("A trace file count needs a trace file size");
    if (channel->file_size && channel->file_size < channel->block_size)
        return INVALID("A trace file cannot be smaller than a sub-buffer");
    return NULL;
}

struct error *config_require_reclaimable(const struct session_config *config)
{
    if (!config->shm_path)
        return NULL;
    return error_remedy(INVALID("The buffers of session %s are files", config->name),
                        "Memory is not reclaimed under --shm-path, since a program that wrote to "
                        "a hole on a full file system would be killed.");
}

static struct error *check_memory_policies(const struct session_config *config,
                                           const struct channel_config *channel)
{
    if (!domain_is_in_programs(channel->domain) &&
        (channel->per_channel || channel->preallocate || channel->reclaim))
        return INVALID("A %s channel has a buffer for each CPU, and no choice of when its memory "
                       "is taken or reclaimed",
                       domain_names[channel->domain]);
    if (channel->reclaim == RECLAIM_CONSUMED && !config->output)
        return error_remedy(
            INVALID("Session %s writes no trace, so its sub-buffers are never consumed",
                    config->name),
            "Give --auto-reclaim-memory=older-than:AGE.");
    if (channel->reclaim == RECLAIM_OLDER_THAN &&
        (!channel->reclaim_age_us || channel->reclaim_age_us > INT64_MAX / 1000))
        return INVALID("The age at which memory is reclaimed must be above 0, and under 292 years");
    return channel->reclaim ? config_require_reclaimable(config) : NULL;
}

static struct error *check_channel(const struct channel_config *channel)
{
    TRY(check_file_name(channel->name, CONFIG_MAX_FILE_NAME, "A channel's name"));
    /* Readers skip hidden files. */
    if (channel->name[0] == '.')
        return REFUSE(REFUSED_NAME, "A channel's name cannot start with a dot");
    TRY(check_buffers(channel));
    TRY(check_timer(channel->switch_timer_us, "switch timer"));
    TRY(check_timer(channel->read_timer_us, "read timer"));
    TRY(check_count(channel->contexts.count, CONFIG_MAX_CONTEXTS, "contexts in a channel"));
    VECTOR_FOR_EACH(context, &channel->contexts)
        TRY(check_length(*context, CONFIG_MAX_NAME, "A context's name"));
    VECTOR_FOR_EACH(rule, &channel->rules)
        TRY(check_rule(rule, channel->domain));
    TRY(logging_check_channel(channel));
    return NULL;
}

struct error *snapshot_output_check(const struct snapshot_output *output)
{
    TRY(check_file_name(output->name, CONFIG_MAX_FILE_NAME, "A snapshot's name"));
    return check_destination(output->destination, "A snapshot's destination");
}

static struct error *check_outputs(const struct session_config *config)
{
    if (config->output)
        TRY(check_destination(config->output, "The output"));
    if (config->shm_path && (config->shm_path[0] != '/' || strlen(config->shm_path) >= PATH_MAX))
        return INVALID("The shared memory path must be absolute, and under %d bytes", PATH_MAX);
    if (config->mode == SESSION_SNAPSHOT && config->output)
        return INVALID("A snapshot session has no output but its snapshots'");
    if (config->snapshot_outputs.count)
        TRY(config_require_snapshot_mode(config));
    TRY(check_count(config->snapshot_outputs.count, 1, "snapshot output in a session"));
    VECTOR_FOR_EACH(output, &config->snapshot_outputs)
        TRY(snapshot_output_check(output));
    if ((config->rotate_every_us || config->rotate_every_bytes) && !config->output)
        return REFUSE(REFUSED_CANNOT_ROTATE, "Session %s writes no trace to rotate", config->name);
    if (config->rotate_every_us > INT64_MAX / 1000)
        return INVALID("The rotation period is too long");
    return check_timer(config->live_timer_us, "live timer");
}

struct error *session_config_check(const struct session_config *config)
{
    size_t rules = 0;

    TRY(check_file_name(config->name, CONFIG_MAX_NAME, "A session's name"));
    TRY(check_outputs(config));
    TRY(check_count(config->channels.count, CONFIG_MAX_CHANNELS, "channels in a session"));
    VECTOR_FOR_EACH(channel, &config->channels) {
        TRY(check_channel(channel));
        TRY(check_memory_policies(config, channel));
        if (session_config_find_channel(config, channel->domain, channel->name) != channel)
            return REFUSE(REFUSED_CHANNEL_EXISTS, "There are two channels named %s", channel->name);
        rules += channel->rules.count;
    }
    TRY(check_count(config->maps.count, CONFIG_MAX_MAPS, "map channels in a session"));
    VECTOR_FOR_EACH(map, &config->maps) {
        TRY(map_config_check(map));
        if (session_config_find_map(config, map->domain, map->name) != map)
            return REFUSE(REFUSED_CHANNEL_EXISTS, "There is already a map channel named %s",
                          map->name);
    }
    FOR_EACH_DOMAIN(domain)
        for (int id = 0; id < TRACKED_ID_COUNT; id++)
            TRY(check_count(config->trackers[domain][id].values.count, CONFIG_MAX_TRACKED,
                            "values in a tracker"));
    return check_count(rules, CONFIG_MAX_RULES, "event rules in a session");
}

static bool channel_only_grew(const struct channel_config *a, const struct channel_config *b)
{
    if (a->contexts.count > b->contexts.count)
        return false;
    for (size_t i = 0; i < a->contexts.count; i++)
        if (strcmp(a->contexts.items[i], b->contexts.items[i]) != 0)
            return false;
    return strcmp(a->name, b->name) == 0 && a->domain == b->domain &&
           a->overwrite == b->overwrite && a->per_process == b->per_process &&
           a->per_channel == b->per_channel && a->preallocate == b->preallocate &&
           a->reclaim == b->reclaim && a->reclaim_age_us == b->reclaim_age_us &&
           a->prefault == b->prefault && a->ordered_clock == b->ordered_clock &&
           a->block_size == b->block_size && a->block_count == b->block_count &&
           a->blocking_timeout_us == b->blocking_timeout_us &&
           a->switch_timer_us == b->switch_timer_us && a->read_timer_us == b->read_timer_us &&
           a->file_size == b->file_size && a->file_count == b->file_count;
}

static bool is_same_map(const struct map_config *a, const struct map_config *b)
{
    return strcmp(a->name, b->name) == 0 && a->domain == b->domain &&
           a->value_type == b->value_type && a->most_keys == b->most_keys &&
           a->counts_each_match == b->counts_each_match && a->per_process == b->per_process &&
           a->drops_dead == b->drops_dead;
}

struct error *session_config_check_change(const struct session_config *before,
                                          const struct session_config *after)
{
    if (strcmp(before->name, after->name) != 0 || before->mode != after->mode ||
        before->trace_format != after->trace_format || before->compresses != after->compresses ||
        before->created != after->created || before->live_timer_us != after->live_timer_us ||
        before->owner_uid != after->owner_uid || before->owner_gid != after->owner_gid ||
        before->imitates_lttng != after->imitates_lttng ||
        strcmp(before->output ?: "", after->output ?: "") != 0 ||
        strcmp(before->shm_path ?: "", after->shm_path ?: "") != 0)
        return INVALID("A session's name, mode, format, owner and paths cannot change");
    for (size_t i = 0; i < before->maps.count; i++)
        if (i >= after->maps.count || !is_same_map(&before->maps.items[i], &after->maps.items[i]))
            return INVALID("Map channel %s cannot be removed or changed",
                           before->maps.items[i].name);
    for (size_t i = 0; i < before->channels.count; i++)
        if (i >= after->channels.count ||
            !channel_only_grew(&before->channels.items[i], &after->channels.items[i]))
            return INVALID("Channel %s cannot be removed, and its attributes cannot change",
                           before->channels.items[i].name);
    return NULL;
}
