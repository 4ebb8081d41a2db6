/* Enabling, disabling and listing channels. */
#include "ctl/accessors.h"

/* Behind a channel's `extended`, in the same allocation. */
struct channel_extras {
    uint64_t discarded_events, lost_packets;
    uint64_t monitor_timer_us;
    int64_t blocking_timeout_us;
    uint64_t watchdog_timer_us, reclaim_age_us;
    enum reclaim_policy reclaim;
    bool per_channel, preallocate;
};

static struct error *check_buffers(enum domain domain, enum lttng_buffer_type type)
{
    if (domain_is_in_programs(domain) ? type == LTTNG_BUFFER_PER_PID || type == LTTNG_BUFFER_PER_UID
                                      : type == LTTNG_BUFFER_GLOBAL)
        return NULL;
    return CTL_ERROR(LTTNG_ERR_BUFFER_NOT_SUPPORTED,
                     "The kernel domain has global buffers, and user space does not");
}

static void describe(const struct channel_config *config, struct lttng_channel_attr *attr)
{
    struct channel_extras *extras = attr->extended.ptr;

    *attr = (struct lttng_channel_attr){
        .overwrite = config->overwrite,
        .subbuf_size = config->block_size,
        .num_subbuf = config->block_count,
        .switch_timer_interval = config->switch_timer_us,
        .read_timer_interval = config->read_timer_us,
        .output = domain_is_in_programs(config->domain) ? LTTNG_EVENT_MMAP : LTTNG_EVENT_SPLICE,
        .tracefile_size = config->file_size,
        .tracefile_count = config->file_count,
        .extended.ptr = extras,
    };
    if (extras)
        *extras = (struct channel_extras){.monitor_timer_us = config->monitor_timer_us,
                                          .blocking_timeout_us = config->blocking_timeout_us,
                                          .watchdog_timer_us = config->watchdog_timer_us,
                                          .reclaim_age_us = config->reclaim_age_us,
                                          .reclaim = config->reclaim,
                                          .per_channel = config->per_channel,
                                          .preallocate = config->preallocate};
}

void lttng_channel_set_default_attr(struct lttng_domain *domain, struct lttng_channel_attr *attr)
{
    enum domain known;

    if (!domain || !attr || status_of(domain_of(domain->type, &known)))
        return;

    const struct channel_config usual = channel_config_default(
        SESSION_NORMAL, known,
        domain_is_in_programs(known) && domain->buf_type != LTTNG_BUFFER_PER_UID);
    describe(&usual, attr);
    attr->overwrite = -1;
}

struct lttng_channel *lttng_channel_create(struct lttng_domain *domain)
{
    enum domain known;

    if (!domain ||
        status_of(domain_of(domain->type, &known) ?: check_buffers(known, domain->buf_type)))
        return NULL;

    struct lttng_channel *channel = allocate(1, sizeof *channel + sizeof(struct channel_extras));
    channel->attr.extended.ptr = channel + 1;
    lttng_channel_set_default_attr(domain, &channel->attr);
    return channel;
}

void lttng_channel_destroy(struct lttng_channel *channel)
{
    free(channel);
}

struct ctl_channel_edit {
    const struct lttng_handle *handle;
    enum domain domain;
    const char *name;
    const struct lttng_channel_attr *attr;
};

static struct error *enable_in(struct session_config *config, void *data)
{
    const struct ctl_channel_edit *wanted = data;
    const struct lttng_channel_attr *attr = wanted->attr;
    const struct channel_extras *extras = attr->extended.ptr;
    struct channel_config channel =
        channel_config_default(config->mode, wanted->domain,
                               domain_is_in_programs(wanted->domain) &&
                                   wanted->handle->domain.buf_type == LTTNG_BUFFER_PER_PID);

