/* Reads one of LTTng's session files into configurations. */
#include "saved/saved.h"

#include "base/starts_with.h"
#include "config/destination.h"
#include "config/edit.h"
#include "config/logging.h"
#include "config/probe_location.h"
#include "saved/read_triggers.h"
#include "saved/vocabulary.h"
#include "shared/context/context.h"

#include <ctype.h>
#include <libxml/parser.h>

static char *read_location(struct node_reader *reader, const xmlNode *attributes)
{
    AUTO_LOCATION struct probe_location at = {0};
    const xmlNode *kernel =
        node_child(attributes, "probe_attributes") ?: node_child(attributes, "function_attributes");
    const xmlNode *elf = node_child(attributes, "userspace_probe_function_attributes");
    const xmlNode *user = elf ?: node_child(attributes, "userspace_probe_tracepoint_attributes");

    if (kernel) {
        at.symbol = child_text(kernel, "symbol_name");
        at.offset = child_number(reader, kernel, at.symbol ? "offset" : "address", 0);
        child_number(reader, kernel, at.symbol ? "address" : "offset", 0);
        return probe_location_format(&at);
    }
    child_word(reader, user, "lookup_method", WORDS("DEFAULT", "ELF", "SDT"), 0);
    at.binary = child_text(user, "binary_path");
    at.provider = elf ? NULL : child_text(user, "provider_name");
    at.symbol = child_text(user, elf ? "function_name" : "probe_name");
    return at.binary && at.symbol && (elf || at.provider) ? probe_location_format(&at) : NULL;
}

static void read_rule(struct node_reader *reader, const xmlNode *event,
                      struct channel_config *channel)
{
    static const char *const types[] = {"TRACEPOINT", "ALL",      "SYSCALL",   "PROBE",
                                        "KPROBE",     "FUNCTION", "KRETPROBE", "USERSPACE_PROBE",
                                        NULL};
    static const enum rule_kind kinds[] = {RULE_TRACEPOINT, RULE_TRACEPOINT,     RULE_SYSCALL,
                                           RULE_PROBE,      RULE_PROBE,          RULE_FUNCTION,
                                           RULE_FUNCTION,   RULE_USERSPACE_PROBE};
    int type = child_word(reader, event, "type", types, 0);
    int64_t level = child_signed(reader, event, "loglevel", -1);
    struct rule_config rule = {
        .kind = kinds[type],
        .name = child_text(event, "name") ?: copy_string("*"),
        .location = read_location(reader, node_child(event, "attributes")),
        .filter = child_text(event, "filter"),
        .level_match = child_word(reader, event, "loglevel_type", level_match_words, LEVEL_ANY),
        .enabled = child_bool(reader, event, "enabled", true),
    };

    if (rule.level_match != LEVEL_ANY)
        rule.level = level < INT32_MAX ? (int)level : INT32_MAX;
    FOR_EACH_NODE(exclusion, node_child(event, "exclusions"), "exclusion")
        *VECTOR_ADD(&rule.exclusions) = node_text(exclusion) ?: copy_string("");
    *VECTOR_ADD(&channel->rules) = rule;
    if (domain_takes(channel->domain, RULE_SYSCALL) && strcmp(types[type], "ALL") == 0) {
        rule.kind = RULE_SYSCALL;
        *VECTOR_ADD(&channel->rules) = rule_config_copy(&rule);
    }
}

static char *perf_context_from_word(const char *word)
{
    static const char raw[] = "perf_thread_raw_";
    AUTO_STRINGS string_vector known = {0};

    if (starts_with(word, "perf_cpu_")) {
        AUTO_FREE char *thread_word = format_string("perf_thread_%s", word + strlen("perf_cpu_"));
        AUTO_FREE char *of_thread = perf_context_from_word(thread_word);

        return format_string("perf:cpu:%s", of_thread + strlen("perf:thread:"));
    }
    if (starts_with(word, raw)) {
        const char *code = word + strlen(raw), *name = strchrnul(code, '_');

        return format_string("perf:thread:raw:%.*s:%s", (int)(name - code), code, name + !!*name);
    }
    context_list(&known);
    VECTOR_FOR_EACH(context, &known) {
        AUTO_FREE char *spelt = perf_context_word(*context);

        if (strcmp(spelt, word) == 0)
            return copy_string(*context);
    }
    return copy_string(word);
}

