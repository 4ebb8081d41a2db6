#include "session/engine/publish.h"

#include "base/starts_with.h"
#include "config/logging.h"
#include "session/engine/collect.h"
#include "session/engine/ring_file.h"
#include "session/engine/trace_clock.h"
#include "session/engine/trouble.h"
#include "shared/context/application.h"
#include "shared/context/context.h"
#include "shared/filter/filter.h"
#include "shared/map_rule.h"
#include "shared/ring/futex.h"

#include <inttypes.h>
#include <stdio.h>

static uint32_t put(struct buffer *out, const void *bytes, size_t size)
{
    buffer_append(out, (char[8]){0}, -out->size % 8);

    const uint32_t offset = out->size;
    if (size)
        buffer_append(out, bytes, size);
    return offset;
}

static uint32_t put_string(struct buffer *out, const char *text)
{
    return put(out, text, strlen(text) + 1);
}

/* Consumes a list that was collected apart, because its items put things of their own. */
static struct rules_list put_list(struct buffer *out, struct buffer *items, size_t item_size)
{
    const struct rules_list list = {put(out, items->data, items->size), items->size / item_size};

    buffer_free(items);
    *items = (struct buffer){0};
    return list;
}

static struct error *put_rule(struct buffer *out, const struct rule_config *config,
                              struct rule *rule)
{
    __attribute__((cleanup(rule_config_clear))) struct rule_config for_event = {0};
    AUTO_BUFFER struct buffer items = {0};

    if (logging_domain_of(config->kind)) {
        for_event = logging_rule_for_event(config);
        config = &for_event;
    }
    *rule = (struct rule){
        .pattern = put_string(out, config->name),
        .most_severe = config->level_match == LEVEL_EXACTLY ? config->level : 0,
        .least_severe = config->level_match == LEVEL_ANY ? UINT16_MAX : config->level,
    };
    VECTOR_FOR_EACH(exclusion, &config->exclusions)
        buffer_append(&items, &(uint32_t){put_string(out, *exclusion)}, sizeof(uint32_t));
    rule->exclusions = put_list(out, &items, sizeof(uint32_t));
    if (config->filter)
        TRY(filter_compile(config->filter, &items));
    rule->filter = put_list(out, &items, 1);
    return NULL;
}

static struct error *put_update(struct buffer *out, const struct map_update *update,
                                uint32_t *offset)
{
    const char *field = update->sum ?: update->histogram;
    AUTO_KEY_TEMPLATE key_template parts = {0};
    AUTO_BUFFER struct buffer items = {0};
    struct map_rule rule = {update->sum         ? MAP_SUM
                            : update->histogram ? MAP_HISTOGRAM
                                                : MAP_COUNT,
                            .field = field ? put_string(out, field) : 0};

    TRY(key_template_parse(update->key ?: "", &parts));
    VECTOR_FOR_EACH(each, &parts) {
        const char *text = each->text;
        struct key_part part = {!each->is_placeholder                     ? KEY_TEXT
                                : strcmp(text, PLACEHOLDER_EVENT) == 0    ? KEY_EVENT_NAME
                                : strcmp(text, PLACEHOLDER_PROVIDER) == 0 ? KEY_PROVIDER_NAME
                                : starts_with(text, PLACEHOLDER_CONTEXT)  ? KEY_CONTEXT
                                                                          : KEY_FIELD,
                                .text = put_string(out, text)};

        if (part.kind == KEY_CONTEXT)
            TRY(context_parse(text + strlen(PLACEHOLDER_CONTEXT), &part.context));
        buffer_append(&items, &part, sizeof part);
    }
    rule.key = put_list(out, &items, sizeof(struct key_part));
    *offset = put(out, &rule, sizeof rule);
    return NULL;
}

static void put_trackers(struct buffer *out, const struct session *session,
                         struct rules_channel *channel)
{
    static const enum tracked_id ids[TRACK_COUNT] = {TRACKED_VPID, TRACKED_VUID, TRACKED_VGID};

