#include "config/config.h"

#include "base/list.h"
#include "config/config_shape.h"

const char *const rule_kind_names[] = {"tracepoint",      "syscall", "probe", "function",
                                       "userspace-probe", "jul",     "log4j", "log4j2",
                                       "python",          NULL};
const char *const level_match_names[] = {"any", "loglevel", "loglevel-only", NULL};
const char *const tracked_id_names[] = {"pid", "vpid", "uid", "vuid", "gid", "vgid", NULL};
const char *const session_mode_names[] = {"normal", "snapshot", "live", NULL};
const char *const trace_format_names[] = {"default", "ctf-1.8", "ctf-2", NULL};
const char *const reclaim_policy_names[] = {"off", "consumed", "older-than", NULL};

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

struct map_config *session_config_find_map(const struct session_config *config, enum domain domain,
                                           const char *name)
{
    VECTOR_FOR_EACH(map, &config->maps)
        if (map->domain == domain && strcmp(map->name, name) == 0)
            return map;
    return NULL;
}

struct rule_config rule_config_copy(const struct rule_config *rule)
{
    struct rule_config copy = *rule;

    shape_unshare(&rule_config_shape, &copy);
    return copy;
}

void rule_config_clear(struct rule_config *rule)
{
    shape_clear(&rule_config_shape, rule);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool contains_all(const string_vector *set, const string_vector *members)
{
    VECTOR_FOR_EACH(member, members)
        if (!strings_contain(set, *member))
            return false;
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

    shape_unshare(&session_config_shape, copy);
    return copy;
}

void session_config_free(struct session_config *config)
{
    if (config)
        shape_clear(&session_config_shape, config);
    free(config);
}
