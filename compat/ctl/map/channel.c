/* Describing, adding and finding map channels. */
#include "ctl/map/channel.h"

#include "base/hash.h"

struct lttng_map_channel_descriptor {
    struct map_config config;
};

struct lttng_map_channel_set {
    VECTOR(struct lttng_map_channel *) all;
};

#define DESCRIPTOR                                                     \
    lttng_map_channel_descriptor, lttng_map_channel_descriptor_status, \
        LTTNG_MAP_CHANNEL_DESCRIPTOR_STATUS_
#define CHANNEL lttng_map_channel, lttng_map_channel_status, LTTNG_MAP_CHANNEL_STATUS_
#define IS_OF_USERS (self->config.domain == DOMAIN_USER)

static const enum lttng_map_value_type value_types[] = {
    [MAP_VALUES_WIDEST] = LTTNG_MAP_VALUE_TYPE_SIGNED_INT_MAX,
    [MAP_VALUES_32] = LTTNG_MAP_VALUE_TYPE_SIGNED_INT_32,
    [MAP_VALUES_64] = LTTNG_MAP_VALUE_TYPE_SIGNED_INT_64,
};

static struct lttng_map_channel_descriptor *describe(enum lttng_map_value_type value_type,
                                                     struct map_config config)
{
    config.most_keys = MAP_DEFAULT_KEYS;
    for (config.value_type = 0; config.value_type < COUNT_OF(value_types); config.value_type++)
        if (value_types[config.value_type] == value_type)
            return copy_bytes(&config, sizeof config);
    return NULL;
}

struct lttng_map_channel_descriptor *
lttng_map_channel_descriptor_kernel_string_key_scalar_value_create(
    enum lttng_map_value_type value_type)
{
    return describe(value_type, (struct map_config){.domain = DOMAIN_KERNEL});
}

struct lttng_map_channel_descriptor *
lttng_map_channel_descriptor_user_string_key_scalar_value_create(
    enum lttng_map_value_type value_type, enum lttng_map_channel_buffer_ownership ownership)
{
    if ((unsigned)ownership > LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_PID)
        return NULL;
    return describe(value_type,
                    (struct map_config){.domain = DOMAIN_USER,
                                        .per_process = ownership ==
                                                       LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_PID});
}

void lttng_map_channel_descriptor_destroy(struct lttng_map_channel_descriptor *descriptor)
{
    if (descriptor)
        free(descriptor->config.name);
    free(descriptor);
}

