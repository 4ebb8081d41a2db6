/* How much memory a channel's buffers hold, and giving back what they do not need. */
#include "ctl/accessors.h"

struct lttng_reclaim_handle {
    uint64_t blocks;
};

struct lttng_data_stream_info {
    struct ring_memory ring;
    uint64_t capacity;
};

struct lttng_data_stream_info_set {
    bool is_of_process;
    uint32_t owner;
    VECTOR(struct lttng_data_stream_info) all;
};

struct lttng_data_stream_info_sets {
    VECTOR(struct lttng_data_stream_info_set) all;
};

#define HANDLE lttng_reclaim_handle, lttng_reclaim_handle_status, LTTNG_RECLAIM_HANDLE_STATUS_
#define INFO(object) object, lttng_data_stream_info_status, LTTNG_DATA_STREAM_INFO_STATUS_
#define STREAM INFO(lttng_data_stream_info)
#define SET INFO(lttng_data_stream_info_set)
#define SETS INFO(lttng_data_stream_info_sets)
#define RECLAIMING(name) LTTNG_RECLAIM_CHANNEL_MEMORY_STATUS_##name
#define MEASURING(name) LTTNG_CHANNEL_GET_DATA_STREAM_INFO_SETS_STATUS_##name

#define AT_INDEX(stem, member_type)                                                        \
    enum lttng_data_stream_info_status lttng_##stem##_get_at_index(                        \
        const struct lttng_##stem *set, unsigned index, const struct member_type **member) \
    {                                                                                      \
        if (!set || !member || index >= set->all.count)                                    \
            return LTTNG_DATA_STREAM_INFO_STATUS_INVALID_PARAMETER;                        \
        *member = &set->all.items[index];                                                  \
        return LTTNG_DATA_STREAM_INFO_STATUS_OK;                                           \
    }

/* clang-format off */
GETTER(HANDLE, reclaim_handle_get_reclaimed_subbuffer_count, uint64_t, true, self->blocks)
GETTER(HANDLE, reclaim_handle_get_pending_subbuffer_count, uint64_t, true, 0)

OPTIONAL_PARAMETER_GETTER(STREAM, data_stream_info_get_cpu_id, unsigned, self->ring.cpu >= 0,
                          self->ring.cpu, NONE)
PARAMETER_GETTER(STREAM, data_stream_info_get_memory_usage, uint64_t, true, self->ring.bytes)
PARAMETER_GETTER(STREAM, data_stream_info_get_max_memory_usage, uint64_t, true, self->capacity)
PARAMETER_GETTER(SET, data_stream_info_set_get_count, unsigned, true, self->all.count)
AT_INDEX(data_stream_info_set, lttng_data_stream_info)
OPTIONAL_PARAMETER_GETTER(SET, data_stream_info_set_get_uid, uid_t, !self->is_of_process,
                          self->owner, NONE)
OPTIONAL_PARAMETER_GETTER(SET, data_stream_info_set_get_pid, pid_t, self->is_of_process,
                          (pid_t)self->owner, NONE)
PARAMETER_GETTER(SET, data_stream_info_set_get_app_bitness, enum lttng_app_bitness, true,
                 LTTNG_APP_BITNESS_64)
PARAMETER_GETTER(SETS, data_stream_info_sets_get_count, unsigned, true, self->all.count)
AT_INDEX(data_stream_info_sets, lttng_data_stream_info_set)
/* clang-format on */

/* `*channel` is within the reply. */
static struct error *find_channel(enum request_kind kind, const char *session, const char *name,
                                  struct reply *reply, const struct channel_config **channel)
{
    TRY(ask_about(kind, session, reply));
    *channel = session_config_find_channel(reply->session.config, DOMAIN_USER, name);
    return *channel ? NULL : REFUSE(REFUSED_NO_CHANNEL, "Channel %s not found", name);
}

static struct error *reclaim(const char *session, const char *name, uint64_t age_us,
                             struct lttng_reclaim_handle **handle)
{
    AUTO_REPLY struct reply found = {0}, done = {0};
    const struct channel_config *channel = NULL;

    TRY(find_channel(REQUEST_GET, session, name, &found, &channel));
    TRY(ask(&(struct request){REQUEST_RECLAIM_MEMORY, session,
                              .channels = {(char **)&name, .count = 1}, .age_us = age_us},
            &done));
    *handle = NEW(struct lttng_reclaim_handle);
    VECTOR_FOR_EACH(each, &done.reclaimed)
        (*handle)->blocks += (each->bytes + channel->block_size - 1) / channel->block_size;
    return NULL;
}

enum lttng_reclaim_channel_memory_status
lttng_reclaim_channel_memory(const char *session_name, const char *channel_name,
                             enum lttng_domain_type domain, uint64_t older_than_us,
                             struct lttng_reclaim_handle **handle)
{
    if (!session_name || !channel_name || !handle)
        return RECLAIMING(INVALID_PARAMETER);
    if (domain != LTTNG_DOMAIN_UST)
        return RECLAIMING(NOT_SUPPORTED);
    switch (code_of(reclaim(session_name, channel_name, older_than_us, handle))) {
    case LTTNG_OK:
        return RECLAIMING(OK);
    case LTTNG_ERR_SESS_NOT_FOUND:
        return RECLAIMING(SESSION_NOT_FOUND);
    case LTTNG_ERR_UST_CHAN_NOT_FOUND:
        return RECLAIMING(CHANNEL_NOT_FOUND);
    default:
        return RECLAIMING(ERROR);
    }
}

enum lttng_reclaim_handle_status
lttng_reclaim_handle_wait_for_completion(struct lttng_reclaim_handle *handle,
                                         int timeout_ms __attribute__((unused)))
{
    return handle ? LTTNG_RECLAIM_HANDLE_STATUS_COMPLETED : LTTNG_RECLAIM_HANDLE_STATUS_INVALID;
}

void lttng_reclaim_handle_destroy(struct lttng_reclaim_handle *handle)
{
    free(handle);
}

enum lttng_channel_get_data_stream_info_sets_status
lttng_channel_get_data_stream_info_sets(const char *session_name, const char *channel_name,
                                        enum lttng_domain_type domain,
                                        const struct lttng_data_stream_info_sets **sets)
{
    AUTO_REPLY struct reply reply = {0};
    const struct channel_config *channel = NULL;

    if (!session_name || !channel_name || !sets)
        return MEASURING(INVALID_PARAMETER);
    if (domain != LTTNG_DOMAIN_UST)
        return MEASURING(UNSUPPORTED_DOMAIN);
    if (status_of(find_channel(REQUEST_REPORT, session_name, channel_name, &reply, &channel)))
        return MEASURING(ERROR);

    struct lttng_data_stream_info_sets *found = NEW(struct lttng_data_stream_info_sets);

    VECTOR_FOR_EACH(buffer, &reply.memory) {
        if (buffer->channel != (size_t)(channel - reply.session.config->channels.items))
            continue;

        struct lttng_data_stream_info_set *set = VECTOR_ADD(&found->all);

        set->is_of_process = buffer->is_of_process;
        set->owner = buffer->owner;
        VECTOR_FOR_EACH(ring, &buffer->rings)
            *VECTOR_ADD(&set->all) =
                (struct lttng_data_stream_info){*ring, channel->block_size * channel->block_count};
    }
    *sets = found;
    return MEASURING(OK);
}

void lttng_data_stream_info_sets_destroy(const struct lttng_data_stream_info_sets *sets)
{
    if (!sets)
        return;
    VECTOR_FOR_EACH(set, &sets->all)
        free(set->all.items);
    free(sets->all.items);
    free((void *)sets);
}