static char *read_context(struct node_reader *reader, const xmlNode *context)
{
    const xmlNode *perf = node_child(context, "perf"), *app = node_child(context, "app");

    if (app) {
        AUTO_FREE char *provider = child_text(app, "provider_name");
        AUTO_FREE char *name = child_text(app, "ctx_name");

        return format_string("$app.%s:%s", provider ?: "", name ?: "");
    }

    AUTO_FREE char *word = perf ? child_text(perf, "name") : child_text(context, "type");

    if (!word) {
        node_fail(reader, context, error_new("A <context> needs a <type> or a <perf> with a name"));
        return NULL;
    }
    if (perf) {
        /* The name says the same as these two. */
        child_number(reader, perf, "type", 0);
        child_number(reader, perf, "config", 0);
        return perf_context_from_word(word);
    }
    for (char *at = word; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    if (starts_with(word, "callstack_"))
        word[strlen("callstack")] = '-';
    return TAKE(word);
}

static void read_memory_policies(struct node_reader *reader, const xmlNode *node,
                                 struct channel_config *channel)
{
    const xmlNode *reclaim = node_child(node, "reclaim_policy");
    const xmlNode *periodic = node_child(reclaim, "periodic");

    channel->per_channel =
        child_word(reader, node, "allocation_policy", WORDS("PER_CPU", "PER_CHANNEL"), 0);
    /* LTTng says PREALLOCATE of the kernel's buffers too, as tracefs's are. */
    channel->preallocate =
        child_word(reader, node, "preallocation_policy", WORDS("ON_DEMAND", "PREALLOCATE"), 0) &&
        domain_is_in_programs(channel->domain);
    channel->reclaim = periodic                          ? RECLAIM_OLDER_THAN
                       : node_child(reclaim, "consumed") ? RECLAIM_CONSUMED
                                                         : RECLAIM_OFF;
    channel->reclaim_age_us = child_number(reader, periodic, "age_threshold", 0);
}

static void read_channel(struct node_reader *reader, const xmlNode *node,
                         struct channel_config *channel)
{
    const struct {
        const char *name;
        uint64_t *value;
    } numbers[] = {
        {"subbuffer_size", &channel->block_size},
        {"subbuffer_count", &channel->block_count},
        {"switch_timer_interval", &channel->switch_timer_us},
        {"read_timer_interval", &channel->read_timer_us},
        {"monitor_timer_interval", &channel->monitor_timer_us},
        {"watchdog_timer_interval", &channel->watchdog_timer_us},
        {"tracefile_size", &channel->file_size},
        {"tracefile_count", &channel->file_count},
    };

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i].value = child_number(reader, node, numbers[i].name, *numbers[i].value);
    channel->name = child_text(node, "name");
    channel->enabled = child_bool(reader, node, "enabled", true);
    channel->overwrite = child_word(reader, node, "overwrite_mode", WORDS("DISCARD", "OVERWRITE"),
                                    channel->overwrite);
    channel->blocking_timeout_us = child_signed(reader, node, "blocking_timeout", 0);
    channel->prefault = child_bool(reader, node, "prefault", false);
    channel->ordered_clock = child_bool(reader, node, "ordered_clock", false);
    read_memory_policies(reader, node, channel);
    /* Neither changes what is recorded: one is LTTng's way of copying, the other the session's. */
    child_word(reader, node, "output_type", WORDS("MMAP", "SPLICE"), 0);
    child_number(reader, node, "live_timer_interval", 0);
    FOR_EACH_NODE(event, node_child(node, "events"), "event")
        read_rule(reader, event, channel);
    FOR_EACH_NODE(context, node_child(node, "contexts"), "context")
        *VECTOR_ADD(&channel->contexts) = read_context(reader, context);
}

static void read_tracked_value(struct node_reader *reader, xmlNode *node, enum tracked_id id,
                               struct tracker_config *tracker)
{
    AUTO_FREE char *text = node_text(node);
    struct tracked_value value = {0};

    if (tracker->values.count > CONFIG_MAX_TRACKED || reader->error)
        return;
    node_fail(reader, node, tracked_value_parse(id, text ?: "", &value));
    /* A value that is there twice counts once. */
    error_free(tracker_include(tracker, &value));
    free(value.name);
}

static void read_trackers(struct node_reader *reader, const xmlNode *domain, enum domain kind,
                          struct tracker_config *trackers)
{
    for (int id = 0; id < TRACKED_ID_COUNT; id++) {
        const xmlNode *all =
            domain_tracks(kind, id) ? node_child(domain, "process_attr_trackers") : NULL;

        FOR_EACH_NODE(tracker, all, tracker_words[id]) {
            trackers[id].restricted = true;
            FOR_EACH_NODE(value, node_child(tracker, "process_attr_values"), tracked_id_names[id])
                read_tracked_value(reader, node_child(value, "id") ?: node_child(value, "name") ?: value,
                               id, &trackers[id]);
        }
    }

