/* Copies a keeper's counters out of its buffers. */
#include "session/engine/idle_rules.h"
#include "session/map/keeper.h"

struct reading_state {
    struct map_reading *reading;
    struct map keys; /* from a key's hash to one more than its index */
};

static uint32_t key_index(struct reading_state *state, struct read_key key)
{
    const uint64_t hash =
        hash_pair(hash_bytes(key.text, strlen(key.text)), 2 * key.operation + key.is_duration);

    if (!map_get(&state->keys, hash)) {
        key.text = copy_string(key.text);
        *VECTOR_ADD(&state->reading->keys) = key;
        map_set(&state->keys, hash, state->reading->keys.count);
    }
    return map_get(&state->keys, hash) - 1;
}

static void read_key(struct reading_state *state, struct read_group *group,
                     const struct map_table *table, struct map_key *key)
{
    const uint32_t index =
        key_index(state, (struct read_key){key->text, key->operation, key->is_duration});

    for (uint32_t part = 0; part < table->part_count; part++) {
        const uint64_t *cells = map_cells(table, part, key->cell);
        struct read_value value = {index, part, LOAD(cells, RELAXED),
                                   .has_overflowed = key->has_overflowed};

        for (uint32_t bucket = 0; bucket + 1 < map_cell_count(key->operation); bucket++) {
            const uint64_t count = LOAD(&cells[1 + bucket], RELAXED);

            if (count)
                *VECTOR_ADD(&value.buckets) = (struct read_bucket){bucket, count};
        }
        if (value.value || value.buckets.count || (value.has_overflowed && !part))
            *VECTOR_ADD(&group->values) = value;
    }
}

/* A user may have several buffers, such as one in each container. */
static struct read_group *group_of(struct map_reading *reading, const struct channel_buffer *buffer)
{
    struct read_group wanted = {MAP_GROUP_USER, .owner = buffer->user};

    if (buffer->drain.group.stream_id == KEEPER_SHARED)
        wanted = (struct read_group){
            .kind = reading->config.domain == DOMAIN_KERNEL ? MAP_GROUP_KERNEL : MAP_GROUP_SHARED};
    else if (reading->config.per_process)
        wanted = (struct read_group){MAP_GROUP_PROCESS, .owner = buffer->creator};
    VECTOR_FOR_EACH(group, &reading->groups) {
        if (group->kind == wanted.kind && group->owner == wanted.owner)
            return group;
    }
    if (wanted.kind == MAP_GROUP_PROCESS)
        wanted.program = copy_bytes(buffer->memory->program, sizeof buffer->memory->program);
    *VECTOR_ADD(&reading->groups) = wanted;
    return &reading->groups.items[reading->groups.count - 1];
}

static void read_buffer(struct reading_state *state, const struct channel_buffer *buffer)
{
    struct map_reading *reading = state->reading;
    const struct map_table table = keeper_table(buffer);
    struct read_group *group = group_of(reading, buffer);

    for (uint32_t slot = 0; slot < table.slot_count; slot++) {
        struct map_key key;

        if (map_table_read(&table, slot, &key))
            read_key(state, group, &table, &key);
    }
    for (uint32_t part = 0; part < table.part_count; part++) {
        reading->without_room += LOAD(map_cells(&table, part, MAP_MISS_FULL), RELAXED);
        reading->without_field += LOAD(map_cells(&table, part, MAP_MISS_NO_FIELD), RELAXED);
        reading->unpaired += LOAD(map_cells(&table, part, MAP_MISS_UNPAIRED), RELAXED);
    }
}

/* A program adds a key only when it first comes to the event. One that it never has is shown as 0.
 */
static void add_silent_events(struct reading_state *state, struct session *keeper)
{
    description_vector events = {0};

    registries_describe_events(keeper->engine, &events);
    VECTOR_FOR_EACH(rule, &keeper->config->channels.items[KEEPER_PROGRAMS].rules) {
        VECTOR_FOR_EACH(event, &events) {
            const char *name = (*event)->name;
            const bool is_counted =
                !is_library_event(name) && !rule->update.sum && !rule->update.histogram &&
                glob_matches(rule->name, name, strlen(name)) && rule_config_matches(rule, *event);
            AUTO_FREE char *key = is_counted ? key_of_event(rule->update.key, name) : NULL;

            if (key && strlen(key) <= MAP_MOST_KEY_BYTES &&
                state->reading->keys.count < state->reading->config.most_keys)
                key_index(state, (struct read_key){.text = key});
        }
    }
    description_vector_free(&events);
}

void keeper_read(struct session *keeper, struct map_reading *reading)
{
    struct reading_state state = {.reading = reading};

    reading->cpu_count = keeper->engine->cpu_count;
    FOR_EACH_BUFFER(buffer, keeper) {
        if (reading->config.domain == DOMAIN_USER || buffer->drain.group.stream_id == KEEPER_SHARED)
            read_buffer(&state, buffer);
    }
    add_silent_events(&state, keeper);
    VECTOR_FOR_EACH(problem, &keeper->problems)
        *VECTOR_ADD(&reading->problems) = copy_string((*problem)->cause);
    map_free(&state.keys);
}
