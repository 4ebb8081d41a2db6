/* Writes a configuration as one of LTTng's session files. */
#include "saved/saved.h"

#include "config/destination.h"
#include "config/edit.h"
#include "config/logging.h"
#include "saved/trigger_xml.h"
#include "saved/vocabulary.h"

/* clang-format off */
static const struct shape saved_session_shape = STRUCT_SHAPE(struct saved_session,
    MEMBER(struct saved_session, config, POINTER_TO(&session_config_shape)),
    MEMBER(struct saved_session, triggers, VECTOR_OF(&trigger_shape)),
    MEMBER(struct saved_session, continues_file, &bool_shape),
    MEMBER(struct saved_session, started, &bool_shape));
/* clang-format on */

const struct shape saved_vector_shape = {SHAPE_VECTOR, sizeof(saved_vector),
                                         .item = &saved_session_shape};

void saved_vector_free(saved_vector *sessions)
{
    shape_clear(&saved_vector_shape, sessions);
}

static void add_rule(struct element *events, const struct rule_config *rule, enum domain domain)
{
    struct element *event = add_object(events, "event");

    add_text(event, "name", rule->name);
    add_bool(event, "enabled", rule->enabled);
    add_text(event, "type", rule_kind_words[rule->kind]);
    if (domain_table[domain].has_log_levels)
        add_text(event, "loglevel_type", level_match_words[rule->level_match]);
    if (rule->level_match != LEVEL_ANY)
        add_signed(event, "loglevel", rule->level);
    if (rule->filter)
        add_text(event, "filter", rule->filter);
    if (rule->exclusions.count)
        add_exclusions(event, rule);
    if (rule->location)
        add_probe_attributes(event, rule);
}

static void add_channel(struct element *channels, const struct channel_config *config,
                        uint64_t live_timer_us)
{
    struct element *channel = add_object(channels, "channel");

    add_text(channel, "name", config->name);
    add_bool(channel, "enabled", config->enabled);
    add_channel_numbers(channel, config, live_timer_us);
    add_memory_policies(channel, config);
    /* LTTng refuses a file with these two, so they appear only where they were asked for. */
    if (config->prefault)
        add_bool(channel, "prefault", true);
    if (config->ordered_clock)
        add_bool(channel, "ordered_clock", true);

    struct element *events = add_list(channel, "events");
    struct element *contexts = add_list(channel, "contexts");

    VECTOR_FOR_EACH(rule, &config->rules)
        add_rule(events, rule, config->domain);
    VECTOR_FOR_EACH(context, &config->contexts)
        add_context(contexts, *context);
}

static void add_tracker(struct element *trackers, enum tracked_id id,
                        const struct tracker_config *tracker)
{
    struct element *values =
        add_list(add_object(trackers, tracker_words[id]), "process_attr_values");

    VECTOR_FOR_EACH(value, &tracker->values) {
        struct element *entry = add_object(values, tracked_id_names[id]);

        if (value->name)
            add_text(entry, "name", value->name);
        else
            add_number(entry, "id", value->id);
    }
}

static void add_map(struct element *maps, const struct map_config *map)
{
    struct element *element = add_object(maps, "map_channel");

    add_text(element, "name", map->name);
    add_text(element, "key_type", "STRING");
    add_text(element, "value_type", map_value_type_words[map->value_type]);
    add_text(element, "update_policy", map->counts_each_match ? "PER_RULE_MATCH" : "PER_EVENT");
    add_number(element, "max_entry_count", map->most_keys);
    if (map->domain == DOMAIN_USER)
        add_text(element, "buffer_ownership", buffer_type_word(map->domain, map->per_process));
    if (map->per_process)
        add_text(element, "dead_group_policy", map->drops_dead ? "DROP" : "SUM_INTO_SHARED");
}

static void add_domain(struct element *domains, const struct session_config *config,
                       enum domain kind)
{
    const struct channel_config *first = config_first_channel(config, kind);
    struct element *domain = add_object(domains, "domain");

    add_text(domain, "type", domain_table[kind].xml_name);
    add_text(domain, "buffer_type", buffer_type_word(kind, first && first->per_process));

