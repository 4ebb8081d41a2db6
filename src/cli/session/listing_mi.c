#include "cli/session/listing_mi.h"

#include "cli/general_options.h"
#include "cli/session/listing_memory.h"
#include "config/destination.h"
#include "config/edit.h"
#include "config/level.h"
#include "saved/vocabulary.h"

#include <ctype.h>

const char *const tracked_id_titles[] = {
    "process ID",      "virtual process ID", "user ID",
    "virtual user ID", "group ID",           "virtual group ID",
};

const struct channel_report *report_of(const struct reply *reply,
                                       const struct channel_config *channel)
{
    static const struct channel_report nothing;
    size_t index = channel - reply->session.config->channels.items;

    return index < reply->report.channels.count ? &reply->report.channels.items[index] : &nothing;
}

bool listing_has_domain(const struct listing *listing, const struct session_config *config,
                        enum domain domain)
{
    return listing->domains[domain] && config_uses_domain(config, domain);
}

bool listing_has_channel(const struct listing *listing, const struct channel_config *channel,
                         enum domain domain)
{
    return channel->domain == domain &&
           (listing->channel ? strcmp(listing->channel, channel->name) == 0 : !listing->map);
}

const struct channel_config *listed_logging_channel(const struct listing *listing,
                                                    const struct session_config *config,
                                                    const struct logging_domain *domain)
{
    const struct channel_config *channel = logging_channel(config, domain);

    return channel && listing->logging_kinds >> domain->kind & 1 &&
                   listing_has_channel(listing, channel, DOMAIN_USER)
               ? channel
               : NULL;
}

bool listing_has_map(const struct listing *listing, const struct map_config *map,
                     enum domain domain)
{
    return map->domain == domain &&
           (listing->map ? strcmp(listing->map, map->name) == 0 : !listing->channel);
}

static void add_path(struct element *session, const char *path)
{
    AUTO_FREE char *control_url = NULL, *data_url = NULL;
    struct relay_address address;

    if (!general.as_lttng || !destination_is_remote(path)) {
        add_text(session, "path", path);
        return;
    }
    destination_split(path, &control_url, &data_url);
    relay_address_parse(path, &address);

    AUTO_FREE char *text = format_string("%s [data: %u]", control_url, address.data_port);
    add_text(session, "path", text);
    free(address.host);
}

struct element *describe_session(struct element *parent, const struct session_status *state)
{
    struct element *session = add_object(parent, "session");

    add_text(session, "name", state->config->name);
    add_path(session, state->trace ?: state->config->output);
    add_bool(session, "enabled", state->active);
    add_number(session, "snapshot_mode", state->config->mode == SESSION_SNAPSHOT);
    add_number(session, "live_timer_interval", state->config->live_timer_us);
    add_trace_format(session, state->config);
    add_bool(session, "compressed", state->config->compresses)->json_only = true;
    return session;
}

void describe_counts(struct element *parent, const struct channel_report *report)
{
    add_number(parent, "recorded_events", report->recorded)->json_only = true;
    add_number(parent, "lost_events", report->lost)->json_only = true;
    add_number(parent, "overwritten_events", report->overwritten)->json_only = true;
}

struct element *describe_attributes(struct element *parent, const struct session_config *config,
                                    const struct channel_config *channel,
                                    const struct channel_report *report)
{
    struct element *attributes = add_object(parent, "attributes");

    add_channel_numbers(attributes, channel, config->live_timer_us);
    add_number(attributes, "discarded_events", report->lost);
    add_number(attributes, "lost_packets", report->overwritten_blocks);
    add_bool(attributes, "prefault", channel->prefault)->json_only = true;
    add_bool(attributes, "ordered_clock", channel->ordered_clock)->json_only = true;
    add_memory_policies(attributes, channel);
    return attributes;
}

struct element *describe_rule(struct element *parent, const struct rule_config *rule)
{
    struct element *event = add_object(parent, "event");

