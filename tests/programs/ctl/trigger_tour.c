/*
 * Calls liblttng-ctl's functions for triggers and session files, and prints every answer. It takes
 * a folder, and a command that records thousands of test:tick events.
 */
#include "show.h"

#include <fcntl.h>

/* For lttng_register_trigger(). */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static struct lttng_notification_channel *channel;

static void show_rule(const struct lttng_event_rule *rule)
{
    const struct lttng_log_level_rule *level = NULL;

    SHOW(lttng_event_rule_get_type(rule));
    SHOW_GOT(const char *, "%s", lttng_event_rule_user_tracepoint_get_name_pattern, rule);
    SHOW_GOT(const char *, "%s", lttng_event_rule_user_tracepoint_get_filter, rule);
    SHOW_GOT(const char *, "%s", lttng_event_rule_kernel_tracepoint_get_filter, rule);
    SHOW_GOT(unsigned, "%u", lttng_event_rule_user_tracepoint_get_name_pattern_exclusion_count,
             rule);
    SHOW(lttng_event_rule_user_tracepoint_get_log_level_rule(rule, &level));
    if (level)
        SHOW_GOT(int, "%d", lttng_log_level_rule_at_least_as_severe_as_get_level, level);
}

static void show_condition(const struct lttng_condition *condition)
{
    const struct lttng_event_rule *rule;
    const struct lttng_event_expr *capture;

    SHOW(lttng_condition_get_type(condition));
    SHOW_GOT(double, "%.17g", lttng_condition_buffer_usage_get_threshold_ratio, condition);
    SHOW_GOT(uint64_t, "%lu", lttng_condition_buffer_usage_get_threshold, condition);
    SHOW_GOT(const char *, "%s", lttng_condition_buffer_usage_get_channel_name, condition);
    SHOW_GOT(uint64_t, "%lu", lttng_condition_session_consumed_size_get_threshold, condition);
    SHOW_GOT(const char *, "%s", lttng_condition_session_rotation_get_session_name, condition);
    if (lttng_condition_event_rule_matches_get_rule(condition, &rule))
        return;
    show_rule(rule);
    for (unsigned index = 0;
         (capture =
              lttng_condition_event_rule_matches_get_capture_descriptor_at_index(condition, index));
         index++) {
        SHOW(lttng_event_expr_get_type(capture));
        SHOW_TEXT(lttng_event_expr_event_payload_field_get_name(capture));
        SHOW_TEXT(lttng_event_expr_channel_context_field_get_name(capture));
    }
}

static void show_action(const struct lttng_action *action)
{
    const struct lttng_rate_policy *policy;
    const struct lttng_snapshot_output *output;

    SHOW(lttng_action_get_type(action));
    SHOW_GOT(const char *, "%s", lttng_action_snapshot_session_get_session_name, action);
    if (!lttng_action_snapshot_session_get_rate_policy(action, &policy))
        SHOW_GOT(uint64_t, "%lu", lttng_rate_policy_once_after_n_get_threshold, policy);
    if (!lttng_action_snapshot_session_get_output(action, &output))
        SHOW_TEXT(lttng_snapshot_output_get_name(output));
}

static void show_errors(struct lttng_error_query *query)
{
    struct lttng_error_query_results *results = NULL;
    const struct lttng_error_query_result *result;

    SHOW(lttng_error_query_execute(query, lttng_session_daemon_command_endpoint, &results));
    for (unsigned index = 0; !lttng_error_query_results_get_result(results, &result, index);
         index++) {
        SHOW_GOT(const char *, "%s", lttng_error_query_result_get_name, result);
        SHOW_GOT(uint64_t, "%lu", lttng_error_query_result_counter_get_value, result);
    }
    lttng_error_query_results_destroy(results);
    lttng_error_query_destroy(query);
}

static void show_trigger(const struct lttng_trigger *trigger)
{
    const struct lttng_action *action = lttng_trigger_get_const_action(trigger);
    unsigned count = 0;

    SHOW_GOT(const char *, "%s", lttng_trigger_get_name, trigger);
    SHOW_GOT(uid_t, "%u", lttng_trigger_get_owner_uid, trigger);
    show_condition(lttng_trigger_get_const_condition(trigger));
    show_action(action);
    SHOW(lttng_action_list_get_count(action, &count));
    for (unsigned index = 0; index < count; index++)
        show_action(lttng_action_list_get_at_index(action, index));
}

