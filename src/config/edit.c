#include "config/edit.h"

#include "base/list.h"
#include "base/nearest.h"
#include "base/units.h"
#include "config/logging.h"
#include "config/refusal.h"

#include <grp.h>
#include <pwd.h>

const struct channel_config *config_first_channel(const struct session_config *config,
                                                  enum domain domain)
{
    VECTOR_FOR_EACH(channel, &config->channels)
        if (channel->domain == domain)
            return channel;
    return NULL;
}

bool config_uses_domain(const struct session_config *config, enum domain domain)
{
    for (int id = 0; id < TRACKED_ID_COUNT; id++)
        if (config->trackers[domain][id].restricted)
            return true;
    VECTOR_FOR_EACH(map, &config->maps)
        if (map->domain == domain)
            return true;
    return config_first_channel(config, domain);
}

struct error *config_add_map(struct session_config *config, const struct map_config *wanted)
{
    struct map_config map = *wanted;

    map.name = copy_string(wanted->name);
    for (unsigned number = 0; !map.name; number++) {
        map.name = format_string("channel%u", number);
        if (session_config_find_map(config, map.domain, map.name))
            free(TAKE(map.name));
    }
    *VECTOR_ADD(&config->maps) = map;
    return session_config_check(config);
}

struct channel_config config_next_channel(const struct session_config *config, enum domain domain)
{
    const struct channel_config *first = config_first_channel(config, domain);

    return channel_config_default(config->mode, domain, first && first->per_process);
}

static struct channel_config *add_channel(struct session_config *config, const char *name,
                                          struct channel_config attributes)
{
    struct channel_config *channel = VECTOR_ADD(&config->channels);

    *channel = attributes;
    channel->name = copy_string(name);
    channel->enabled = true;
    memset(&channel->rules, 0, sizeof channel->rules);
    channel->contexts = (string_vector){0};
    return channel;
}

struct error *config_enable_channel(struct session_config *config, const char *name,
                                    const struct channel_config *attributes)
{
    struct channel_config *channel = session_config_find_channel(config, attributes->domain, name);
    const struct channel_config *first = config_first_channel(config, attributes->domain);

    if (channel && channel->enabled)
        return error_remedy(REFUSE(REFUSED_CHANNEL_EXISTS, "Channel %s already exists", name),
                            "Its attributes stay as they are. For others, choose a new name.");
    if (channel) {
        channel->enabled = true;
        return NULL;
    }
    if (first && first->per_process != attributes->per_process)
        return error_remedy(REFUSE(REFUSED_BUFFER_TYPE,
                                   "Channel %s: Buffer type mismatch for session %s", name,
                                   config->name),
                            "Its channels have per-%s buffers. Use another session for the rest.",
                            first->per_process ? "process" : "user");
    add_channel(config, name, *attributes);
    return NULL;
}

static struct error *suggest(struct error *error, const struct nearest *nearest,
                             const struct session_config *config)
{
    if (nearest->best)
        return error_remedy(error, "Did you mean %s?", nearest->best);
    return error_remedy(error, "`sillage list %s` shows what there is.", config->name);
}

static struct error *find_channel(struct session_config *config, enum domain domain,
                                  const char *name, struct channel_config **channel)
{
    struct nearest nearest = {.typed = name};

    *channel = session_config_find_channel(config, domain, name);
    if (*channel)
        return NULL;
    VECTOR_FOR_EACH(other, &config->channels)
        if (other->domain == domain)
            nearest_offer(&nearest, other->name);
    return suggest(
        REFUSE(REFUSED_NO_CHANNEL, "Channel %s not found in session %s", name, config->name),
        &nearest, config);
}

struct error *config_disable_channel(struct session_config *config, enum domain domain,
                                     const char *name)
{
    struct channel_config *channel;

    TRY(find_channel(config, domain, name, &channel));
    channel->enabled = false;
    return NULL;
}

static struct channel_config *find_or_add_channel(struct session_config *config, enum domain domain,
                                                  const char *name)
{
    return session_config_find_channel(config, domain, name)
               ?: add_channel(config, name, config_next_channel(config, domain));
}

/* A probe gives its name to its events, which no other rule of the channel may then describe. */
static bool rules_clash(const struct rule_config *a, const struct rule_config *b)
{
    return (a->location || b->location) && a->kind != RULE_SYSCALL && b->kind != RULE_SYSCALL &&
           strcmp(a->name, b->name) == 0;
}

