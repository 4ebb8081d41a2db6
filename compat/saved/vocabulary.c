#include "saved/vocabulary.h"

#include "config/probe_location.h"
#include "shared/context/context.h"

#include <ctype.h>

const char *const rule_kind_words[] = {"TRACEPOINT",      "SYSCALL",    "PROBE",      "FUNCTION",
                                       "USERSPACE_PROBE", "TRACEPOINT", "TRACEPOINT", "TRACEPOINT",
                                       "TRACEPOINT",      NULL};
const char *const level_match_words[] = {"ALL", "RANGE", "SINGLE", NULL};
const char *const tracker_words[] = {
    "pid_process_attr_tracker",
    "vpid_process_attr_tracker",
    "uid_process_attr_tracker",
    "vuid_process_attr_tracker",
    "gid_process_attr_tracker",
    "vgid_process_attr_tracker",
    NULL,
};

const char *buffer_type_word(enum domain domain, bool per_process)
{
    if (!domain_is_in_programs(domain))
        return "GLOBAL";
    return per_process ? "PER_PID" : "PER_UID";
}

char *perf_context_word(const char *context)
{
    char *word = copy_string(context);

    for (char *at = word; *at; at++)
        if (*at == ':' || *at == '-')
            *at = '_';
    return word;
}

struct element *add_context(struct element *parent, const char *context)
{
    struct element *element = add_object(parent, "context");

    if (strncmp(context, "$app.", 5) == 0) {
        AUTO_FREE char *provider = copy_bytes(context + 5, strcspn(context + 5, ":"));
        struct element *app = add_object(element, "app");

        add_text(app, "provider_name", provider);
        add_text(app, "ctx_name", strrchr(context, ':') ? strrchr(context, ':') + 1 : "");
        return element;
    }
    if (strncmp(context, "perf:", 5) == 0) {
        struct context_spec spec = {0};
        /* The kernel's perf:cpu counters have the same numbers. */
        AUTO_FREE char *of_thread = format_string("perf:thread%s", strchrnul(context + 5, ':'));
        AUTO(error_free) struct error *unknown = context_parse(of_thread, &spec);
        AUTO_FREE char *word = perf_context_word(context);
        struct element *perf = add_object(element, "perf");

        add_number(perf, "type", spec.perf_type);
        add_number(perf, "config", spec.perf_config);
        add_text(perf, "name", word);
        return element;
    }
    for (char *at = add_text(element, "type", context)->text; *at; at++)
        *at = *at == '-' ? '_' : (char)toupper(*at);
    return element;
}

struct element *add_probe_attributes(struct element *event, const struct rule_config *rule)
{
    AUTO_LOCATION struct probe_location at = {0};
    struct element *attributes = add_object(event, "attributes"), *probe;

    /* A configuration is checked before it is shown. */
    error_free(probe_location_parse(rule->kind, rule->location, &at));
    if (!at.binary) {
        probe = add_object(attributes, "probe_attributes");
        if (at.symbol)
            add_text(probe, "symbol_name", at.symbol);
        add_number(probe, at.symbol ? "offset" : "address", at.offset);
        return attributes;
    }
    probe = add_object(attributes, at.provider ? "userspace_probe_tracepoint_attributes"
                                               : "userspace_probe_function_attributes");
    add_text(probe, "lookup_method", at.provider ? "SDT" : "ELF");
    add_text(probe, "binary_path", at.binary);
    if (at.provider)
        add_text(probe, "provider_name", at.provider);
    add_text(probe, at.provider ? "probe_name" : "function_name", at.symbol);
    return attributes;
}

void add_exclusions(struct element *event, const struct rule_config *rule)
{
    struct element *exclusions = add_list(event, "exclusions");

    VECTOR_FOR_EACH(exclusion, &rule->exclusions)
        add_text(exclusions, "exclusion", *exclusion);
}

void add_channel_numbers(struct element *parent, const struct channel_config *channel,
                         uint64_t live_timer_us)
{
    add_text(parent, "overwrite_mode", channel->overwrite ? "OVERWRITE" : "DISCARD");
    add_number(parent, "subbuffer_size", channel->block_size);
    add_number(parent, "subbuffer_count", channel->block_count);
    add_number(parent, "switch_timer_interval", channel->switch_timer_us);
    add_number(parent, "read_timer_interval", channel->read_timer_us);
    add_number(parent, "monitor_timer_interval", channel->monitor_timer_us);
    add_signed(parent, "blocking_timeout", channel->blocking_timeout_us);
    add_text(parent, "output_type", "MMAP");
    add_number(parent, "tracefile_size", channel->file_size);
    add_number(parent, "tracefile_count", channel->file_count);
    add_number(parent, "live_timer_interval", live_timer_us);
}

void add_trace_format(struct element *parent, const struct session_config *config)
{
    add_text(parent, "trace_format",
             config->trace_format == TRACE_FORMAT_CTF_2 ? "CTF_2" : "CTF_1_8")
        ->json_only = config->trace_format == TRACE_FORMAT_DEFAULT;
}

void add_memory_policies(struct element *parent, const struct channel_config *channel)
{
    const bool is_usual = !channel->per_channel && !channel->preallocate && !channel->reclaim;

    if (!domain_is_in_programs(channel->domain))
        return;
    add_text(parent, "allocation_policy", channel->per_channel ? "PER_CHANNEL" : "PER_CPU")
        ->json_only = is_usual;
    add_text(parent, "preallocation_policy",
             channel_preallocates(channel) ? "PREALLOCATE" : "ON_DEMAND")
        ->json_only = is_usual;
    if (channel->watchdog_timer_us)
        add_number(parent, "watchdog_timer_interval", channel->watchdog_timer_us);
    if (channel->reclaim == RECLAIM_CONSUMED)
        add_object(add_object(parent, "reclaim_policy"), "consumed");
    if (channel->reclaim == RECLAIM_OLDER_THAN)
        add_number(add_object(add_object(parent, "reclaim_policy"), "periodic"), "age_threshold",
                   channel->reclaim_age_us);
}

void reveal_memory_policies(struct element *parent)
{
    VECTOR_FOR_EACH(child, &parent->children)
        if (strstr((*child)->name, "allocation_policy"))
            (*child)->json_only = false;
}

void add_rotation_schedules(struct element *parent, const struct session_config *config)
{
    if (!config->rotate_every_us && !config->rotate_every_bytes)
        return;

    struct element *schedules = add_object(parent, "rotation_schedules");

    if (config->rotate_every_us)
        add_number(add_object(schedules, "periodic"), "time_us", config->rotate_every_us);
    if (config->rotate_every_bytes)
        add_number(add_object(schedules, "size_threshold"), "bytes", config->rotate_every_bytes);
}