    add_text(event, "name", rule->name);
    add_text(event, "type", rule_kind_words[rule->kind]);
    add_bool(event, "enabled", rule->enabled);
    if (rule->filter)
        add_text(event, "filter_expression", rule->filter);
    if (rule->level_match != LEVEL_ANY) {
        add_text(event, "loglevel", rule_level_name(rule));
        add_text(event, "loglevel_type", level_match_words[rule->level_match]);
    }
    if (rule->kind == RULE_TRACEPOINT || rule->exclusions.count)
        add_exclusions(event, rule);
    if (rule->location)
        add_probe_attributes(event, rule)->json_only = rule->kind == RULE_USERSPACE_PROBE;
    return event;
}

struct element *describe_tracker(struct element *parent, enum tracked_id id)
{
    return add_list(add_object(parent, tracker_words[id]), "process_attr_values");
}

struct element *describe_tracked(struct element *values, enum tracked_id id,
                                 const struct tracked_value *value)
{
    struct element *entry = add_object(values, tracked_id_names[id]);
    struct element *type = add_object(entry, "type");

    if (!value)
        add_bool(type, "all", true);
    else if (value->name)
        add_text(type, "name", value->name);
    else
        add_number(type, "id", value->id);
    return entry;
}

static void describe_trackers(struct element *domain, const struct tracker_config *trackers)
{
    struct element *parent = add_object(domain, "process_attr_trackers");

    for (int id = 0; id < TRACKED_ID_COUNT; id++) {
        struct element *values = trackers[id].restricted ? describe_tracker(parent, id) : NULL;

        VECTOR_FOR_EACH(value, &trackers[id].values)
            if (values)
                describe_tracked(values, id, value);
    }
}

static void describe_channel(struct element *parent, const struct reply *reply,
                             const struct channel_config *config, const struct listing *listing)
{
    const struct channel_report *report = report_of(reply, config);
    struct element *channel = add_object(parent, "channel");

    add_text(channel, "name", config->name);
    add_bool(channel, "enabled", config->enabled);

    struct element *attributes =
        describe_attributes(channel, reply->session.config, config, report);

    /* Whoever gives --mem-usage knows the later schema. */
    if (listing->memory != MEMORY_UNASKED)
        reveal_memory_policies(attributes);
    if (domain_is_in_programs(config->domain))
        describe_memory(channel, reply, config)->json_only = listing->memory == MEMORY_UNASKED;
    describe_counts(channel, report);
    add_number(channel, "bytes_written", report->bytes_written)->json_only = true;
    add_number(channel, "fill_percent", report->fill_percent)->json_only = true;

    struct element *events = add_list(channel, "events");
    struct element *contexts = add_list(channel, "contexts");

    contexts->json_only = true;
    VECTOR_FOR_EACH(rule, &config->rules)
        if (!logging_domain_of(rule->kind))
            describe_rule(events, rule);
    VECTOR_FOR_EACH(context, &config->contexts)
        add_text(contexts, "context", *context);
}

static struct element *describe_domain(struct element *domains, enum domain kind, bool per_process)
{
    struct element *domain = add_object(domains, "domain");

    add_text(domain, "type", domain_table[kind].xml_name);
    add_text(domain, "buffer_type", buffer_type_word(kind, per_process));
    return domain;
}

static void describe_maps(struct element *domain, const struct session_config *config,
                          const struct listing *listing, enum domain kind)
{
    struct element *maps = NULL;

    VECTOR_FOR_EACH(map, &config->maps) {
        if (!listing_has_map(listing, map, kind))
            continue;

        struct element *element =
            add_object(maps = maps ?: add_list(domain, "map_channels"), "map_channel");
        add_text(element, "name", map->name);
        add_bool(element, "enabled", true);
        add_text(element, "value_type", map_value_type_names[map->value_type]);
        add_number(element, "max_key_count", map->most_keys);
        add_text(element, "update_policy", map->counts_each_match ? "per-rule-match" : "per-event");
        if (kind == DOMAIN_USER)
            add_text(element, "buffer_ownership", map->per_process ? "per-pid" : "per-uid");
        if (map->per_process)
            add_text(element, "dead_group_policy", map->drops_dead ? "drop" : "sum-into-shared");
    }
}