    struct element *channels = add_list(domain, "channels");
    struct element *trackers = add_object(domain, "process_attr_trackers"), *maps = NULL;

    VECTOR_FOR_EACH(map, &config->maps)
        if (map->domain == kind)
            add_map(maps = maps ?: add_list(domain, "map_channels"), map);
    VECTOR_FOR_EACH(channel, &config->channels)
        if (channel->domain == kind && !logging_domain_of_channel(channel))
            add_channel(channels, channel, config->live_timer_us);
    for (int id = 0; id < TRACKED_ID_COUNT; id++)
        if (config->trackers[kind][id].restricted)
            add_tracker(trackers, id, &config->trackers[kind][id]);
}

static void add_logging_domain(struct element *domains, const struct session_config *config,
                               const struct channel_config *channel)
{
    struct element *domain = add_object(domains, "domain");

    add_text(domain, "type", logging_domain_of_channel(channel)->xml_name);
    add_text(domain, "buffer_type", buffer_type_word(DOMAIN_USER, channel->per_process));
    add_channel(add_list(domain, "channels"), channel, config->live_timer_us);
}

static void add_consumer_output(struct element *parent, const char *destination)
{
    struct element *output = add_object(parent, "consumer_output");

    add_bool(output, "enabled", true);

    struct element *place = add_object(output, "destination");

    if (!destination_is_remote(destination)) {
        add_text(place, "path", destination);
        return;
    }

    AUTO_FREE char *control_url = NULL, *data_url = NULL;
    struct element *network = add_object(place, "net_output");

    destination_split(destination, &control_url, &data_url);
    add_text(network, "control_uri", control_url);
    add_text(network, "data_uri", data_url);
}

static void add_output(struct element *session, const struct session_config *config)
{
    struct element *output = add_object(session, "output");

    if (config->mode != SESSION_SNAPSHOT && !config->snapshot_outputs.count) {
        add_consumer_output(output, config->output);
        return;
    }

    struct element *outputs = add_list(output, "snapshot_outputs");

    VECTOR_FOR_EACH(snapshot, &config->snapshot_outputs) {
        struct element *entry = add_object(outputs, "output");

        add_text(entry, "name", snapshot->name);
        add_number(entry, "max_size", snapshot->max_size);
        add_consumer_output(entry, snapshot->destination);
    }
}

struct error *saved_write(const struct saved_session *saved, struct buffer *out)
{
    const struct session_config *config = saved->config;
    AUTO_ELEMENT struct element root = {.name = "sessions"};
    struct element *session = add_object(&root, "session");

    add_text(session, "name", config->name);
    if (config->shm_path)
        add_text(session, "shared_memory_path", config->shm_path);
    add_trace_format(session, config);
    if (config->compresses)
        add_bool(session, "compressed", true);

    struct element *domains = add_list(session, "domains");

    FOR_EACH_DOMAIN(domain)
        if (config_uses_domain(config, domain))
            add_domain(domains, config, domain);
    VECTOR_FOR_EACH(channel, &config->channels)
        if (logging_domain_of_channel(channel))
            add_logging_domain(domains, config, channel);
    add_bool(session, "started", saved->started);

    struct element *attributes = add_object(session, "attributes");

    if (config->mode == SESSION_SNAPSHOT)
        add_bool(attributes, "snapshot_mode", true);
    if (config->mode == SESSION_LIVE)
        add_number(attributes, "live_timer_interval", config->live_timer_us);
    add_rotation_schedules(attributes, config);
    add_output(session, config);

    struct element *triggers = saved->triggers.count ? add_list(&root, "triggers") : NULL;

    VECTOR_FOR_EACH(trigger, &saved->triggers)
        describe_trigger(triggers, trigger, TRIGGER_TO_SAVE);

    const char *changed = render_xml(&root, true, out);

    if (!changed)
        return NULL;
    return error_remedy(error_new("Session %s cannot be saved, because XML cannot hold \"%s\"",
                                  config->name, changed),
                        "Use names and paths that are UTF-8, without control characters.");
}