    if (attr->overwrite != -1)
        channel.overwrite = attr->overwrite;
    channel.block_size = attr->subbuf_size;
    channel.block_count = attr->num_subbuf == 1 ? 2 : attr->num_subbuf;
    channel.switch_timer_us = attr->switch_timer_interval;
    channel.read_timer_us = attr->read_timer_interval;
    channel.file_size = attr->tracefile_size;
    channel.file_count = attr->tracefile_count;
    if (extras) {
        channel.monitor_timer_us = extras->monitor_timer_us;
        channel.blocking_timeout_us = extras->blocking_timeout_us;
        channel.watchdog_timer_us = extras->watchdog_timer_us;
        channel.reclaim_age_us = extras->reclaim_age_us;
        channel.reclaim = extras->reclaim;
        channel.per_channel = extras->per_channel;
        channel.preallocate = extras->preallocate;
    }
    return config_enable_channel(config, wanted->name, &channel);
}

static struct error *enable(const struct lttng_handle *handle, const struct lttng_channel *channel)
{
    struct ctl_channel_edit wanted = {.handle = handle};

    TRY(open_handle(handle, &wanted.domain));
    if (!channel || !IS_TERMINATED(channel->name))
        return BAD_ARGUMENT;
    if (domain_is_in_programs(wanted.domain))
        TRY(check_buffers(wanted.domain, handle->domain.buf_type));
    wanted.name = *channel->name ? channel->name : DEFAULT_CHANNEL_NAME;
    wanted.attr = &channel->attr;

    struct error *error = edit(handle->session_name, enable_in, &wanted);
    if (error && error->code == REFUSED_NAME)
        error->code = -LTTNG_ERR_INVALID_CHANNEL_NAME;
    return error;
}

int lttng_enable_channel(struct lttng_handle *handle, struct lttng_channel *channel)
{
    return status_in(handle, enable(handle, channel));
}

static struct error *disable_in(struct session_config *config, void *data)
{
    const struct ctl_channel_edit *wanted = data;

    return config_disable_channel(config, wanted->domain, wanted->name);
}

int lttng_disable_channel(struct lttng_handle *handle, const char *name)
{
    struct ctl_channel_edit wanted = {.name = name};

    if (!name || !handle)
        return status_of(BAD_ARGUMENT);
    return status_in(handle, open_handle(handle, &wanted.domain)
                                 ?: edit(handle->session_name, disable_in, &wanted));
}

static struct error *list(const struct lttng_handle *handle, struct lttng_channel **channels,
                          int *count)
{
    AUTO_REPLY struct reply reply = {0};
    enum domain domain;

    if (!channels)
        return BAD_ARGUMENT;
    TRY(open_handle(handle, &domain));
    TRY(ask_about(REQUEST_REPORT, handle->session_name, &reply));

    const struct session_config *config = reply.session.config;
    const size_t most = config->channels.count;
    *channels = config_first_channel(config, domain)
                    ? allocate(most, sizeof **channels + sizeof(struct channel_extras))
                    : NULL;
    for (size_t index = 0; *channels && index < most && index < reply.report.channels.count;
         index++) {
        const struct channel_config *source = &config->channels.items[index];

        if (source->domain != domain)
            continue;

        struct channel_extras *extras = (struct channel_extras *)(*channels + most) + *count;
        struct lttng_channel *channel = &(*channels)[(*count)++];
        COPY_INTO(channel->name, source->name);
        channel->enabled = source->enabled;
        channel->attr.extended.ptr = extras;
        describe(source, &channel->attr);
        channel->attr.live_timer_interval = config->live_timer_us;
        extras->discarded_events = reply.report.channels.items[index].lost;
        extras->lost_packets = reply.report.channels.items[index].overwritten_blocks;
    }
    return NULL;
}

int lttng_list_channels(struct lttng_handle *handle, struct lttng_channel **channels)
{
    int count = 0;

    return status_in(handle, list(handle, channels, &count)) ?: count;
}

static struct channel_extras *extras_of(const struct lttng_channel *channel)
{
    return channel ? channel->attr.extended.ptr : NULL;
}

int lttng_channel_get_discarded_event_count(struct lttng_channel *channel, uint64_t *count)
{
    if (!channel || !count)
        return status_of(BAD_ARGUMENT);
    *count = extras_of(channel) ? extras_of(channel)->discarded_events : 0;
    return 0;
}