static void describe_logging_rules(struct element *domains, const struct channel_config *channel,
                                   const struct listing *listing)
{
    struct element *domain = add_object(domains, "domain");

    add_text(domain, "type", logging_domain_of_channel(channel)->xml_name);
    add_text(domain, "buffer_type", buffer_type_word(DOMAIN_USER, channel->per_process));
    if (listing->only_domains)
        return;

    struct element *events = add_list(domain, "events");
    VECTOR_FOR_EACH(rule, &channel->rules)
        describe_rule(events, rule);
}

void describe_session_fully(struct element *parent, const struct reply *reply,
                            const struct listing *listing)
{
    const struct session_config *config = reply->session.config;
    struct element *session = describe_session(parent, &reply->session);

    add_number(session, "programs", reply->report.programs)->json_only = true;
    add_rotation_schedules(session, config);

    struct element *domains = add_list(session, "domains");

    FOR_EACH_DOMAIN(kind) {
        if (!listing_has_domain(listing, config, kind))
            continue;

        struct element *domain =
            describe_domain(domains, kind, config_next_channel(config, kind).per_process);

        if (listing->only_domains)
            continue;
        describe_trackers(domain, config->trackers[kind]);

        struct element *channels = add_list(domain, "channels");

        VECTOR_FOR_EACH(channel, &config->channels)
            if (listing_has_channel(listing, channel, kind))
                describe_channel(channels, reply, channel, listing);
        describe_maps(domain, config, listing, kind);
    }
    VECTOR_FOR_EACH(logging, &logging_domains) {
        const struct channel_config *channel = listed_logging_channel(listing, config, logging);

        if (channel)
            describe_logging_rules(domains, channel, listing);
    }
}

static void describe_fields(struct element *event, const struct listed_event *listed)
{
    struct element *fields = add_list(event, "event_fields");

    VECTOR_FOR_EACH(listed_field, &listed->fields) {
        struct element *field = add_object(fields, "event_field");

        add_text(field, "name", listed_field->name);
        for (char *at = add_text(field, "type", listed_field->type)->text; *at; at++)
            *at = (char)toupper(*at);
        add_number(field, "nowrite", listed_field->filter_only);
    }
}

void describe_programs(struct element *domains, const struct reply *reply, bool with_fields)
{
    struct element *programs = add_list(describe_domain(domains, DOMAIN_USER, true), "pids");

    VECTOR_FOR_EACH(listed, &reply->programs) {
        struct element *program = add_object(programs, "pid");

        add_signed(program, "id", listed->pid);
        add_text(program, "name", listed->name);

        struct element *events = add_list(program, "events");

        VECTOR_FOR_EACH(listed_event, &listed->events) {
            struct element *event = add_object(events, "event");

            add_text(event, "name", listed_event->name);
            add_text(event, "type", rule_kind_words[RULE_TRACEPOINT]);
            add_bool(event, "enabled", true);
            add_text(event, "loglevel", level_name(listed_event->level));
            add_text(event, "loglevel_type", level_match_words[LEVEL_ANY]);
            add_list(event, "exclusions");
            if (with_fields)
                describe_fields(event, listed_event);
        }
    }
}

void describe_kernel_events(struct element *domains, const struct reply *reply, bool syscalls)
{
    struct element *events = add_list(describe_domain(domains, DOMAIN_KERNEL, false), "events");

    VECTOR_FOR_EACH(name, &reply->names)
        describe_rule(events,
                      &(struct rule_config){.kind = syscalls ? RULE_SYSCALL : RULE_TRACEPOINT,
                                            .name = *name,
                                            .enabled = true});
}