/* A descriptor and a channel are read alike. */
#define CONFIG_GETTERS(stem, ...)                                                                 \
    CONFIG_GETTER(stem##_get_type, enum lttng_map_channel_type, true,                             \
                  map_type(self->config.domain), __VA_ARGS__)                                     \
    CONFIG_GETTER(stem##_get_value_type, enum lttng_map_value_type, true,                         \
                  value_types[self->config.value_type], __VA_ARGS__)                              \
    CONFIG_GETTER(stem##_get_max_key_count, uint64_t, true, self->config.most_keys, __VA_ARGS__)  \
    CONFIG_GETTER(stem##_get_update_policy, enum lttng_map_channel_update_policy, true,           \
                  self->config.counts_each_match ? LTTNG_MAP_CHANNEL_UPDATE_POLICY_PER_RULE_MATCH \
                                                 : LTTNG_MAP_CHANNEL_UPDATE_POLICY_PER_EVENT,     \
                  __VA_ARGS__)                                                                    \
    CONFIG_GETTER(stem##_user_get_buffer_ownership, enum lttng_map_channel_buffer_ownership,      \
                  IS_OF_USERS,                                                                    \
                  self->config.per_process ? LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_PID           \
                                           : LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_UID,          \
                  __VA_ARGS__)                                                                    \
    CONFIG_GETTER(stem##_user_get_dead_group_policy, enum lttng_map_channel_dead_group_policy,    \
                  self->config.per_process,                                                       \
                  self->config.drops_dead ? LTTNG_MAP_CHANNEL_DEAD_GROUP_POLICY_DROP              \
                                          : LTTNG_MAP_CHANNEL_DEAD_GROUP_POLICY_SUM_INTO_SHARED,  \
                  __VA_ARGS__)
#define CONFIG_GETTER(name, type, applies, value, ...) \
    GETTER_(__VA_ARGS__, name, type, applies, true, value, INVALID_PARAMETER, INVALID_PARAMETER)

/* clang-format off */
CONFIG_GETTERS(map_channel_descriptor, DESCRIPTOR)
OPTIONAL_PARAMETER_GETTER(DESCRIPTOR, map_channel_descriptor_get_name, const char *,
                          self->config.name, self->config.name, UNSET)
PARAMETER_SETTER(DESCRIPTOR, map_channel_descriptor_set_name, const char *, value && *value,
                 replace_string(&self->config.name, value))
PARAMETER_SETTER(DESCRIPTOR, map_channel_descriptor_set_max_key_count, uint64_t,
                 value && value <= UINT32_MAX, self->config.most_keys = value)
PARAMETER_SETTER(DESCRIPTOR, map_channel_descriptor_set_update_policy,
                 enum lttng_map_channel_update_policy,
                 (unsigned)value <= LTTNG_MAP_CHANNEL_UPDATE_POLICY_PER_RULE_MATCH,
                 self->config.counts_each_match =
                     value == LTTNG_MAP_CHANNEL_UPDATE_POLICY_PER_RULE_MATCH)
PARAMETER_SETTER(DESCRIPTOR, map_channel_descriptor_user_set_dead_group_policy,
                 enum lttng_map_channel_dead_group_policy,
                 self->config.per_process &&
                     (unsigned)value <= LTTNG_MAP_CHANNEL_DEAD_GROUP_POLICY_SUM_INTO_SHARED,
                 self->config.drops_dead = value == LTTNG_MAP_CHANNEL_DEAD_GROUP_POLICY_DROP)

CONFIG_GETTERS(map_channel, CHANNEL)
PARAMETER_GETTER(CHANNEL, map_channel_get_name, const char *, true, self->config.name)
SET_FUNCTIONS(map_channel, LTTNG_MAP_CHANNEL_SET_STATUS_, lttng_map_channel_destroy)
/* clang-format on */

static struct error *add_to(struct session_config *config, void *data)
{
    return config_add_map(config, data);
}

/* The daemon makes a new map as it takes its next request. */
enum lttng_error_code
lttng_session_add_map_channel(const char *session_name,
                              const struct lttng_map_channel_descriptor *descriptor)
{
    if (!descriptor)
        return code_of(BAD_ARGUMENT);
    return code_of(edit(session_name, add_to, (void *)&descriptor->config)
                       ?: ask_about(REQUEST_GET, session_name, NULL));
}

static struct lttng_map_channel *new_channel(const char *session, const struct map_config *config)
{
    struct lttng_map_channel *channel = NEW(struct lttng_map_channel);

    channel->session = copy_string(session);
    channel->config = *config;
    channel->config.name = copy_string(config->name);
    pthread_mutex_init(&channel->lock, NULL);
    return channel;
}

void lttng_map_channel_destroy(struct lttng_map_channel *channel)
{
    if (!IS_LAST_HOLDER(channel))
        return;
    free(channel->session);
    free(channel->config.name);
    pthread_mutex_destroy(&channel->lock);
    string_vector_free(&channel->keys);
    map_free(&channel->key_numbers);
    free(channel);
}

static struct error *list(const char *session, enum domain domain,
                          struct lttng_map_channel_set **channels)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_GET, session, &reply));
    *channels = NEW(struct lttng_map_channel_set);
    VECTOR_FOR_EACH(map, &reply.session.config->maps)
        if (map->domain == domain)
            *VECTOR_ADD(&(*channels)->all) = new_channel(session, map);
    return NULL;
}

enum lttng_error_code lttng_session_list_map_channels(const char *session_name,
                                                      enum lttng_map_channel_type type,
                                                      struct lttng_map_channel_set **channels)
{
    return code_of(channels && is_map_type(type) ? list(session_name, map_domain(type), channels)
                                                 : BAD_ARGUMENT);
}

static struct error *no_map(const char *session, const char *name)
{
    return CTL_ERROR(LTTNG_ERR_CHAN_NOT_FOUND, "Session %s has no map channel %s", session, name);
}

static struct error *find(const char *session, enum domain domain, const char *name,
                          struct lttng_map_channel **channel)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_GET, session, &reply));

    const struct map_config *map = session_config_find_map(reply.session.config, domain, name);
    if (!map)
        return no_map(session, name);
    *channel = new_channel(session, map);
    return NULL;
}

enum lttng_error_code lttng_session_get_map_channel_by_name(const char *session_name,
                                                            enum lttng_map_channel_type type,
                                                            const char *name,
                                                            struct lttng_map_channel **channel)
{
    return code_of(name && channel && is_map_type(type)
                       ? find(session_name, map_domain(type), name, channel)
                       : BAD_ARGUMENT);
}

struct error *map_channel_read(const struct lttng_map_channel *channel, struct reply *reply,
                               const struct map_reading **reading)
{
    TRY(ask_about(REQUEST_READ_MAPS, channel->session, reply));
    VECTOR_FOR_EACH(map, &reply->maps) {
        *reading = map;
        if (map->config.domain == channel->config.domain &&
            strcmp(map->config.name, channel->config.name) == 0)
            return NULL;
    }
    return no_map(channel->session, channel->config.name);
}

uint64_t map_channel_key_number(const struct lttng_map_channel *handle, const char *key)
{
    struct lttng_map_channel *channel = (struct lttng_map_channel *)handle;
    uint64_t hash = hash_bytes(key, strlen(key)), found;

    pthread_mutex_lock(&channel->lock);
    while ((found = map_get(&channel->key_numbers, hash)) &&
           strcmp(channel->keys.items[found - 1], key) != 0)
        hash++;
    if (!found) {
        *VECTOR_ADD(&channel->keys) = copy_string(key);
        map_set(&channel->key_numbers, hash, found = channel->keys.count);
    }
    pthread_mutex_unlock(&channel->lock);
    return found - 1;
}