struct error *config_enable_rule(struct session_config *config, enum domain domain,
                                 const char *channel_name, const struct rule_config *rule)
{
    channel_name = channel_name ?: usual_channel_for(rule->kind);

    struct channel_config *channel = find_or_add_channel(config, domain, channel_name);

    VECTOR_FOR_EACH(other, &channel->rules) {
        if (rule_config_same(other, rule)) {
            if (other->enabled)
                return REFUSE(REFUSED_RULE_ENABLED, "Event %s is already enabled in channel %s",
                              rule->name, channel_name);
            other->enabled = true;
            return NULL;
        }
        if (rules_clash(other, rule))
            return error_remedy(REFUSE(REFUSED_RULE_EXISTS,
                                       "Channel %s has an event %s with another definition (%s)",
                                       channel_name, rule->name, rule_kind_names[other->kind]),
                                "Choose another name, or another channel.");
    }

    struct rule_config *added = VECTOR_ADD(&channel->rules);

    *added = rule_config_copy(rule);
    added->enabled = true;
    return NULL;
}

struct error *config_disable_rules(struct session_config *config, enum domain domain,
                                   const char *channel_name, int kind, const char *name)
{
    struct nearest nearest = {.typed = name};
    struct channel_config *channel;
    bool found = !name;

    channel_name = channel_name ?: usual_channel_for(kind);
    TRY(find_channel(config, domain, channel_name, &channel));
    VECTOR_FOR_EACH(rule, &channel->rules) {
        if (kind != ANY_RULE_KIND && (int)rule->kind != kind)
            continue;
        if (!name || strcmp(rule->name, name) == 0) {
            rule->enabled = false;
            found = true;
        } else {
            nearest_offer(&nearest, rule->name);
        }
    }
    if (found)
        return NULL;
    return suggest(REFUSE(REFUSED_NO_RULE, "Event %s not found in channel %s", name, channel_name),
                   &nearest, config);
}

struct error *config_add_logging_context(struct session_config *config, int kind,
                                         const char *context)
{
    find_or_add_channel(config, DOMAIN_USER, usual_channel_for(kind));
    return config_add_context(config, DOMAIN_USER, usual_channel_for(kind), context);
}

struct error *config_add_context(struct session_config *config, enum domain domain,
                                 const char *channel_name, const char *context)
{
    struct channel_config *only = NULL;
    bool added = false;

    if (!config_first_channel(config, domain))
        find_or_add_channel(config, domain, DEFAULT_CHANNEL_NAME);
    if (channel_name)
        TRY(find_channel(config, domain, channel_name, &only));
    VECTOR_FOR_EACH(channel, &config->channels) {
        /* The packets of such a channel name the CPU. */
        const bool is_implied = domain_is_in_programs(domain) && !channel->per_channel &&
                                strcmp(context, "cpu_id") == 0;

        if ((only ? channel == only : channel->domain == domain) && !is_implied &&
            !strings_contain(&channel->contexts, context)) {
            *VECTOR_ADD(&channel->contexts) = copy_string(context);
            added = true;
        }
    }
    return added ? NULL : REFUSE(REFUSED_CONTEXT_EXISTS, "Context %s is already there", context);
}

static struct error *refuse_value(enum refusal code, const struct tracked_value *value,
                                  const char *state)
{
    if (value->name)
        return REFUSE(code, "%s is %s the inclusion set", value->name, state);
    return REFUSE(code, "%u is %s the inclusion set", value->id, state);
}

struct error *tracker_include(struct tracker_config *tracker, const struct tracked_value *value)
{
    tracker->restricted = value;
    if (!value) {
        tracker_config_clear(tracker);
        return NULL;
    }
    VECTOR_FOR_EACH(other, &tracker->values)
        if (other->id == value->id)
            return refuse_value(REFUSED_ALREADY_TRACKED, value, "already in");
    *VECTOR_ADD(&tracker->values) = (struct tracked_value){value->id, copy_string(value->name)};
    return NULL;
}

