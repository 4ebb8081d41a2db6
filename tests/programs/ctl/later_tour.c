/*
 * Calls what liblttng-ctl gained in LTTng 2.14 to 2.16, and prints every answer. It takes a folder,
 * and a command that records test:tick events.
 */
#include "show.h"

static void add_map(void)
{
    struct lttng_map_channel_descriptor *descriptor =
        lttng_map_channel_descriptor_user_string_key_scalar_value_create(
            LTTNG_MAP_VALUE_TYPE_SIGNED_INT_64, LTTNG_MAP_CHANNEL_BUFFER_OWNERSHIP_PER_UID);
    struct lttng_event_rule *rule = lttng_event_rule_user_tracepoint_create();
    struct lttng_condition *condition = lttng_condition_event_rule_matches_create(rule);
    struct lttng_action *action = lttng_action_increment_map_value_create();
    struct lttng_key_template *key = lttng_key_template_create_from_string("n/{event_name}");
    struct lttng_trigger *trigger = lttng_trigger_create(condition, action);

    SHOW(lttng_key_template_create_from_string("{") == NULL);
    SHOW(lttng_map_channel_descriptor_set_name(descriptor, "m"));
    SHOW(lttng_map_channel_descriptor_set_max_key_count(descriptor, 64));
    SHOW(lttng_session_add_map_channel("s", descriptor));
    lttng_event_rule_user_tracepoint_set_name_pattern(rule, "test:tick");
    lttng_action_increment_map_value_set_target_session_name(action, "s");
    lttng_action_increment_map_value_set_target_channel_name(action, "m");
    lttng_action_increment_map_value_set_target_channel_type(action, LTTNG_MAP_CHANNEL_TYPE_USER);
    SHOW(lttng_register_trigger_with_name(trigger, "count"));
    lttng_action_increment_map_value_set_key_template(action, key);
    SHOW(lttng_register_trigger_with_name(trigger, "count"));
    lttng_trigger_destroy(trigger);
    lttng_key_template_destroy(key);
    lttng_action_destroy(action);
    lttng_condition_destroy(condition);
    lttng_event_rule_destroy(rule);
    lttng_map_channel_descriptor_destroy(descriptor);
}

static int64_t total_of(const struct lttng_map_group *group, uint64_t key)
{
    struct lttng_map_values_set *set;
    const struct lttng_map_values *values;
    int64_t total = 0, value;

    SHOW(lttng_map_group_get_values(group, &set));
    for (uint64_t part = 0; !lttng_map_values_set_get_at_index(set, part, &values); part++)
        total += lttng_map_values_signed_int_get_value_at_index(values, key, &value) ? -1 : value;
    lttng_map_values_set_destroy(set);
    return total;
}

static void read_map(void)
{
    const enum lttng_map_channel_type type = LTTNG_MAP_CHANNEL_TYPE_USER;
    struct lttng_map_channel *map;
    struct lttng_map_key_set *keys;
    struct lttng_map_group_set *groups;
    struct lttng_map_group *shared;
    const struct lttng_map_group *group;
    const struct lttng_map_key *key;
    uint64_t index;

    SHOW(lttng_session_get_map_channel_by_name("s", type, "absent", &map));
    SHOW(lttng_session_get_map_channel_by_name("s", type, "m", &map));
    SHOW_GOT(uint64_t, "%lu", lttng_map_channel_get_max_key_count, map);
    SHOW(lttng_map_channel_get_keys(map, &keys));
    SHOW(lttng_map_key_set_string_get_key_by_string(keys, "absent", &key));
    SHOW(lttng_map_key_set_string_get_key_by_string(keys, "n/test:tick", &key));
    SHOW(lttng_map_key_get_index(key, &index));
    SHOW(lttng_map_channel_user_get_group_by_uid(map, 4321, &groups));
    SHOW_GOT(uint64_t, "%lu", lttng_map_group_set_get_count, groups);
    lttng_map_group_set_destroy(groups);
    SHOW(lttng_map_channel_user_get_group_by_uid(map, getuid(), &groups));
    SHOW(lttng_map_channel_get_shared_group(map, &shared));
    lttng_map_channel_destroy(map);
    SHOW(lttng_map_group_set_get_at_index(groups, 0, &group));
    SHOW_GOT(const char *, "%s", lttng_map_group_user_get_owner_name, group);
    SHOW(total_of(group, index));
    SHOW(total_of(shared, index));
    lttng_map_group_destroy(shared);
    lttng_map_group_set_destroy(groups);
    lttng_map_key_set_destroy(keys);
}

