/* The keys, groups and values of a map channel. Each set is as of the call that made it. */
#include "ctl/map/channel.h"

#include <pwd.h>

struct lttng_map_key {
    char *text;
    uint64_t number;
};

struct lttng_map_group {
    struct lttng_map_channel *channel;
    enum map_group_kind kind;
    uint32_t owner;
    char *owner_name;
};

struct lttng_map_values {
    bool is_of_a_cpu;
    unsigned cpu;
    struct map values, overflows; /* by a key's number; what is absent is zero */
};

struct lttng_map_key_set {
    VECTOR(struct lttng_map_key *) all;
};

struct lttng_map_group_set {
    VECTOR(struct lttng_map_group *) all;
};

struct lttng_map_values_set {
    VECTOR(struct lttng_map_values *) all;
};

#define KEY lttng_map_key, lttng_map_key_status, LTTNG_MAP_KEY_STATUS_
#define KEYS lttng_map_key_set, lttng_map_key_set_status, LTTNG_MAP_KEY_SET_STATUS_
#define GROUP lttng_map_group, lttng_map_group_status, LTTNG_MAP_GROUP_STATUS_
#define VALUES lttng_map_values, lttng_map_values_status, LTTNG_MAP_VALUES_STATUS_
#define STATUS(name) LTTNG_MAP_CHANNEL_STATUS_##name
#define HAS_OWNER (self->kind == MAP_GROUP_USER || self->kind == MAP_GROUP_PROCESS)

static const enum lttng_map_group_type group_types[] = {
    [MAP_GROUP_USER] = LTTNG_MAP_GROUP_TYPE_USER_PER_USER,
    [MAP_GROUP_PROCESS] = LTTNG_MAP_GROUP_TYPE_USER_PER_PROCESS,
    [MAP_GROUP_SHARED] = LTTNG_MAP_GROUP_TYPE_SHARED,
    [MAP_GROUP_KERNEL] = LTTNG_MAP_GROUP_TYPE_KERNEL_GLOBAL,
};

static void key_free(struct lttng_map_key *key)
{
    free(key->text);
    free(key);
}

static void values_free(struct lttng_map_values *values)
{
    map_free(&values->values);
    map_free(&values->overflows);
    free(values);
}

void lttng_map_group_destroy(struct lttng_map_group *group)
{
    if (!group)
        return;
    lttng_map_channel_destroy(group->channel);
    free(group->owner_name);
    free(group);
}

/* clang-format off */
SET_FUNCTIONS(map_key, LTTNG_MAP_KEY_SET_STATUS_, key_free)
PARAMETER_GETTER(KEYS, map_key_set_get_type, enum lttng_map_key_type, true, LTTNG_MAP_KEY_TYPE_STRING)
PARAMETER_GETTER(KEY, map_key_get_type, enum lttng_map_key_type, true, LTTNG_MAP_KEY_TYPE_STRING)
PARAMETER_GETTER(KEY, map_key_get_index, uint64_t, true, self->number)
PARAMETER_GETTER(KEY, map_key_string_get_string, const char *, true, self->text)

SET_FUNCTIONS(map_group, LTTNG_MAP_GROUP_SET_STATUS_, lttng_map_group_destroy)
PARAMETER_GETTER(GROUP, map_group_get_type, enum lttng_map_group_type, true, group_types[self->kind])
PARAMETER_GETTER(GROUP, map_group_user_get_owner_id, uint64_t, HAS_OWNER, self->owner)
PARAMETER_GETTER(GROUP, map_group_user_get_owner_name, const char *, HAS_OWNER, self->owner_name)
PARAMETER_GETTER(GROUP, map_group_get_effective_value_type, enum lttng_map_value_type, true,
                 self->channel->config.value_type == MAP_VALUES_32
                     ? LTTNG_MAP_VALUE_TYPE_SIGNED_INT_32 : LTTNG_MAP_VALUE_TYPE_SIGNED_INT_64)

SET_FUNCTIONS(map_values, LTTNG_MAP_VALUES_SET_STATUS_, values_free)
PARAMETER_GETTER(VALUES, map_values_get_partition_id, unsigned, self->is_of_a_cpu, self->cpu)
/* clang-format on */

enum lttng_map_channel_status lttng_map_channel_get_keys(const struct lttng_map_channel *channel,
                                                         struct lttng_map_key_set **keys)
{
    AUTO_REPLY struct reply reply = {0};
    const struct map_reading *reading = NULL;

    if (!channel || !keys)
        return STATUS(INVALID_PARAMETER);
    if (status_of(map_channel_read(channel, &reply, &reading)))
        return STATUS(ERROR);
    *keys = NEW(struct lttng_map_key_set);
    VECTOR_FOR_EACH(read, &reading->keys) {
        struct lttng_map_key *key = *VECTOR_ADD(&(*keys)->all) = NEW(struct lttng_map_key);

        key->number = map_channel_key_number(channel, read->text);
        key->text = TAKE(read->text);
    }
    return STATUS(OK);
}

enum lttng_map_key_set_status
lttng_map_key_set_string_get_key_by_string(const struct lttng_map_key_set *set, const char *text,
                                           const struct lttng_map_key **key)
{
    if (!set || !text || !key)
        return LTTNG_MAP_KEY_SET_STATUS_INVALID_PARAMETER;
    VECTOR_FOR_EACH(member, &set->all) {
        if (strcmp((*member)->text, text) == 0) {
            *key = *member;
            return LTTNG_MAP_KEY_SET_STATUS_OK;
        }
    }
    return LTTNG_MAP_KEY_SET_STATUS_NOT_FOUND;
}