struct error *tracker_exclude(struct tracker_config *tracker, const struct tracked_value *value)
{
    if (!value) {
        tracker->restricted = true;
        tracker_config_clear(tracker);
        return NULL;
    }
    if (!tracker->restricted)
        return error_remedy(refuse_value(REFUSED_TRACKING_ALL, value, "not in"),
                            "Every value is still traced. To narrow that, `track` those you want.");
    for (size_t i = 0; i < tracker->values.count; i++) {
        if (tracker->values.items[i].id == value->id) {
            free(tracker->values.items[i].name);
            VECTOR_REMOVE(&tracker->values, i);
            return NULL;
        }
    }
    return refuse_value(REFUSED_NOT_TRACKED, value, "not in");
}

struct error *tracked_value_parse(enum tracked_id id, const char *text, struct tracked_value *value)
{
    bool of_process = id == TRACKED_PID || id == TRACKED_VPID;
    bool of_user = id == TRACKED_UID || id == TRACKED_VUID;
    uint64_t number;

    if (parse_count(text, &number) && number <= (of_process ? INT32_MAX : UINT32_MAX - 1)) {
        *value = (struct tracked_value){.id = number};
        return NULL;
    }
    if (of_process)
        return REFUSE(REFUSED_INVALID, "\"%s\" is not a process ID", text);

    const struct passwd *user = of_user ? getpwnam(text) : NULL;
    const struct group *group = of_user ? NULL : getgrnam(text);

    if (!user && !group)
        return REFUSE(REFUSED_INVALID, "There is no %s \"%s\"", of_user ? "user" : "group", text);
    *value = (struct tracked_value){user ? user->pw_uid : group->gr_gid, copy_string(text)};
    return NULL;
}

struct error *config_require_snapshot_mode(const struct session_config *config)
{
    /* One with no output keeps its events in its buffers just as well. */
    if (config->mode == SESSION_SNAPSHOT || !config->output)
        return NULL;
    return error_remedy(
        REFUSE(REFUSED_NOT_SNAPSHOT, "Session %s is not in snapshot mode", config->name),
        "Make one that is: sillage create --snapshot");
}

struct error *config_add_snapshot_output(struct session_config *config, void *wanted)
{
    struct snapshot_output *output = wanted;

    TRY(config_require_snapshot_mode(config));
    if (config->snapshot_outputs.count)
        return error_remedy(REFUSE(REFUSED_OUTPUT_EXISTS, "Snapshot output already exists"),
                            "Delete it first: sillage snapshot del-output %u",
                            config->snapshot_outputs.items->id);
    output->id = ++config->last_snapshot_output_id;
    *VECTOR_ADD(&config->snapshot_outputs) = (struct snapshot_output){
        output->id, copy_string(output->name) ?: format_string("snapshot-%u", output->id),
        copy_string(output->destination), output->max_size};
    return NULL;
}

struct error *config_set_destination(struct session_config *config, char *destination)
{
    if (config->mode == SESSION_SNAPSHOT && !config->snapshot_outputs.count)
        return config_add_snapshot_output(config,
                                          &(struct snapshot_output){.destination = destination});

    char **slot = config->snapshot_outputs.count ? &config->snapshot_outputs.items->destination
                                                 : &config->output;

    free(*slot);
    *slot = copy_string(destination);
    return NULL;
}

struct error *config_set_rotation(struct session_config *config, bool by_size, uint64_t amount)
{
    uint64_t *slot = by_size ? &config->rotate_every_bytes : &config->rotate_every_us;
    const char *kind = by_size ? "size-based" : "periodic";

    if (*slot && amount)
        return error_remedy(
            REFUSE(REFUSED_SCHEDULE_SET, "A %s rotation schedule is already set on session %s",
                   kind, config->name),
            "Remove it first: sillage disable-rotation --%s", by_size ? "size" : "timer");
    if (!*slot && !amount)
        return REFUSE(REFUSED_NO_SCHEDULE, "No %s rotation schedule active on session %s", kind,
                      config->name);
    *slot = amount;
    return NULL;
}

struct error *config_delete_snapshot_output(struct session_config *config, const char *name,
                                            uint64_t id)
{
    TRY(config_require_snapshot_mode(config));
    VECTOR_FOR_EACH(output, &config->snapshot_outputs) {
        if (name ? strcmp(output->name, name) == 0 : output->id == id) {
            snapshot_output_clear(output);
            VECTOR_REMOVE(&config->snapshot_outputs, output - config->snapshot_outputs.items);
            return NULL;
        }
    }
    return error_remedy(
        REFUSE(REFUSED_NO_OUTPUT, "Session %s has no such snapshot output", config->name),
        "See `sillage snapshot list-output`.");
}