    for (unsigned kind = 0; kind < TRACK_COUNT; kind++) {
        const struct tracker_config *tracker =
            &session_config(session)->trackers[DOMAIN_USER][ids[kind]];
        struct buffer items = {0};

        VECTOR_FOR_EACH(value, &tracker->values)
            buffer_append(&items, &value->id, sizeof value->id);
        channel->trackers[kind] =
            (struct rules_tracker){tracker->restricted, put_list(out, &items, sizeof(uint32_t))};
    }
}

static uint32_t channel_flags(const struct session *session, const struct channel_config *config)
{
    const struct engine *engine = session->engine;
    const uint32_t clock = session_has_plug_in_clock(session) ? CHANNEL_HAS_PLUG_IN_CLOCK
                           : engine->clock_is_counter && !config->ordered_clock
                               ? CHANNEL_USES_COUNTER
                               : 0;

    return (config->overwrite ? CHANNEL_OVERWRITES : 0) |
           (config->per_process ? CHANNEL_PER_PROCESS : 0) | clock |
           (config->prefault || (config->preallocate && config->per_process) ? CHANNEL_PREFAULTS
                                                                             : 0) |
           (engine->policy.segments_persist ? 0 : CHANNEL_OUTLASTS_USER);
}

/* Nobody should wait for room that nothing will make. */
static uint64_t patience(const struct session *session, const struct channel_config *config)
{
    if (!session->output.store && !(session->is_being_adopted && !session_keeps_buffers(session)))
        return 0;
    return (uint64_t)config->blocking_timeout_us > WAIT_FOREVER / 1000
               ? WAIT_FOREVER
               : 1000 * (uint64_t)config->blocking_timeout_us;
}

static struct error *put_channel(struct buffer *out, const struct ipc_namespace *ipc,
                                 const struct session *session, size_t index,
                                 struct rules_channel *channel)
{
    const struct channel_config *config = &session_config(session)->channels.items[index];
    AUTO_FREE char *folder =
        session->config->shm_path && !ipc->container ? ring_folder(session) : NULL;
    AUTO_FREE char *file = folder ? ring_file_path(session, index, folder) : NULL;
    const struct channel_buffer *own = ipc->container ? NULL : channel_own_buffer(session, index);
    AUTO_BUFFER struct buffer items = {0};

    *channel = (struct rules_channel){
        .serial = session->state.channels.items[index].serial,
        .state_dump = session->kind.skips_state_dump ? 0 : session->state.state_dump,
        .state_round =
            session->kind.skips_state_dump ? 0 : session->state.state_dump + session->state.epoch,
        .patience_ns = patience(session, config),
        .stall_limit_ns = config->stall_limit_us * 1000,
        .geometry = channel_geometry(session, index),
        .flags = channel_flags(session, config) | session->kind.channel_flags,
        .segment = own ? own->segment : -1,
        .file = file ? put_string(out, file) : 0,
    };
    VECTOR_FOR_EACH(name, &config->contexts) {
        struct context_spec spec;

        TRY(context_parse(*name, &spec));
        if (spec.kind == CONTEXT_APPLICATION)
            spec.perf_config = put_string(out, *name + strlen(APP_CONTEXT_PREFIX));
        buffer_append(&items, &spec, sizeof spec);
    }
    channel->contexts = put_list(out, &items, sizeof(struct context_spec));

    VECTOR_FOR_EACH(rule_config, &config->rules) {
        struct rule rule;

        if (!rule_config->enabled)
            continue;
        TRY(put_rule(out, rule_config, &rule));
        if (channel->geometry.map_capacity)
            TRY(put_update(out, &rule_config->update, &rule.update));
        buffer_append(&items, &rule, sizeof rule);
    }
    channel->rules = put_list(out, &items, sizeof(struct rule));
    if (channel->geometry.map_capacity && session->config->maps.items->counts_each_match)
        channel->flags |= CHANNEL_COUNTS_EACH_MATCH;
    put_trackers(out, session_in_charge(session), channel);
    return NULL;
}

