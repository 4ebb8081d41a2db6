/* A handle on a map channel, which its groups share. */
#pragma once

#include "base/map.h"
#include "ctl/accessors.h"

#include <pthread.h>

struct lttng_map_channel {
    unsigned sharers;
    char *session;
    struct map_config config;
    /*
     * Each reading numbers its keys afresh, while a caller takes an index from one reading to the
     * values of another. So the handle gives each key a number of its own, in the order of meeting.
     */
    pthread_mutex_t lock;
    string_vector keys;
    struct map key_numbers; /* from a hash to one more than the number */
};

/* `*reading` is within the reply. */
MUST_CHECK struct error *map_channel_read(const struct lttng_map_channel *channel,
                                          struct reply *reply, const struct map_reading **reading);
uint64_t map_channel_key_number(const struct lttng_map_channel *handle, const char *key);

static inline bool is_map_type(enum lttng_map_channel_type type)
{
    return type == LTTNG_MAP_CHANNEL_TYPE_KERNEL || type == LTTNG_MAP_CHANNEL_TYPE_USER;
}

static inline enum domain map_domain(enum lttng_map_channel_type type)
{
    return type == LTTNG_MAP_CHANNEL_TYPE_KERNEL ? DOMAIN_KERNEL : DOMAIN_USER;
}

static inline enum lttng_map_channel_type map_type(enum domain domain)
{
    return domain == DOMAIN_KERNEL ? LTTNG_MAP_CHANNEL_TYPE_KERNEL : LTTNG_MAP_CHANNEL_TYPE_USER;
}

/* The three functions of a `struct lttng_STEM_set`, whose vector `all` points to its members. */
#define SET_FUNCTIONS(stem, prefix, destroy_member)                                                \
    GETTER_(lttng_##stem##_set, lttng_##stem##_set_status, prefix, stem##_set_get_count, uint64_t, \
            true, true, self->all.count, INVALID_PARAMETER, INVALID_PARAMETER)                     \
    enum lttng_##stem##_set_status lttng_##stem##_set_get_at_index(                                \
        const struct lttng_##stem##_set *set, uint64_t index, const struct lttng_##stem **member)  \
    {                                                                                              \
        if (!set || !member || index >= set->all.count)                                            \
            return prefix##INVALID_PARAMETER;                                                      \
        *member = set->all.items[index];                                                           \
        return prefix##OK;                                                                         \
    }                                                                                              \
    void lttng_##stem##_set_destroy(struct lttng_##stem##_set *set)                                \
    {                                                                                              \
        if (!set)                                                                                  \
            return;                                                                                \
        VECTOR_FOR_EACH(member, &set->all)                                                         \
            destroy_member(*member);                                                               \
        VECTOR_FREE(&set->all);                                                                    \
        free(set);                                                                                 \
    }