static void show_only_trigger(void)
{
    struct lttng_triggers *triggers;

    SHOW(lttng_list_triggers(&triggers));
    SHOW_GOT(unsigned, "%u", lttng_triggers_get_count, triggers);
    show_trigger(lttng_triggers_get_at_index(triggers, 0));
    lttng_triggers_destroy(triggers);
}

/* It takes over the condition. */
static struct lttng_trigger *notifier(struct lttng_condition *condition)
{
    struct lttng_action *notify = lttng_action_notify_create();
    struct lttng_trigger *trigger = lttng_trigger_create(condition, notify);

    lttng_action_destroy(notify);
    lttng_condition_destroy(condition);
    return trigger;
}

static void drop(struct lttng_trigger *trigger)
{
    SHOW(lttng_unregister_trigger(trigger));
    SHOW(lttng_unregister_trigger(trigger));
    lttng_trigger_destroy(trigger);
}

/* The evaluation lasts until the next call. */
static const struct lttng_evaluation *next_evaluation(void)
{
    static struct lttng_notification *latest;

    lttng_notification_destroy(latest);
    SHOW(lttng_notification_channel_get_next_notification(channel, &latest));
    SHOW_GOT(const char *, "%s", lttng_trigger_get_name, lttng_notification_get_trigger(latest));
    SHOW(lttng_evaluation_get_type(lttng_notification_get_evaluation(latest)));
    return lttng_notification_get_evaluation(latest);
}

static void anonymous_triggers(void)
{
    struct lttng_condition *condition = lttng_condition_buffer_usage_high_create();
    struct lttng_trigger *trigger = notifier(condition);

    show_condition(condition);
    SHOW(lttng_register_trigger(trigger));
    SHOW(lttng_notification_channel_subscribe(channel, condition));
    SHOW(lttng_condition_buffer_usage_set_threshold_ratio(condition, 1.5));
    SHOW(lttng_condition_buffer_usage_set_threshold_ratio(condition, 0.4375));
    SHOW(lttng_condition_buffer_usage_set_session_name(condition, ""));
    SHOW(lttng_condition_buffer_usage_set_session_name(condition, "absent"));
    SHOW(lttng_condition_buffer_usage_set_channel_name(condition, "c"));
    SHOW(lttng_condition_buffer_usage_set_domain_type(condition, LTTNG_DOMAIN_UST));
    SHOW(lttng_register_trigger(trigger));
    SHOW(lttng_register_trigger(trigger));
    show_only_trigger();
    SHOW(lttng_notification_channel_unsubscribe(channel, condition));
    SHOW(lttng_notification_channel_subscribe(channel, condition));
    SHOW(lttng_notification_channel_subscribe(channel, condition));
    SHOW(lttng_notification_channel_unsubscribe(channel, condition));
    SHOW_GOT(bool, "%d", lttng_notification_channel_has_pending_notification, channel);
    drop(trigger);
}

static struct lttng_condition *on_one_tick(void)
{
    struct lttng_event_rule *rule = lttng_event_rule_user_tracepoint_create();
    struct lttng_log_level_rule *level = lttng_log_level_rule_at_least_as_severe_as_create(14);
    struct lttng_condition *condition = lttng_condition_event_rule_matches_create(rule);
    struct lttng_event_expr *captures[] = {
        lttng_event_expr_event_payload_field_create("seq"),
        lttng_event_expr_channel_context_field_create("procname"),
        lttng_event_expr_event_payload_field_create("absent"),
    };

    show_rule(rule);
    SHOW(lttng_event_rule_user_tracepoint_set_name_pattern(rule, "test:*"));
    SHOW(lttng_event_rule_user_tracepoint_set_filter(rule, "seq == 7"));
    SHOW(lttng_event_rule_user_tracepoint_add_name_pattern_exclusion(rule, "test:alarm"));
    SHOW(lttng_event_rule_user_tracepoint_set_log_level_rule(rule, level));
    SHOW(lttng_event_expr_is_equal(captures[0], captures[2]));
    for (int index = 0; index < 3; index++)
        SHOW(lttng_condition_event_rule_matches_append_capture_descriptor(condition,
                                                                          captures[index]));
    lttng_log_level_rule_destroy(level);
    lttng_event_rule_destroy(rule);
    return condition;
}