static struct error *encode(const struct engine *engine, const struct ipc_namespace *ipc,
                            struct buffer *out)
{
    struct rules rules = {.magic = RULES_MAGIC,
                          .version = CONTROL_VERSION,
                          .serial = engine->rules_serial,
                          .tracer = engine->policy.identity,
                          .time_offset = engine->time_offset,
                          .pid_ns = context_pid_namespace(),
                          .tracer_life = ipc->life,
                          .bell = ipc->bell_segment,
                          .place = engine_place_in(engine, ipc),
                          .audience = engine->policy.audience};
    AUTO_BUFFER struct buffer channels = {0};

    put(out, &rules, sizeof rules);
    VECTOR_FOR_EACH(session, &engine->sessions) {
        const struct session_config *in_force = session_config(*session);
        const bool traces_programs = session_traces_programs(*session);

        if (!session_is_active(*session))
            continue;
        rules.wants_arrivals |= (*session)->state.wants_arrivals;
        for (size_t index = 0; index < in_force->channels.count; index++) {
            const struct channel_config *config = &in_force->channels.items[index];
            struct rules_channel channel;

            if (!domain_is_in_programs(config->domain) || !config->enabled || !traces_programs)
                continue;
            TRY(put_channel(out, ipc, *session, index, &channel));
            buffer_append(&channels, &channel, sizeof channel);
        }
    }
    rules.channels = put_list(out, &channels, sizeof(struct rules_channel));
    rules.size = out->size;
    memcpy(out->data, &rules, sizeof rules);
    return NULL;
}

static bool has_rules(const struct engine *engine)
{
    VECTOR_FOR_EACH(session, &engine->sessions) {
        if (session_traces_programs(*session) ||
            (session_is_active(*session) && (*session)->state.wants_arrivals))
            return true;
    }
    return false;
}

/* A hint that cannot be written must not mislead. Existing registries are told directly. */
static void write_hint(const struct engine *engine, bool wanted)
{
    AUTO_FREE char *path = format_string("%s/" HINT_NAME, engine->policy.hint_directory);
    AUTO_FREE char *draft = format_string("%s.new", path);
    AUTO_FREE char *text =
        format_string(HINT_FORMAT, engine->namespaces.items[0]->rules_word,
                      engine->registries.items->segment, engine->scanner.survey.home.ipc_namespace);

    unlink(draft);
    if (!wanted || symlink(text, draft) != 0 || rename(draft, path) != 0)
        unlink(path);
}

/* A namespace's replaced rules. Programs may be on their way to them until told. */
struct old_rules {
    struct ipc_namespace *ipc;
    struct rules *rules;
    int segment;
};

static struct old_rules put_in_place(const struct engine *engine, struct ipc_namespace *ipc,
                                     struct rules *rules, int segment)
{
    const struct old_rules old = {ipc, ipc->rules, rules_word_segment(ipc->rules_word)};

    ipc->rules = rules;
    ipc->rules_word = rules_word(segment, engine->rules_serial);
    if (rules)
        STORE(&rules->is_current, true, SEQ_CST);
    if (old.rules)
        STORE(&old.rules->is_current, false, SEQ_CST);
    return old;
}

static void discard(const struct old_rules *old)
{
    if (!old->rules)
        return;
    segment_table_remove(&old->ipc->table, old->segment);
    shmdt(old->rules);
}

static struct error *replace_rules(const struct engine *engine, struct ipc_namespace *ipc,
                                   struct old_rules *old)
{
    AUTO_BUFFER struct buffer encoded = {0};
    struct rules *rules = NULL;
    int segment = -1;

    if (has_rules(engine)) {
        TRY(encode(engine, ipc, &encoded));

        const size_t mark = ipc->container || !engine->policy.hint_directory
                                ? UNHINTED_RULES_SIZE_MARK
                                : RULES_SIZE_MARK;
        /* A daemon's rules outlive it, so programs that start while it is dead are traced. */
        const struct segment_order order = {
            IPC_PRIVATE, (encoded.size / RULES_SIZE_STEP + 1) * RULES_SIZE_STEP + mark,
            ipc->is_open_to_all ? 0644 : 0600, ipc->table.owner, engine->policy.segments_persist};

        rules = segment_table_create(&ipc->table, &order, &segment);
        if (!rules)
            return shared_memory_error(errno, "the rules");
        memcpy(rules, encoded.data, encoded.size);
    }
    *old = put_in_place(engine, ipc, rules, segment);
    return NULL;
}

