#include "config/config.h"

const char *const rule_kind_names[] = {"tracepoint", "syscall",         "probe",
                                       "function",   "userspace-probe", NULL};
const char *const level_match_names[] = {"any", "loglevel", "loglevel-only", NULL};
const char *const tracked_id_names[] = {"pid", "vpid", "uid", "vuid", "gid", "vgid", NULL};
const char *const session_mode_names[] = {"normal", "snapshot", "live", NULL};

struct channel_config channel_config_default(enum session_mode mode, enum domain domain,
                                             bool per_process)
{
    return (struct channel_config){
        .domain = domain,
        .enabled = true,
        .overwrite = mode == SESSION_SNAPSHOT,
        .per_process = per_process,
        .block_size = per_process ? 16 << 10 : domain_table[domain].block_size,
        .block_count = 4,
        .read_timer_us = domain_table[domain].read_timer_us,
        .monitor_timer_us = 1000000,
    };
}

struct channel_config *session_config_find_channel(const struct session_config *config,
                                                   enum domain domain, const char *name)
{
    VECTOR_FOR_EACH(channel, &config->channels)
        if (channel->domain == domain && strcmp(channel->name, name) == 0)
            return channel;
    return NULL;
}

static string_vector copy_strings(const string_vector *strings)
{
    string_vector copy = {0};

    VECTOR_FOR_EACH(string, strings)
        *VECTOR_ADD(&copy) = copy_string(*string);
    return copy;
}

struct rule_config rule_config_copy(const struct rule_config *rule)
{
    struct rule_config copy = *rule;

    copy.name = copy_string(rule->name);
    copy.location = copy_string(rule->location);
    copy.filter = copy_string(rule->filter);
    copy.exclusions = copy_strings(&rule->exclusions);
    return copy;
}

void rule_config_clear(struct rule_config *rule)
{
    free(TAKE(rule->name));
    free(TAKE(rule->location));
    free(TAKE(rule->filter));
    string_vector_free(&rule->exclusions);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool contains_all(const string_vector *set, const string_vector *members)
{
    VECTOR_FOR_EACH(member, members) {
        size_t at = 0;

        while (at < set->count && strcmp(set->items[at], *member) != 0)
            at++;
        if (at == set->count)
            return false;
    }
    return true;
}

bool rule_config_same(const struct rule_config *a, const struct rule_config *b)
{
    return a->kind == b->kind && same_text(a->name, b->name) &&
           same_text(a->location, b->location) && same_text(a->filter, b->filter) &&
           a->level_match == b->level_match &&
           (a->level_match == LEVEL_ANY || a->level == b->level) &&
           contains_all(&a->exclusions, &b->exclusions) &&
           contains_all(&b->exclusions, &a->exclusions);
}

static struct channel_config channel_config_copy(const struct channel_config *channel)
{
    struct channel_config copy = *channel;

    copy.name = copy_string(channel->name);
    copy.contexts = copy_strings(&channel->contexts);
    memset(&copy.rules, 0, sizeof copy.rules);
    VECTOR_FOR_EACH(rule, &channel->rules)
        *VECTOR_ADD(&copy.rules) = rule_config_copy(rule);
    return copy;
}

static void channel_config_clear(struct channel_config *channel)
{
    free(TAKE(channel->name));
    VECTOR_FOR_EACH(rule, &channel->rules)
        rule_config_clear(rule);
    VECTOR_FREE(&channel->rules);
    string_vector_free(&channel->contexts);
}

static struct tracker_config tracker_config_copy(const struct tracker_config *tracker)
{
    struct tracker_config copy = {.restricted = tracker->restricted};

    VECTOR_FOR_EACH(value, &tracker->values)
        *VECTOR_ADD(&copy.values) = (struct tracked_value){value->id, copy_string(value->name)};
    return copy;
}

void tracker_config_clear(struct tracker_config *tracker)
{
    VECTOR_FOR_EACH(value, &tracker->values)
        free(value->name);
    VECTOR_FREE(&tracker->values);
}

void snapshot_output_clear(struct snapshot_output *output)
{
    free(TAKE(output->name));
    free(TAKE(output->destination));
}

struct session_config *session_config_copy(const struct session_config *config)
{
    struct session_config *copy = copy_bytes(config, sizeof *config);

    copy->name = copy_string(config->name);
    copy->output = copy_string(config->output);
    copy->shm_path = copy_string(config->shm_path);
    memset(&copy->channels, 0, sizeof copy->channels);
    VECTOR_FOR_EACH(channel, &config->channels)
        *VECTOR_ADD(&copy->channels) = channel_config_copy(channel);
    memset(&copy->snapshot_outputs, 0, sizeof copy->snapshot_outputs);
    VECTOR_FOR_EACH(output, &config->snapshot_outputs)
        *VECTOR_ADD(&copy->snapshot_outputs) =
            (struct snapshot_output){output->id, copy_string(output->name),
                                     copy_string(output->destination), output->max_size};
    FOR_EACH_DOMAIN(domain)
        for (int id = 0; id < TRACKED_ID_COUNT; id++)
            copy->trackers[domain][id] = tracker_config_copy(&config->trackers[domain][id]);
    return copy;
}

void session_config_free(struct session_config *config)
{
    if (!config)
        return;
    free(config->name);
    free(config->output);
    free(config->shm_path);
    VECTOR_FOR_EACH(channel, &config->channels)
        channel_config_clear(channel);
    VECTOR_FREE(&config->channels);
    VECTOR_FOR_EACH(output, &config->snapshot_outputs)
        snapshot_output_clear(output);
    VECTOR_FREE(&config->snapshot_outputs);
    FOR_EACH_DOMAIN(domain)
        for (int id = 0; id < TRACKED_ID_COUNT; id++)
            tracker_config_clear(&config->trackers[domain][id]);
    free(config);
}
