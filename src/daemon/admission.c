#include "daemon/admission.h"

#include "config/refusal.h"
#include "shared/context/context.h"
#include "shared/filter/filter.h"
#include "sources/source.h"

static struct error *check_filter(const char *text)
{
    AUTO_BUFFER struct buffer program = {0};

    return filter_compile(text, &program);
}

static struct error *admit_program_channel(const struct channel_config *before,
                                           const struct channel_config *channel)
{
    for (size_t i = before ? before->contexts.count : 0; i < channel->contexts.count; i++)
        TRY(error_code(context_check(channel->contexts.items[i]), REFUSED_CONTEXT));
    for (size_t i = 0; i < channel->rules.count; i++) {
        const struct rule_config *rule = &channel->rules.items[i];

        if (rule->filter &&
            !(before && i < before->rules.count && rule_config_same(&before->rules.items[i], rule)))
            TRY(error_code(check_filter(rule->filter), REFUSED_FILTER));
    }
    return NULL;
}

struct error *admit_kernel(bool no_kernel)
{
    return no_kernel ? error_remedy(REFUSE(REFUSED_PERMISSION, "Kernel tracer not available"),
                                    "The daemon was started with --no-kernel.")
                     : NULL;
}

static struct error *admit_source_channel(const struct channel_config *before,
                                          const struct channel_config *channel, uint32_t owner_uid,
                                          bool no_kernel)
{
    if (channel->domain >= SESSION_DOMAIN_COUNT)
        return REFUSE(REFUSED_PERMISSION, "Only `record` has the domain of %s",
                      domain_names[channel->domain]);
    TRY(admit_kernel(no_kernel && !before && channel->domain == DOMAIN_KERNEL));
    /* The daemon would open the probe's file as root. */
    VECTOR_FOR_EACH(rule, &channel->rules)
        if (owner_uid && rule->kind == RULE_USERSPACE_PROBE)
            return REFUSE(REFUSED_PERMISSION, "Only root may give --userspace-probe");
    return domain_source(channel->domain)->check_channel(channel, before);
}

struct error *admit_destination(const struct session_config *config, const char *destination)
{
    /* A URL's options name files, such as keys, that the daemon would read as root. */
    if (config->owner_uid && destination_is_remote(destination) && strchr(destination, '?'))
        return REFUSE(REFUSED_PERMISSION, "Only root may give a URL's options to root's daemon");
    return NULL;
}

struct error *admit_config(const struct session_config *before, const struct session_config *config,
                           bool no_kernel)
{
    TRY(session_config_check(config));
    if (before)
        TRY(session_config_check_change(before, config));
    if (config->owner_uid && config->shm_path)
        return error_remedy(
            REFUSE(REFUSED_PERMISSION, "Only root may give --shm-path to root's daemon"),
            "For a daemon of your own, set LTTNG_HOME.");
    TRY(admit_destination(config, config->output));
    VECTOR_FOR_EACH(output, &config->snapshot_outputs)
        TRY(admit_destination(config, output->destination));
    for (size_t i = 0; i < config->channels.count; i++) {
        const struct channel_config *channel = &config->channels.items[i];
        bool known = before && i < before->channels.count;

        if (domain_is_in_programs(channel->domain))
            TRY(admit_program_channel(known ? &before->channels.items[i] : NULL, channel));
        else
            TRY(admit_source_channel(known ? &before->channels.items[i] : NULL, channel,
                                     config->owner_uid, no_kernel));
    }
    VECTOR_FOR_EACH(map, &config->maps)
        if (map->domain == DOMAIN_KERNEL)
            TRY(admit_kernel(no_kernel));
    FOR_EACH_DOMAIN(domain)
        if (domain_source(domain))
            TRY(domain_source(domain)->check_trackers(config->trackers[domain]));
    return NULL;
}