    /* As LTTng wrote it before 2.12. */
    const xmlNode *old = node_child(node_child(domain, "trackers"), "pid_tracker");
    enum tracked_id id = domain_pid_tracker(kind);

    trackers[id].restricted |= old != NULL;
    FOR_EACH_NODE(target, node_child(old, "targets"), "pid_target")
        read_tracked_value(reader, node_child(target, "pid") ?: target, id, &trackers[id]);
}

static void read_map(struct node_reader *reader, const xmlNode *node, struct map_config *map)
{
    const uint64_t most_keys = child_number(reader, node, "max_entry_count", MAP_DEFAULT_KEYS);

    child_word(reader, node, "key_type", WORDS("STRING"), 0);
    map->name = child_text(node, "name");
    map->most_keys = most_keys > UINT32_MAX ? UINT32_MAX : most_keys;
    map->value_type = child_word(reader, node, "value_type", map_value_type_words, 0);
    map->counts_each_match =
        child_word(reader, node, "update_policy", WORDS("PER_EVENT", "PER_RULE_MATCH"), 0);
    map->per_process = child_word(reader, node, "buffer_ownership", WORDS("PER_UID", "PER_PID"), 0);
    map->drops_dead =
        child_word(reader, node, "dead_group_policy", WORDS("SUM_INTO_SHARED", "DROP"), 0);
}

static void read_domain(struct node_reader *reader, const xmlNode *domain,
                        struct session_config *config)
{
    const char *const *types = WORDS("UST", "KERNEL", "JUL", "LOG4J", "LOG4J2", "PYTHON");
    int type = child_word(reader, domain, "type", types, -1);
    int buffers =
        child_word(reader, domain, "buffer_type", WORDS("PER_UID", "PER_PID", "GLOBAL"), 0);
    const xmlNode *channels = node_child(domain, "channels");

    if (type < 0) {
        node_fail(reader, domain, error_new("A <domain> needs a <type>"));
        return;
    }

    const enum domain kind = strcmp(types[type], domain_table[DOMAIN_KERNEL].xml_name) == 0
                                 ? DOMAIN_KERNEL
                                 : DOMAIN_USER;
    const struct logging_domain *logging = NULL;

    VECTOR_FOR_EACH(each, &logging_domains)
        if (strcmp(each->xml_name, types[type]) == 0)
            logging = each;
    FOR_EACH_NODE(node, channels, "channel") {
        struct channel_config *channel = VECTOR_ADD(&config->channels);

        *channel = channel_config_default(config->mode, kind, buffers == 1);
        read_channel(reader, node, channel);
        VECTOR_FOR_EACH(rule, &channel->rules) {
            if (logging) {
                rule->kind = logging->kind;
            } else if (kind == DOMAIN_USER && rule->level == -1) {
                /* To LTTng's tracepoints that is every level, whichever way it is matched. */
                rule->level_match = LEVEL_ANY;
                rule->level = 0;
            }
        }
    }
    FOR_EACH_NODE(node, node_child(domain, "map_channels"), "map_channel") {
        struct map_config *map = VECTOR_ADD(&config->maps);

        map->domain = kind;
        read_map(reader, node, map);
    }
    read_trackers(reader, domain, kind, config->trackers[kind]);
}

static char *read_consumer_output(struct node_reader *reader, const xmlNode *parent)
{
    const xmlNode *output = node_child(parent, "consumer_output");
    const xmlNode *place = node_child(output, "destination");
    const xmlNode *network = node_child(place, "net_output");
    AUTO_FREE char *path = network ? NULL : child_text(place, "path");
    AUTO_FREE char *control_url = child_text(network, "control_uri");
    AUTO_FREE char *data_url = child_text(network, "data_uri");
    char *destination = NULL;

    if (!child_bool(reader, output, "enabled", true))
        return NULL;
    if (network)
        node_fail(reader, network, destination_join(control_url, data_url, &destination));
    else if (path)
        node_fail(reader, place, destination_parse(path, &destination));
    return destination;
}

static void read_outputs(struct node_reader *reader, const xmlNode *output,
                         struct session_config *config)
{
    config->output = read_consumer_output(reader, output);
    FOR_EACH_NODE(node, node_child(output, "snapshot_outputs"), "output") {
        AUTO_FREE char *name = child_text(node, "name");
        AUTO_FREE char *destination = read_consumer_output(reader, node);
        uint64_t max_size = child_number(reader, node, "max_size", 0);
        /* Older releases of LTTng wrote no limit as the largest number. */
        struct snapshot_output wanted = {0, name, destination,
                                         max_size == UINT64_MAX ? 0 : max_size};

        node_fail(reader, node, config_add_snapshot_output(config, &wanted));
    }
}