int lttng_channel_get_lost_packet_count(struct lttng_channel *channel, uint64_t *count)
{
    if (!channel || !count)
        return status_of(BAD_ARGUMENT);
    *count = extras_of(channel) ? extras_of(channel)->lost_packets : 0;
    return 0;
}

int lttng_channel_get_monitor_timer_interval(struct lttng_channel *channel, uint64_t *interval)
{
    if (!extras_of(channel) || !interval)
        return status_of(BAD_ARGUMENT);
    *interval = extras_of(channel)->monitor_timer_us;
    return 0;
}

int lttng_channel_set_monitor_timer_interval(struct lttng_channel *channel, uint64_t interval)
{
    if (!extras_of(channel))
        return status_of(BAD_ARGUMENT);
    extras_of(channel)->monitor_timer_us = interval;
    return 0;
}

int lttng_channel_get_blocking_timeout(struct lttng_channel *channel, int64_t *timeout)
{
    if (!extras_of(channel) || !timeout)
        return status_of(BAD_ARGUMENT);
    *timeout = extras_of(channel)->blocking_timeout_us;
    return 0;
}

int lttng_channel_set_blocking_timeout(struct lttng_channel *channel, int64_t timeout)
{
    if (!extras_of(channel) || timeout < BLOCK_FOREVER)
        return status_of(BAD_ARGUMENT);
    extras_of(channel)->blocking_timeout_us = timeout;
    return 0;
}

#define CHANNEL lttng_channel, lttng_channel_status, LTTNG_CHANNEL_STATUS_
#define EXTRAS extras_of(self)

/* clang-format off */
GETTER(CHANNEL, channel_get_watchdog_timer_interval, uint64_t, EXTRAS, EXTRAS->watchdog_timer_us)
SETTER(CHANNEL, channel_set_watchdog_timer_interval, uint64_t, EXTRAS,
       EXTRAS->watchdog_timer_us = value)
GETTER(CHANNEL, channel_get_preallocation_policy, enum lttng_channel_preallocation_policy, EXTRAS,
       EXTRAS->preallocate ? LTTNG_CHANNEL_PREALLOCATION_POLICY_PREALLOCATE
                           : LTTNG_CHANNEL_PREALLOCATION_POLICY_ON_DEMAND)
SETTER(CHANNEL, channel_set_preallocation_policy, enum lttng_channel_preallocation_policy,
       EXTRAS && (unsigned)value <= LTTNG_CHANNEL_PREALLOCATION_POLICY_ON_DEMAND,
       EXTRAS->preallocate = value == LTTNG_CHANNEL_PREALLOCATION_POLICY_PREALLOCATE)
OPTIONAL_GETTER(CHANNEL, channel_get_automatic_memory_reclamation_policy, uint64_t, EXTRAS,
                EXTRAS->reclaim != RECLAIM_OFF, EXTRAS->reclaim_age_us)
SETTER(CHANNEL, channel_set_automatic_memory_reclamation_policy, uint64_t, EXTRAS,
       (EXTRAS->reclaim_age_us = value,
        EXTRAS->reclaim = value ? RECLAIM_OLDER_THAN : RECLAIM_CONSUMED))
/* clang-format on */

enum lttng_error_code
lttng_channel_get_allocation_policy(const struct lttng_channel *channel,
                                    enum lttng_channel_allocation_policy *policy)
{
    if (!extras_of(channel) || !policy)
        return code_of(BAD_ARGUMENT);
    *policy = extras_of(channel)->per_channel ? LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CHANNEL
                                              : LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CPU;
    return LTTNG_OK;
}

enum lttng_error_code
lttng_channel_set_allocation_policy(struct lttng_channel *channel,
                                    enum lttng_channel_allocation_policy policy)
{
    if (!extras_of(channel) || (unsigned)policy > LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CHANNEL)
        return code_of(BAD_ARGUMENT);
    extras_of(channel)->per_channel = policy == LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CHANNEL;
    return LTTNG_OK;
}