static char *owner_name(const struct read_group *read)
{
    struct passwd entry, *user = NULL;
    char strings[4096];

    if (read->kind == MAP_GROUP_USER)
        getpwuid_r(read->owner, &entry, strings, sizeof strings, &user);
    return copy_string(user ? user->pw_name : read->program ?: "");
}

static struct lttng_map_group *new_group(const struct lttng_map_channel *handle,
                                         const struct read_group *read)
{
    struct lttng_map_channel *channel = (struct lttng_map_channel *)handle;
    struct lttng_map_group *group = NEW(struct lttng_map_group);

    *group = (struct lttng_map_group){SHARE(channel), read->kind, read->owner, owner_name(read)};
    return group;
}

static bool is_same_group(const struct read_group *read, enum map_group_kind kind, uint32_t owner)
{
    return read->kind == kind && read->owner == owner;
}

static enum lttng_map_channel_status find_groups(const struct lttng_map_channel *channel,
                                                 const struct read_group *only,
                                                 struct lttng_map_group_set **groups)
{
    AUTO_REPLY struct reply reply = {0};
    const struct map_reading *reading = NULL;
    struct lttng_map_group_set found = {0};

    if (!channel || !groups ||
        (only && (channel->config.domain != DOMAIN_USER ||
                  channel->config.per_process != (only->kind == MAP_GROUP_PROCESS))))
        return STATUS(INVALID_PARAMETER);
    if (status_of(map_channel_read(channel, &reply, &reading)))
        return STATUS(ERROR);
    VECTOR_FOR_EACH(read, &reading->groups)
        if (!only || is_same_group(read, only->kind, only->owner))
            *VECTOR_ADD(&found.all) = new_group(channel, read);
    *groups = copy_bytes(&found, sizeof found);
    return STATUS(OK);
}

enum lttng_map_channel_status lttng_map_channel_get_groups(const struct lttng_map_channel *channel,
                                                           struct lttng_map_group_set **groups)
{
    return find_groups(channel, NULL, groups);
}

enum lttng_map_channel_status
lttng_map_channel_user_get_group_by_uid(const struct lttng_map_channel *channel, uid_t uid,
                                        struct lttng_map_group_set **groups)
{
    return find_groups(channel, &(struct read_group){MAP_GROUP_USER, .owner = uid}, groups);
}

enum lttng_map_channel_status
lttng_map_channel_user_get_group_by_pid(const struct lttng_map_channel *channel, pid_t pid,
                                        struct lttng_map_group_set **groups)
{
    return find_groups(channel, &(struct read_group){MAP_GROUP_PROCESS, .owner = pid}, groups);
}

enum lttng_map_channel_status
lttng_map_channel_get_shared_group(const struct lttng_map_channel *channel,
                                   struct lttng_map_group **group)
{
    if (!channel || !group || channel->config.domain != DOMAIN_USER)
        return STATUS(INVALID_PARAMETER);
    *group = new_group(channel, &(struct read_group){.kind = MAP_GROUP_SHARED});
    return STATUS(OK);
}

static void add_values(const struct lttng_map_group *group, const struct map_reading *reading,
                       const struct read_group *read, struct lttng_map_values_set *set)
{
    VECTOR_FOR_EACH(value, &read->values) {
        if (value->part >= set->all.count || value->key >= reading->keys.count)
            continue;

        struct lttng_map_values *part = set->all.items[value->part];
        const uint64_t key =
            map_channel_key_number(group->channel, reading->keys.items[value->key].text);
        const uint64_t sum = map_remove(&part->values, key) + (uint64_t)value->value;

        if (sum)
            map_set(&part->values, key, sum);
        if (value->has_overflowed)
            map_set(&part->overflows, key, true);
    }
}

enum lttng_map_group_status lttng_map_group_get_values(const struct lttng_map_group *group,
                                                       struct lttng_map_values_set **set)
{
    AUTO_REPLY struct reply reply = {0};
    const struct map_reading *reading = NULL;

    if (!group || !set)
        return LTTNG_MAP_GROUP_STATUS_INVALID_PARAMETER;
    if (status_of(map_channel_read(group->channel, &reply, &reading)))
        return LTTNG_MAP_GROUP_STATUS_ERROR;

    const bool has_parts = map_group_has_parts(&(struct read_group){.kind = group->kind});
    *set = NEW(struct lttng_map_values_set);
    for (unsigned cpu = 0; cpu < (has_parts ? reading->cpu_count : 1); cpu++) {
        struct lttng_map_values *part = *VECTOR_ADD(&(*set)->all) = NEW(struct lttng_map_values);

        part->is_of_a_cpu = group->kind != MAP_GROUP_SHARED;
        part->cpu = cpu;
    }
    VECTOR_FOR_EACH(read, &reading->groups)
        if (is_same_group(read, group->kind, group->owner))
            add_values(group, reading, read, *set);
    return LTTNG_MAP_GROUP_STATUS_OK;
}

enum lttng_map_values_status
lttng_map_values_signed_int_get_value_at_index(const struct lttng_map_values *values,
                                               uint64_t index, int64_t *value)
{
    if (!values || !value)
        return LTTNG_MAP_VALUES_STATUS_INVALID_PARAMETER;
    *value = (int64_t)map_get(&values->values, index);
    return LTTNG_MAP_VALUES_STATUS_OK;
}

enum lttng_map_values_status
lttng_map_values_signed_int_has_overflow_at_index(const struct lttng_map_values *values,
                                                  uint64_t index, bool *has_overflowed)
{
    if (!values || !has_overflowed)
        return LTTNG_MAP_VALUES_STATUS_INVALID_PARAMETER;
    *has_overflowed = map_get(&values->overflows, index);
    return LTTNG_MAP_VALUES_STATUS_OK;
}