static struct lttng_action *list_of_actions(void)
{
    struct lttng_action *list = lttng_action_list_create(), *notify = lttng_action_notify_create();
    struct lttng_action *snapshot = lttng_action_snapshot_session_create();
    struct lttng_rate_policy *policy = lttng_rate_policy_once_after_n_create(1000);
    struct lttng_snapshot_output *output = lttng_snapshot_output_create();

    lttng_snapshot_output_set_name("late", output);
    lttng_snapshot_output_set_local_path("/tmp/late", output);
    SHOW(lttng_action_snapshot_session_set_output(snapshot, output));
    SHOW(lttng_action_snapshot_session_set_session_name(snapshot, "absent"));
    SHOW(lttng_action_stop_session_set_session_name(snapshot, "other"));
    SHOW(lttng_action_snapshot_session_set_rate_policy(snapshot, policy));
    SHOW(lttng_action_list_add_action(list, notify));
    SHOW(lttng_action_list_add_action(list, snapshot));
    SHOW(lttng_action_list_add_action(list, list));
    lttng_rate_policy_destroy(policy);
    lttng_action_destroy(notify);
    lttng_action_destroy(snapshot);
    return list;
}

static void events(const char *command)
{
    struct lttng_condition *condition = on_one_tick();
    struct lttng_action *list = list_of_actions();
    struct lttng_trigger *trigger = lttng_trigger_create(condition, list);
    struct lttng_action_path *path = lttng_action_path_create(&(uint64_t){1}, 1);
    const struct lttng_event_field_value *values, *value;

    SHOW(lttng_register_trigger_with_name(trigger, "seventh"));
    SHOW(lttng_register_trigger_with_name(trigger, "again"));
    show_only_trigger();
    SHOW(lttng_notification_channel_subscribe(channel, condition));
    SHOW(system(command));
    SHOW(lttng_evaluation_event_rule_matches_get_captured_values(next_evaluation(), &values));
    for (unsigned index = 0; index < 4; index++) {
        value = NULL;
        SHOW(lttng_event_field_value_array_get_element_at_index(values, index, &value));
        SHOW_GOT(uint64_t, "%lu", lttng_event_field_value_unsigned_int_get_value, value);
        SHOW(lttng_event_field_value_get_type(value));
    }
    show_errors(lttng_error_query_trigger_create(trigger));
    show_errors(lttng_error_query_condition_create(trigger));
    show_errors(lttng_error_query_action_create(trigger, path));
    lttng_action_path_destroy(path);
    lttng_condition_destroy(condition);
    lttng_action_destroy(list);
    drop(trigger);
}

static void sessions(const char *folder, const char *command)
{
    struct lttng_condition *conditions[] = {
        lttng_condition_session_consumed_size_create(),
        lttng_condition_session_rotation_ongoing_create(),
        lttng_condition_session_rotation_completed_create(),
    };
    struct lttng_trigger *triggers[3];
    struct lttng_channel *small = lttng_channel_create(&user);
    struct lttng_rotation_handle *rotation;
    const struct lttng_trace_archive_location *location;
    const char *path;
    uint64_t bytes;

    lttng_condition_session_consumed_size_set_session_name(conditions[0], "s");
    lttng_condition_session_consumed_size_set_threshold(conditions[0], 8192);
    lttng_condition_session_rotation_set_session_name(conditions[1], "s");
    lttng_condition_session_rotation_set_session_name(conditions[2], "s");
    for (int index = 0; index < 3; index++) {
        SHOW(lttng_notification_channel_subscribe(channel, conditions[index]));
        triggers[index] = notifier(conditions[index]);
        SHOW(lttng_register_trigger_with_automatic_name(triggers[index]));
    }
    SHOW(lttng_create_session("s", folder));
    small->attr.subbuf_size = sysconf(_SC_PAGESIZE);
    small->attr.num_subbuf = 64;
    record_tests("s", small);
    SHOW(lttng_start_tracing("s"));
    SHOW(system(command));
    SHOW(lttng_evaluation_session_consumed_size_get_consumed_size(next_evaluation(), &bytes));
    SHOW(bytes >= 8192);
    SHOW(lttng_rotate_session("s", NULL, &rotation));
    SHOW_GOT(uint64_t, "%lu", lttng_evaluation_session_rotation_get_id, next_evaluation());
    SHOW(lttng_evaluation_session_rotation_completed_get_location(next_evaluation(), &location));
    SHOW(lttng_trace_archive_location_local_get_absolute_path(location, &path));
    SHOW(strstr(path, "/archives/") && access(path, R_OK) == 0);
    lttng_rotation_handle_destroy(rotation);
    for (int index = 0; index < 3; index++)
        drop(triggers[index]);
    SHOW(lttng_set_session_shm_path("s", "/tmp/too-late"));
}

