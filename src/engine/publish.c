/* Encodes the active sessions as a snapshot of rules, and tells every hub about it. */
#include "context/context.h"
#include "engine/internal.h"
#include "filter/filter.h"
#include "ring/clock.h"
#include "ring/futex.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    RULES_SIZE_STEP = 1 << 16,
    /* For all hubs together, so that no user can hold a command up for longer. */
    WATCHER_PATIENCE_NS = 500000000,
};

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
    AUTO_BUFFER struct buffer items = {0};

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

static uint32_t channel_flags(const struct engine *engine, const struct channel_config *config)
{
    return (config->overwrite ? CHANNEL_OVERWRITES : 0) |
           (config->per_process ? CHANNEL_PER_PROCESS : 0) |
           (engine->clock_is_counter && !config->ordered_clock ? CHANNEL_USES_COUNTER : 0) |
           (config->prefault ? CHANNEL_PREFAULTS : 0) |
           (engine->run_directory ? 0 : CHANNEL_ONE_BUFFER);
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

static struct error *put_channel(struct buffer *out, const struct session *session, size_t index,
                                 struct rules_channel *channel)
{
    const struct channel_config *config = &session_config(session)->channels.items[index];
    AUTO_FREE char *folder = session->config->shm_path ? ring_folder(session) : NULL;
    AUTO_FREE char *file = folder ? ring_file_path(session, index, folder) : NULL;
    const struct channel_buffer *own = channel_own_buffer(session, index);
    AUTO_BUFFER struct buffer items = {0};

    *channel = (struct rules_channel){
        .serial = session->state.channels.items[index].serial,
        .state_dump = session->state.tap_note ? 0 : session->state.state_dump,
        .patience_ns = patience(session, config),
        .geometry = channel_geometry(session, index),
        .flags = channel_flags(session->engine, config) |
                 (session->state.tap_note ? CHANNEL_IS_URGENT : 0),
        .segment = own ? own->segment : -1,
        .file = file ? put_string(out, file) : 0,
    };
    VECTOR_FOR_EACH(name, &config->contexts) {
        struct context_spec spec;

        TRY(context_parse(*name, &spec));
        buffer_append(&items, &spec, sizeof spec);
    }
    channel->contexts = put_list(out, &items, sizeof(struct context_spec));

    VECTOR_FOR_EACH(rule_config, &config->rules) {
        struct rule rule;

        if (!rule_config->enabled)
            continue;
        TRY(put_rule(out, rule_config, &rule));
        buffer_append(&items, &rule, sizeof rule);
    }
    channel->rules = put_list(out, &items, sizeof(struct rule));
    put_trackers(out, session, channel);
    return NULL;
}

static struct error *encode(const struct engine *engine, struct buffer *out)
{
    struct rules rules = {.magic = RULES_MAGIC,
                          .version = CONTROL_VERSION,
                          .serial = engine->rules_serial,
                          .owner = engine->identity,
                          .time_offset = engine->time_offset,
                          .owner_uid = geteuid(),
                          .owner_life = engine->life,
                          .bell = engine->bell_segment};
    AUTO_BUFFER struct buffer channels = {0};

    put(out, &rules, sizeof rules);
    VECTOR_FOR_EACH(session, &engine->sessions) {
        const struct session_config *in_force = session_config(*session);

        if (!session_is_active(*session))
            continue;
        rules.wants_arrivals |= (*session)->state.wants_arrivals;
        for (size_t index = 0; index < in_force->channels.count; index++) {
            const struct channel_config *config = &in_force->channels.items[index];
            struct rules_channel channel;

            if (config->domain != DOMAIN_USER || !config->enabled)
                continue;
            TRY(put_channel(out, *session, index, &channel));
            buffer_append(&channels, &channel, sizeof channel);
        }
    }
    rules.channels = put_list(out, &channels, sizeof(struct rules_channel));
    rules.size = out->size;
    memcpy(out->data, &rules, sizeof rules);
    return NULL;
}

/* A hint that cannot be written must at least not mislead. Hubs that exist are told directly. */
static void write_hint(const struct engine *engine, bool wanted)
{
    AUTO_FREE char *path = format_string("%s/" HINT_NAME, engine->run_directory);
    AUTO_FREE char *draft = format_string("%s.new", path);
    AUTO_FREE char *text =
        format_string(HINT_FORMAT, engine->rules_word, engine->hubs.items->segment);

    unlink(draft);
    if (!wanted || symlink(text, draft) != 0 || rename(draft, path) != 0)
        unlink(path);
}

/*
 * A prebuilt program's tracepoints are switched on by a thread that sleeps on `changes`, so its
 * next event is recorded only once that thread is asleep again. A frozen program is not among the
 * sleepers and costs nothing; one that ends just now costs the whole wait.
 */
static void await_watchers(const struct known_hub *known, uint64_t deadline)
{
    while (known->watchers > 0 && futex_count_sleepers(&known->hub->changes) < known->watchers &&
           monotonic_now() < deadline)
        usleep(200);
}

static void announce(struct engine *engine, struct rules *rules, int segment, bool with_hint)
{
    const int old_segment = rules_word_segment(engine->rules_word);
    struct rules *const old = engine->rules;

    engine->rules = rules;
    engine->rules_word = rules_word(segment, engine->rules_serial);
    if (engine->run_directory)
        write_hint(engine, with_hint);
    hubs_refresh(engine);
    VECTOR_FOR_EACH(known, &engine->hubs)
        known->watchers = hub_publish(known->hub, engine->place, engine->rules_word);

    const uint64_t deadline = monotonic_now() + WATCHER_PATIENCE_NS;
    VECTOR_FOR_EACH(known, &engine->hubs)
        await_watchers(known, deadline);
    if (old) {
        shmctl(old_segment, IPC_RMID, NULL);
        shmdt(old);
    }
}

struct error *engine_publish(struct engine *engine)
{
    AUTO_BUFFER struct buffer encoded = {0};
    struct rules *rules = NULL;
    int segment = -1;

    engine->rules_serial = engine->rules_serial + 1 ?: 1;
    TRY(encode(engine, &encoded));

    const struct rules *head = (struct rules *)encoded.data;
    if (head->channels.count || head->wants_arrivals) {
        const size_t size =
            (encoded.size / RULES_SIZE_STEP + 1) * RULES_SIZE_STEP + RULES_SIZE_MARK;

        /* A daemon's rules outlive it, so programs that start while it is dead are traced. */
        rules =
            segment_create(IPC_PRIVATE, size, engine->place == OWNER_SYSTEM_DAEMON ? 0644 : 0600,
                           engine->run_directory, &segment);
        if (!rules)
            return shared_memory_error(errno, "the rules");
        memcpy(rules, encoded.data, encoded.size);
    }
    announce(engine, rules, segment, true);
    return NULL;
}

void engine_unpublish(struct engine *engine)
{
    announce(engine, NULL, -1, false);
}

void remove_stale_rules(const struct engine *engine)
{
    for (struct segment_scan scan = {0}; segment_scan_next(&scan);) {
        const bool is_abandoned = segment_is_abandoned(&scan.status);
        const struct rules *rules = NULL;

        if (scan.status.shm_segsz % RULES_SIZE_STEP == RULES_SIZE_MARK &&
            scan.status.shm_perm.cuid == geteuid() &&
            scan.id != rules_word_segment(engine->rules_word))
            rules = segment_attach(scan.id, SHM_RDONLY, &scan.status);
        if (!rules)
            continue;
        if (rules->magic == RULES_MAGIC ? rules->owner == engine->identity
                                        : !rules->magic && is_abandoned)
            shmctl(scan.id, IPC_RMID, NULL);
        shmdt(rules);
    }
}