static uint64_t memory_in_use(void)
{
    const struct lttng_data_stream_info_sets *sets;
    const struct lttng_data_stream_info_set *set;
    const struct lttng_data_stream_info *stream;
    uint64_t bytes;

    SHOW(lttng_channel_get_data_stream_info_sets("s", "c", LTTNG_DOMAIN_UST, &sets));
    SHOW(lttng_data_stream_info_sets_get_at_index(sets, 0, &set));
    SHOW_GOT(unsigned, "%u", lttng_data_stream_info_set_get_count, set);
    SHOW_GOT(pid_t, "%d", lttng_data_stream_info_set_get_pid, set);
    SHOW(lttng_data_stream_info_set_get_at_index(set, 0, &stream));
    SHOW_GOT(unsigned, "%u", lttng_data_stream_info_get_cpu_id, stream);
    SHOW(lttng_data_stream_info_get_memory_usage(stream, &bytes));
    lttng_data_stream_info_sets_destroy(sets);
    return bytes;
}

static void reclaim(void)
{
    struct lttng_reclaim_handle *handle;
    const uint64_t before = memory_in_use();
    uint64_t count;

    SHOW(lttng_reclaim_channel_memory("s", "absent", LTTNG_DOMAIN_UST, 0, &handle));
    SHOW(lttng_reclaim_channel_memory("s", "c", LTTNG_DOMAIN_UST, 0, &handle));
    SHOW(lttng_reclaim_handle_wait_for_completion(handle, -1));
    SHOW(lttng_reclaim_handle_get_reclaimed_subbuffer_count(handle, &count));
    SHOW(count > 0 && memory_in_use() < before);
    lttng_reclaim_handle_destroy(handle);
}

int main(int argc, char **argv)
{
    struct lttng_session_descriptor *descriptor =
        lttng_session_descriptor_local_create("s", argv[argc - 2]);
    struct lttng_channel *channel = lttng_channel_create(&user);
    struct lttng_session *listed;

    setlinebuf(stdout);
    SHOW(lttng_session_descriptor_set_trace_format(descriptor, LTTNG_TRACE_FORMAT_CTF_2));
    SHOW(lttng_create_session_ext(descriptor));
    SHOW(lttng_set_session_shm_path("absent", "/tmp/rings"));
    SHOW(lttng_list_sessions(&listed));
    SHOW_GOT(enum lttng_trace_format, "%d", lttng_get_session_trace_format, listed);
    SHOW_GOT(const char *, "%s", lttng_get_session_shm_path_override, listed);
    SHOW_GOT(uint64_t, "%lu", lttng_channel_get_automatic_memory_reclamation_policy, channel);
    SHOW(lttng_channel_set_allocation_policy(channel, LTTNG_CHANNEL_ALLOCATION_POLICY_PER_CHANNEL));
    SHOW(lttng_channel_set_preallocation_policy(channel,
                                                LTTNG_CHANNEL_PREALLOCATION_POLICY_PREALLOCATE));
    record_tests("s", channel);
    add_map();
    SHOW(lttng_start_tracing("s"));
    SHOW(system(argv[argc - 1]));
    read_map();
    reclaim();
    SHOW(lttng_destroy_session("s"));
    lttng_session_descriptor_destroy(descriptor);
    free(listed);
    return 0;
}