static void read_session(struct node_reader *reader, const xmlNode *node,
                         struct saved_session *session)
{
    struct session_config *config = session->config = NEW(struct session_config);
    const xmlNode *attributes = node_child(node, "attributes");
    const xmlNode *schedules = node_child(attributes, "rotation_schedules");
    AUTO_FREE char *shm_path = child_text(node, "shared_memory_path");

    session->started = child_bool(reader, node, "started", false);
    config->name = child_text(node, "name");
    if (!config->name)
        node_fail(reader, node, error_new("A <session> needs a <name>"));
    if (shm_path)
        node_fail(reader, node, absolute_path(shm_path, &config->shm_path));
    config->trace_format =
        TRACE_FORMAT_CTF_1_8 + child_word(reader, node, "trace_format", WORDS("CTF_1_8", "CTF_2"),
                                          TRACE_FORMAT_DEFAULT - TRACE_FORMAT_CTF_1_8);
    config->compresses = child_bool(reader, node, "compressed", false);
    config->live_timer_us = child_number(reader, attributes, "live_timer_interval", 0);
    if (child_bool(reader, attributes, "snapshot_mode", false))
        config->mode = SESSION_SNAPSHOT;
    else if (config->live_timer_us)
        config->mode = SESSION_LIVE;
    config->rotate_every_us = child_number(reader, node_child(schedules, "periodic"), "time_us", 0);
    config->rotate_every_bytes =
        child_number(reader, node_child(schedules, "size_threshold"), "bytes", 0);
    read_outputs(reader, node_child(node, "output"), config);
    FOR_EACH_NODE(domain, node_child(node, "domains"), "domain")
        read_domain(reader, domain, config);
}

/* Stops before any entity can be declared, so none is fetched or expanded. */
static void refuse_doctype(void *parser, const xmlChar *name, const xmlChar *public_id,
                           const xmlChar *system_id)
{
    struct node_reader *reader = ((xmlParserCtxt *)parser)->_private;

    (void)name, (void)public_id, (void)system_id;
    if (!reader->error)
        reader->error = error_remedy(error_new("A session file cannot have a <!DOCTYPE>"),
                                     "Remove it, and write out any entities that it declares.");
    xmlStopParser(parser);
}

/* The first complaint is the useful one. */
static void keep_complaint(void *owner, xmlError *complaint)
{
    struct node_reader *reader = owner;
    const char *message = complaint->message ?: "Malformed XML";

    if (reader->error || complaint->level < XML_ERR_ERROR)
        return;
    reader->error = error_new("%.*s", (int)strcspn(message, "\n"), message);
    if (complaint->line)
        reader->error = error_prefix(reader->error, "Line %d", complaint->line);
}

DEFINE_CLEANUP(xmlParserCtxt *, xmlFreeParserCtxt)
DEFINE_CLEANUP(xmlDoc *, xmlFreeDoc)

struct error *saved_read(const char *bytes, size_t size, saved_vector *sessions)
{
    AUTO(xmlFreeParserCtxt) xmlParserCtxt *parser = xmlNewParserCtxt();
    struct node_reader reader = {0};

    /* XML allows nothing before its declaration, but editors and pasting leave blank lines. */
    while (size && isspace((uint8_t)*bytes))
        bytes++, size--;
    parser->_private = &reader;
    parser->sax->internalSubset = refuse_doctype;
    xmlSetStructuredErrorFunc(&reader, (xmlStructuredErrorFunc)keep_complaint);

    AUTO(xmlFreeDoc)
    xmlDoc *document = xmlCtxtReadMemory(parser, bytes, (int)size, NULL, NULL,
                                         XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    const xmlNode *root = document ? node_child((xmlNode *)document, "sessions") : NULL;

    xmlSetStructuredErrorFunc(NULL, NULL);
    if (reader.error)
        return reader.error;
    if (!node_child(root, "session"))
        return error_new("There is no <session> inside <sessions>");

    const size_t first = sessions->count;

    FOR_EACH_NODE(node, root, "session") {
        struct saved_session *session = VECTOR_ADD(sessions);

        session->continues_file = sessions->count > first + 1;
        read_session(&reader, node, session);
        if (reader.error)
            return reader.error;
    }
    read_triggers(&reader, node_child(root, "triggers"), &sessions->items[first].triggers);
    node_refuse_unread(&reader, root);
    return reader.error;
}
