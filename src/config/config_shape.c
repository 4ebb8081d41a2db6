/*
 * How a configuration is stored as JSON, copied and freed, so every member must be listed. The keys
 * are the members' names, so renaming a member changes the format.
 */
#include "config/config_shape.h"

enum {
    FORMAT_VERSION = 1
};

/* clang-format off */
const struct shape map_update_shape = STRUCT_SHAPE(struct map_update,
    MEMBER(struct map_update, key, &string_shape),
    MEMBER(struct map_update, sum, &string_shape),
    MEMBER(struct map_update, histogram, &string_shape));

const struct shape map_config_shape = STRUCT_SHAPE(struct map_config,
    MEMBER(struct map_config, name, &string_shape),
    MEMBER(struct map_config, domain, ENUM_OF(domain_names)),
    MEMBER(struct map_config, value_type, ENUM_OF(map_value_type_names)),
    MEMBER(struct map_config, most_keys, &uint32_shape),
    MEMBER(struct map_config, counts_each_match, &bool_shape),
    MEMBER(struct map_config, per_process, &bool_shape),
    MEMBER(struct map_config, drops_dead, &bool_shape));

const struct shape rule_config_shape = STRUCT_SHAPE(struct rule_config,
    MEMBER(struct rule_config, kind, ENUM_OF(rule_kind_names)),
    MEMBER(struct rule_config, name, &string_shape),
    MEMBER(struct rule_config, location, &string_shape),
    MEMBER(struct rule_config, filter, &string_shape),
    MEMBER(struct rule_config, exclusions, &strings_shape),
    MEMBER(struct rule_config, level_match, ENUM_OF(level_match_names)),
    MEMBER(struct rule_config, level, &int_shape),
    MEMBER(struct rule_config, update, &map_update_shape),
    MEMBER(struct rule_config, enabled, &bool_shape));

static const struct shape channel_shape = STRUCT_SHAPE(struct channel_config,
    MEMBER(struct channel_config, name, &string_shape),
    MEMBER(struct channel_config, domain, ENUM_OF(domain_names)),
    MEMBER(struct channel_config, enabled, &bool_shape),
    MEMBER(struct channel_config, overwrite, &bool_shape),
    MEMBER(struct channel_config, per_process, &bool_shape),
    MEMBER(struct channel_config, per_channel, &bool_shape),
    MEMBER(struct channel_config, preallocate, &bool_shape),
    MEMBER(struct channel_config, prefault, &bool_shape),
    MEMBER(struct channel_config, ordered_clock, &bool_shape),
    MEMBER(struct channel_config, block_size, &uint64_shape),
    MEMBER(struct channel_config, block_count, &uint64_shape),
    MEMBER(struct channel_config, blocking_timeout_us, &int64_shape),
    MEMBER(struct channel_config, stall_limit_us, &uint64_shape),
    MEMBER(struct channel_config, switch_timer_us, &uint64_shape),
    MEMBER(struct channel_config, read_timer_us, &uint64_shape),
    MEMBER(struct channel_config, monitor_timer_us, &uint64_shape),
    MEMBER(struct channel_config, watchdog_timer_us, &uint64_shape),
    MEMBER(struct channel_config, reclaim, ENUM_OF(reclaim_policy_names)),
    MEMBER(struct channel_config, reclaim_age_us, &uint64_shape),
    MEMBER(struct channel_config, file_size, &uint64_shape),
    MEMBER(struct channel_config, file_count, &uint64_shape),
    MEMBER(struct channel_config, rules, VECTOR_OF(&rule_config_shape)),
    MEMBER(struct channel_config, contexts, &strings_shape));

static const struct shape tracked_value_shape = STRUCT_SHAPE(struct tracked_value,
    MEMBER(struct tracked_value, id, &uint32_shape),
    MEMBER(struct tracked_value, name, &string_shape));

static const struct shape tracker_shape = STRUCT_SHAPE(struct tracker_config,
    MEMBER(struct tracker_config, restricted, &bool_shape),
    MEMBER(struct tracker_config, values, VECTOR_OF(&tracked_value_shape)));

static const struct shape domain_trackers_shape = {
    SHAPE_TABLE, sizeof(struct tracker_config[TRACKED_ID_COUNT]),
    .names = tracked_id_names, .item = &tracker_shape};

static const struct shape trackers_shape = {
    SHAPE_TABLE, sizeof(struct tracker_config[DOMAIN_COUNT][TRACKED_ID_COUNT]),
    .names = domain_names, .item = &domain_trackers_shape};

const struct shape snapshot_output_shape = STRUCT_SHAPE(struct snapshot_output,
    MEMBER(struct snapshot_output, id, &uint32_shape),
    MEMBER(struct snapshot_output, name, &string_shape),
    MEMBER(struct snapshot_output, destination, &string_shape),
    MEMBER(struct snapshot_output, max_size, &uint64_shape));

const struct shape session_config_shape = STRUCT_SHAPE(struct session_config,
    MEMBER(struct session_config, name, &string_shape),
    MEMBER(struct session_config, mode, ENUM_OF(session_mode_names)),
    MEMBER(struct session_config, trace_format, ENUM_OF(trace_format_names)),
    MEMBER(struct session_config, compresses, &bool_shape),
    MEMBER(struct session_config, imitates_lttng, &bool_shape),
    MEMBER(struct session_config, created, &int64_shape),
    MEMBER(struct session_config, output, &string_shape),
    MEMBER(struct session_config, shm_path, &string_shape),
    MEMBER(struct session_config, owner_uid, &uint32_shape),
    MEMBER(struct session_config, owner_gid, &uint32_shape),
    MEMBER(struct session_config, live_timer_us, &uint64_shape),
    MEMBER(struct session_config, rotate_every_us, &uint64_shape),
    MEMBER(struct session_config, rotate_every_bytes, &uint64_shape),
    MEMBER(struct session_config, channels, VECTOR_OF(&channel_shape)),
    MEMBER(struct session_config, maps, VECTOR_OF(&map_config_shape)),
    MEMBER(struct session_config, snapshot_outputs, VECTOR_OF(&snapshot_output_shape)),
    MEMBER(struct session_config, last_snapshot_output_id, &uint32_shape),
    MEMBER(struct session_config, trackers, &trackers_shape));
/* clang-format on */

struct json_object *session_config_to_json(const struct session_config *config)
{
    struct json_object *json = shape_to_json(&session_config_shape, config);

    json_object_object_add(json, "version", json_object_new_int(FORMAT_VERSION));
    return json;
}

struct error *session_config_from_json(struct json_object *json, struct session_config **config)
{
    AUTO(session_config_free) struct session_config *read = NEW(struct session_config);
    int version = json_object_get_int(json_object_object_get(json, "version"));

    if (version != FORMAT_VERSION)
        return error_remedy(error_new("The session's configuration has format version %d", version),
                            "This release reads version %d.", FORMAT_VERSION);
    TRY(shape_from_json(&session_config_shape, json, read));
    TRY(session_config_check(read));
    *config = TAKE(read);
    return NULL;
}