static void tell_registries(struct engine *engine, const struct ipc_namespace *ipc)
{
    registries_refresh(engine, ipc);
    registries_publish(engine, ipc);
}

/* A container that has no room for the rules is no reason to fail the others. */
static struct old_rules replace_rules_of_container(struct engine *engine, struct ipc_namespace *ipc)
{
    struct old_rules old;
    struct error *error = replace_rules(engine, ipc, &old);

    if (!error)
        return old;
    engine_note_missed(engine, error_prefix(error, "Container %s is not traced", ipc->name));
    return put_in_place(engine, ipc, NULL, -1);
}

struct error *publish_everywhere(struct engine *engine, void (*prepare)(struct engine *, bool))
{
    struct old_rules own;
    VECTOR(struct old_rules) olds = {0};

    engine->rules_serial = engine->rules_serial + 1 ?: 1;
    TRY(replace_rules(engine, engine->namespaces.items[0], &own));
    *VECTOR_ADD(&olds) = own;
    engine->has_published = true;
    prepare(engine, has_rules(engine));
    if (engine->policy.hint_directory)
        write_hint(engine, true);
    VECTOR_FOR_EACH(ipc, &engine->namespaces) {
        if ((*ipc)->container && !(*ipc)->is_left)
            *VECTOR_ADD(&olds) = replace_rules_of_container(engine, *ipc);
    }
    tell_registries(engine, NULL);
    VECTOR_FOR_EACH(old, &olds)
        discard(old);
    VECTOR_FREE(&olds);
    return NULL;
}

struct error *publish_in(struct engine *engine, struct ipc_namespace *ipc)
{
    struct old_rules old;

    /* A successor enters containers for their buffers before it knows what to publish. */
    if (!engine->has_published)
        return NULL;
    TRY(replace_rules(engine, ipc, &old));
    tell_registries(engine, ipc);
    discard(&old);
    remove_stale_rules(engine, ipc);
    return NULL;
}

void engine_withdraw_from(struct engine *engine, struct ipc_namespace *ipc)
{
    const struct old_rules old = put_in_place(engine, ipc, NULL, -1);

    tell_registries(engine, ipc);
    discard(&old);
}

void engine_unpublish(struct engine *engine)
{
    if (engine->policy.hint_directory)
        write_hint(engine, false);
    VECTOR_FOR_EACH(ipc, &engine->namespaces)
        engine_withdraw_from(engine, *ipc);
}

void remove_stale_rules(const struct engine *engine, const struct ipc_namespace *ipc)
{
    const size_t mark = ipc->container ? UNHINTED_RULES_SIZE_MARK : RULES_SIZE_MARK;
    segment_vector segments = {0};

    if (engine->policy.segments_persist)
        segment_table_list(&ipc->table, &segments);
    VECTOR_FOR_EACH(entry, &segments) {
        const bool is_abandoned = segment_is_abandoned(&entry->status);
        struct rules *rules = NULL;

        if (entry->status.shm_segsz % RULES_SIZE_STEP == mark &&
            (ipc->container || entry->status.shm_perm.cuid == geteuid()) &&
            entry->id != rules_word_segment(ipc->rules_word))
            rules = segment_table_attach(&ipc->table, entry->id, &entry->status);
        if (!rules)
            continue;
        if (entry->status.shm_segsz % RULES_SIZE_STEP == mark &&
            (rules->magic == RULES_MAGIC ? rules->tracer == engine->policy.identity
                                         : !rules->magic && is_abandoned))
            segment_table_remove(&ipc->table, entry->id);
        shmdt(rules);
    }
    VECTOR_FREE(&segments);
}
