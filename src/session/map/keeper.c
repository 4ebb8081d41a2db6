#include "session/map/keeper.h"

#include <sys/param.h>

struct map_table keeper_table(const struct channel_buffer *buffer)
{
    return channel_map(buffer->memory, &buffer->drain.group.map.geometry);
}

static uint64_t take_cell(uint64_t *cell)
{
    /* A page that was never written need not be now. */
    return LOAD(cell, RELAXED) ? __atomic_exchange_n(cell, 0, __ATOMIC_RELAXED) : 0;
}

static void move_key(const struct map_table *from, const struct map_key *key,
                     const struct map_table *to)
{
    struct map_key *shared = map_table_find(to, key);
    const uint32_t cell = shared ? LOAD(&shared->cell, RELAXED) : 0;
    const bool has_room = map_key_fits(to, cell, key->operation);

    for (uint32_t part = 0; part < from->part_count; part++) {
        for (uint32_t i = 0; i < map_cell_count(key->operation); i++) {
            const uint64_t value = take_cell(map_cells(from, part, key->cell + i));

            if (value && has_room)
                map_add(shared, map_cells(to, 0, cell + i), value);
            else if (value && (i || key->operation != MAP_HISTOGRAM))
                /* How many events made a sum is not known, only that there was one. */
                *map_cells(to, 0, MAP_MISS_FULL) += key->operation == MAP_SUM ? 1 : value;
        }
    }
    if (has_room && key->has_overflowed)
        shared->has_overflowed = true;
}

/* Cells are moved and not copied, so a daemon that is killed here counts none twice. */
static void keep_what_is_left(struct session *keeper, struct channel_buffer *ended)
{
    const struct channel_buffer *own = channel_own_buffer(keeper, KEEPER_SHARED);

    if (!own || keeper->config->maps.items->drops_dead)
        return;

    const struct map_table from = keeper_table(ended), to = keeper_table(own);
    for (uint32_t slot = 0; slot < from.slot_count; slot++) {
        struct map_key key;

        if (map_table_read(&from, slot, &key))
            move_key(&from, &key, &to);
    }
    for (uint32_t part = 0; part < from.part_count; part++) {
        for (enum map_miss reason = 0; reason < MAP_MISS_COUNT; reason++)
            *map_cells(&to, 0, reason) += take_cell(map_cells(&from, part, reason));
    }
}

const struct session_kind keeper_kind = {.is_hidden = true,
                                         .runs_jobs_at_once = true,
                                         .skips_state_dump = true,
                                         .retire_buffer = keep_what_is_left};

struct session *keeper_of(const struct session *session, const struct map_config *map)
{
    const struct engine *engine = session->engine;

    for (size_t index = engine_session_count(engine); index < engine->sessions.count; index++) {
        struct session *hidden = engine->sessions.items[index];

        if (hidden->state.counts_for == session->state.seed &&
            session_config_find_map(hidden->config, map->domain, map->name))
            return hidden;
    }
    return NULL;
}

static struct channel_config keeper_channel(const char *name, bool per_process)
{
    struct channel_config channel =
        channel_config_default(SESSION_NORMAL, DOMAIN_USER, per_process);

    /* Its rings stay empty. */
    channel.name = (char *)name;
    channel.block_size = CONFIG_MIN_BLOCK_SIZE;
    channel.block_count = 2;
    return channel;
}

static bool has_rules(const struct session *keeper, const struct session_config *wanted)
{
    AUTO_JSON struct json_object *now = session_config_to_json(keeper->config);
    AUTO_JSON struct json_object *then = session_config_to_json(wanted);

    return json_object_equal(now, then);
}

struct error *keeper_set_rules(struct session *session, const struct map_config *map,
                               const struct channel_config *rules)
{
    struct channel_config channels[] = {[KEEPER_PROGRAMS] = keeper_channel("map", map->per_process),
                                        [KEEPER_SHARED] = keeper_channel("shared", false)};
    const struct session_config config = {
        .name = "map",
        .channels = {.items = channels, .count = COUNT_OF(channels)},
        .maps = {.items = (struct map_config *)map, .count = 1}};
    struct session *keeper = keeper_of(session, map);

    channels[KEEPER_PROGRAMS].rules = rules->rules;
    channels[KEEPER_PROGRAMS].enabled = rules->rules.count;
    channels[KEEPER_SHARED].enabled = false;
    if (keeper)
        return has_rules(keeper, &config) ? NULL : session_reconfigure(keeper, &config);
    keeper = session_reserve(session->engine, &config, keeper_kind);
    keeper->state.counts_for = session->state.seed;

    struct error *error = session_start(keeper);
    if (error)
        session_destroy(keeper);
    return error;
}

void keepers_remove_orphans(struct engine *engine)
{
    for (size_t index = engine->sessions.count; index-- > engine_session_count(engine);) {
        struct session *hidden = engine->sessions.items[index];

        if (hidden->state.counts_for && !session_in_charge(hidden))
            session_destroy(hidden);
    }
}

void keeper_count(struct session *keeper, const char *text)
{
    const struct channel_buffer *own = channel_own_buffer(keeper, KEEPER_SHARED);
    struct map_key wanted = {.length = MIN(strlen(text), MAP_MOST_KEY_BYTES)};

    if (!own)
        return;
    memcpy(wanted.text, text, wanted.length);

    const struct map_table table = keeper_table(own);
    const struct map_key *key = map_table_find(&table, &wanted);
    const uint32_t cell = key ? LOAD(&key->cell, RELAXED) : 0;
    ++*map_cells(&table, 0, map_key_fits(&table, cell, MAP_COUNT) ? cell : MAP_MISS_FULL);
}

static void clear_table(const struct map_table *table)
{
    const uint32_t used =
        MIN(LOAD(&table->header->cells_used, RELAXED), table->part_size - MAP_MISS_COUNT);

    for (uint32_t part = 0; part < table->part_count; part++) {
        for (uint32_t cell = 0; cell < MAP_MISS_COUNT + used; cell++)
            take_cell(map_cells(table, part, cell));
    }
    for (uint32_t slot = 0; slot < table->slot_count; slot++) {
        struct map_key copy, *key = map_table_read(table, slot, &copy);

        if (key)
            STORE(&key->has_overflowed, false, RELAXED);
    }
}

void keepers_clear(const struct session *session)
{
    VECTOR_FOR_EACH(map, &session->config->maps) {
        const struct session *keeper = keeper_of(session, map);

        if (!keeper)
            continue;
        FOR_EACH_BUFFER(buffer, keeper) {
            const struct map_table table = keeper_table(buffer);

            clear_table(&table);
        }
    }
}