static void session_files(const char *folder)
{
    struct lttng_save_session_attr *save = lttng_save_session_attr_create();
    struct lttng_load_session_attr *load = lttng_load_session_attr_create();
    struct lttng_session *listed;
    char file[4096];

    SHOW(lttng_create_session("s", folder));
    snprintf(file, sizeof file, "%s/s.lttng", folder);
    SHOW(lttng_save_session_attr_set_output_url(save, folder));
    SHOW(lttng_save_session_attr_set_session_name(save, "absent"));
    SHOW(lttng_save_session(save));
    SHOW(lttng_save_session_attr_set_session_name(save, "s"));
    SHOW(lttng_save_session(save));
    SHOW(lttng_save_session(save));
    SHOW(lttng_save_session_attr_set_overwrite(save, 1));
    SHOW(lttng_save_session(save));
    SHOW(lttng_load_session_attr_set_input_url(load, file));
    SHOW(lttng_load_session_attr_set_session_name(load, "absent"));
    SHOW(lttng_load_session(load));
    SHOW(lttng_load_session_attr_set_session_name(load, "s"));
    SHOW(lttng_load_session(load));
    SHOW(lttng_destroy_session("s"));
    SHOW(lttng_load_session_attr_set_override_session_name(load, "copy"));
    SHOW(lttng_load_session(load));
    SHOW(lttng_set_session_shm_path("copy", "/tmp/rings"));
    SHOW(lttng_list_sessions(&listed));
    SHOW_TEXT(&listed->name[0]);
    SHOW(lttng_destroy_session("copy"));
    free(listed);
    lttng_save_session_attr_destroy(save);
    lttng_load_session_attr_destroy(load);
}

static void probes(void)
{
    struct lttng_userspace_probe_location *location =
        lttng_userspace_probe_location_tracepoint_create(
            "/bin/sh", "first", "second",
            lttng_userspace_probe_location_lookup_method_tracepoint_sdt_create());
    struct lttng_kernel_probe_location *symbol = lttng_kernel_probe_location_symbol_create("f", 8);
    struct lttng_event_rule *rule = lttng_event_rule_kernel_kprobe_create(symbol);
    const struct lttng_kernel_probe_location *kept;
    struct lttng_event *event = lttng_event_create();

    SHOW_TEXT(lttng_userspace_probe_location_tracepoint_get_provider_name(location));
    SHOW_TEXT(lttng_userspace_probe_location_tracepoint_get_probe_name(location));
    SHOW(fcntl(lttng_userspace_probe_location_tracepoint_get_binary_fd(location), F_GETFD) >= 0);
    SHOW(lttng_event_set_userspace_probe_location(event, location));
    SHOW(lttng_userspace_probe_location_get_type(lttng_event_get_userspace_probe_location(event)));
    lttng_event_destroy(event);
    lttng_kernel_probe_location_destroy(symbol);
    SHOW(lttng_event_rule_kernel_kprobe_get_location(rule, &kept));
    SHOW_TEXT(lttng_kernel_probe_location_symbol_get_name(kept));
    SHOW_GOT(uint64_t, "%lu", lttng_kernel_probe_location_symbol_get_offset, kept);
    SHOW_GOT(const char *, "%s", lttng_event_rule_kernel_kprobe_get_event_name, rule);
    lttng_event_rule_destroy(rule);
}

int main(int argc, char **argv)
{
    struct lttng_health *health = lttng_health_create_sessiond();

    setlinebuf(stdout);
    SHOW(lttng_health_query(health));
    channel = lttng_notification_channel_create(lttng_session_daemon_notification_endpoint);
    SHOW(channel != NULL);
    if (channel && argc == 3) {
        SHOW(lttng_health_state(health));
        probes();
        session_files(argv[1]);
        anonymous_triggers();
        events(argv[2]);
        sessions(argv[1], argv[2]);
    }
    lttng_notification_channel_destroy(channel);
    lttng_health_destroy(health);
    return 0;
}
