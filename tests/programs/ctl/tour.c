/* Calls much of liblttng-ctl, rightly and wrongly, and prints every answer. It takes a folder. */
#include <lttng/lttng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
#define SHOW_TEXT(text) printf("%s = %s\n", #text, (text) ?: "NULL")
/* What makes the installed daemon crash, or answer otherwise than its headers say. */
#define BEYOND_LTTNG getenv("BEYOND_LTTNG")
#define TRACKER(name) lttng_process_attr_##name

static struct lttng_domain user = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};

static void show_channel(struct lttng_channel *channel)
{
    uint64_t monitor = 0, discarded = 1;
    int64_t timeout = 0;

    lttng_channel_get_monitor_timer_interval(channel, &monitor);
    lttng_channel_get_blocking_timeout(channel, &timeout);
    lttng_channel_get_discarded_event_count(channel, &discarded);
    printf("channel %s: %u %d %lu %lu %u %u %d %lu %ld %lu\n", channel->name, channel->enabled,
           channel->attr.overwrite, channel->attr.subbuf_size, channel->attr.num_subbuf,
           channel->attr.switch_timer_interval, channel->attr.read_timer_interval,
           channel->attr.output, monitor, timeout, discarded);
}

static void channels(struct lttng_handle *handle)
{
    struct lttng_channel *channel = lttng_channel_create(&user), *listed;
    struct lttng_domain *domains;

    show_channel(channel);
    strcpy(channel->name, "c");
    SHOW(lttng_channel_set_monitor_timer_interval(channel, 5000));
    SHOW(lttng_channel_set_blocking_timeout(channel, -2));
    SHOW(lttng_channel_set_blocking_timeout(channel, 100));
    SHOW(lttng_enable_channel(handle, channel));
    SHOW(lttng_enable_channel(handle, channel));
    SHOW(lttng_disable_channel(handle, "c"));
    SHOW(lttng_disable_channel(handle, "absent"));
    SHOW(lttng_enable_channel(handle, channel));
    strcpy(channel->name, "a/b");
    SHOW(lttng_enable_channel(handle, channel));
    strcpy(channel->name, "odd");
    channel->attr.subbuf_size = 5000;
    SHOW(lttng_enable_channel(handle, channel));
    lttng_channel_destroy(channel);
    SHOW(lttng_list_channels(handle, &listed));
    show_channel(listed);
    free(listed);
    SHOW(lttng_list_domains("s", &domains));
    SHOW(domains->type * 10 + domains->buf_type);
    free(domains);
}

static void events(struct lttng_handle *handle)
{
    struct lttng_event event = {.name = "test:*",
                                .loglevel_type = LTTNG_EVENT_LOGLEVEL_RANGE,
                                .loglevel = LTTNG_LOGLEVEL_DEBUG};
    struct lttng_event_context context = {.ctx = LTTNG_EVENT_CONTEXT_VTID};
    struct lttng_event *listed;
    char *exclusions[] = {"test:a", "test:b"};
    const int exclusion_count = BEYOND_LTTNG ? 2 : 0;
    const char *text;

    SHOW(lttng_enable_event_with_exclusions(handle, &event, "c", "seq > 1", exclusion_count,
                                            exclusions));
    SHOW(lttng_disable_event(handle, "absent", "c"));
    SHOW(lttng_disable_event(handle, "test:*", "c"));
    SHOW(lttng_list_events(handle, "c", &listed));
    printf("%s %d %d %d %d\n", listed->name, listed->type, listed->loglevel_type, listed->loglevel,
           listed->enabled);
    SHOW(lttng_event_get_filter_expression(listed, &text));
    SHOW_TEXT(text);
    SHOW(lttng_event_get_exclusion_name_count(listed));
    SHOW(lttng_event_get_exclusion_name(listed, 1, &text));
    SHOW_TEXT(text);
    SHOW(lttng_event_get_exclusion_name(listed, 2, &text));
    free(listed);
    SHOW(lttng_enable_event(handle, &event, "c"));
    SHOW(lttng_enable_event(handle, &event, "c"));
    SHOW(lttng_add_context(handle, &context, NULL, "c"));
    SHOW(lttng_add_context(handle, &context, NULL, "c"));
    context.ctx = LTTNG_EVENT_CONTEXT_NICE;
    SHOW(lttng_add_context(handle, &context, NULL, "c"));
}

static void trackers(struct lttng_handle *handle)
{
    struct lttng_process_attr_tracker_handle *tracker;
    const struct lttng_process_attr_values *values;
    enum lttng_tracking_policy policy;
    unsigned count;
    const char *name;
    uid_t uid;

    SHOW(lttng_session_get_tracker_handle("absent", LTTNG_DOMAIN_UST,
                                          LTTNG_PROCESS_ATTR_VIRTUAL_USER_ID, &tracker));
    SHOW(lttng_session_get_tracker_handle("s", LTTNG_DOMAIN_UST, LTTNG_PROCESS_ATTR_VIRTUAL_USER_ID,
                                          &tracker));
    SHOW(TRACKER(virtual_user_id_tracker_handle_add_uid)(tracker, 7));
    SHOW(TRACKER(tracker_handle_get_inclusion_set)(tracker, &values));
    SHOW(TRACKER(tracker_handle_set_tracking_policy)(tracker, LTTNG_TRACKING_POLICY_INCLUDE_SET));
    SHOW(TRACKER(virtual_user_id_tracker_handle_add_uid)(tracker, 7));
    SHOW(TRACKER(virtual_user_id_tracker_handle_add_uid)(tracker, 7));
    SHOW(TRACKER(tracker_handle_get_inclusion_set)(tracker, &values));
    SHOW(TRACKER(values_get_uid_at_index)(values, 0, &uid) + uid);
    SHOW(TRACKER(values_get_user_name_at_index)(values, 0, &name));
    SHOW(TRACKER(virtual_user_id_tracker_handle_remove_uid)(tracker, 7));
    SHOW(TRACKER(virtual_user_id_tracker_handle_remove_uid)(tracker, 7));
    SHOW(TRACKER(virtual_user_id_tracker_handle_add_user_name)(tracker, "no such user"));
    SHOW(TRACKER(virtual_user_id_tracker_handle_add_user_name)(tracker, "root"));
    SHOW(TRACKER(tracker_handle_get_tracking_policy)(tracker, &policy));
    SHOW(policy);
    SHOW(TRACKER(tracker_handle_get_inclusion_set)(tracker, &values));
    SHOW(TRACKER(values_get_count)(values, &count));
    SHOW(count);
    SHOW(TRACKER(values_get_user_name_at_index)(values, 0, &name));
    SHOW_TEXT(name);
    TRACKER(tracker_handle_destroy)(tracker);

    int enabled = 0;
    int32_t *pids = NULL;
    size_t pid_count = 0;
    SHOW(lttng_track_pid(handle, 12));
    SHOW(lttng_track_pid(handle, 12));
    SHOW(lttng_list_tracker_pids(handle, &enabled, &pids, &pid_count));
    if (BEYOND_LTTNG)
        SHOW(enabled && pid_count == 1 && pids[0] == 12);
    free(pids);
    if (BEYOND_LTTNG)
        SHOW(lttng_untrack_pid(handle, 13));
    SHOW(lttng_track_pid(handle, -1));
}

static void schedules(void)
{
    struct lttng_rotation_schedule *schedule = lttng_rotation_schedule_periodic_create();
    struct lttng_rotation_schedules *listed;
    uint64_t period = 0;
    unsigned count;

    SHOW(lttng_rotation_schedule_periodic_get_period(schedule, &period));
    SHOW(lttng_rotation_schedule_size_threshold_set_threshold(schedule, 1));
    SHOW(lttng_rotation_schedule_periodic_set_period(schedule, 1000000000));
    SHOW(lttng_session_add_rotation_schedule("s", schedule));
    SHOW(lttng_session_add_rotation_schedule("s", schedule));
    SHOW(lttng_session_list_rotation_schedules("s", &listed));
    SHOW(lttng_rotation_schedules_get_count(listed, &count));
    lttng_rotation_schedule_periodic_get_period(lttng_rotation_schedules_get_at_index(listed, 0),
                                                &period);
    SHOW(period + count);
    lttng_rotation_schedules_destroy(listed);
    SHOW(lttng_session_remove_rotation_schedule("s", schedule));
    if (BEYOND_LTTNG)
        SHOW(lttng_session_remove_rotation_schedule("s", schedule));
    lttng_rotation_schedule_destroy(schedule);
}

static void rotate_clear_and_destroy(const char *folder)
{
    const struct lttng_trace_archive_location *location;
    struct lttng_rotation_handle *rotation;
    struct lttng_clear_handle *clearing;
    struct lttng_destruction_handle *destruction;
    enum lttng_rotation_state state;
    enum lttng_error_code result;
    const char *path;

    SHOW(lttng_rotate_session("s", NULL, &rotation));
    SHOW(lttng_regenerate_statedump("s"));
    SHOW(lttng_start_tracing("s"));
    SHOW(lttng_start_tracing("s"));
    if (BEYOND_LTTNG)
        SHOW(lttng_data_pending("s"));
    SHOW(lttng_regenerate_statedump("s"));
    SHOW(lttng_clear_session("s", &clearing));
    SHOW(lttng_clear_handle_wait_for_completion(clearing, -1));
    SHOW(lttng_clear_handle_get_result(clearing, &result));
    SHOW(result);
    lttng_clear_handle_destroy(clearing);

    SHOW(lttng_rotate_session("s", NULL, &rotation));
    while (lttng_rotation_handle_get_state(rotation, &state) == 0 &&
           state == LTTNG_ROTATION_STATE_ONGOING) {
    }
    SHOW(lttng_rotation_handle_get_archive_location(rotation, &location));
    SHOW(lttng_trace_archive_location_get_type(location));
    SHOW(lttng_trace_archive_location_relay_get_host(location, &path));
    SHOW(lttng_trace_archive_location_local_get_absolute_path(location, &path));
    SHOW(strncmp(path, folder, strlen(folder)) == 0 && strstr(path, "/archives/"));
    lttng_rotation_handle_destroy(rotation);

    SHOW(lttng_destroy_session_ext("s", &destruction));
    SHOW(lttng_destruction_handle_wait_for_completion(destruction, -1));
    SHOW(lttng_destruction_handle_get_rotation_state(destruction, &state));
    SHOW(state);
    SHOW(lttng_destruction_handle_get_archive_location(destruction, &location));
    lttng_destruction_handle_destroy(destruction);
}

static void snapshots(const char *folder)
{
    struct lttng_snapshot_output *output = lttng_snapshot_output_create(), *listed;
    struct lttng_snapshot_output_list *list;

    SHOW(lttng_create_session_snapshot("flight", folder));
    SHOW(lttng_snapshot_output_set_network_url(folder, output));
    SHOW(lttng_snapshot_output_set_local_path(folder, output));
    SHOW(lttng_snapshot_add_output("flight", output));
    SHOW(lttng_snapshot_add_output("s", output));
    SHOW(lttng_snapshot_record("flight", NULL, 0));
    SHOW(lttng_snapshot_list_output("flight", &list));
    while ((listed = lttng_snapshot_output_list_get_next(list))) {
        SHOW(lttng_snapshot_output_get_id(listed));
        SHOW_TEXT(lttng_snapshot_output_get_name(listed));
        SHOW(strcmp(lttng_snapshot_output_get_ctrl_url(listed), folder));
        SHOW(lttng_snapshot_del_output("flight", listed));
        SHOW(lttng_snapshot_del_output("flight", listed));
    }
    lttng_snapshot_output_list_destroy(list);
    SHOW(lttng_snapshot_add_output("flight", output));
    SHOW(lttng_snapshot_output_get_id(output));
    lttng_snapshot_output_destroy(output);
}

static void sessions(void)
{
    struct lttng_session_descriptor *descriptor = lttng_session_descriptor_local_create(NULL, NULL);
    struct lttng_session *listed;
    const char *name;
    uint64_t created;

    SHOW(!lttng_session_descriptor_local_create("x", "relative"));
    SHOW(lttng_session_descriptor_get_session_name(descriptor, &name));
    SHOW(lttng_create_session_ext(descriptor));
    SHOW(lttng_session_descriptor_get_session_name(descriptor, &name));
    SHOW(strncmp(name, "auto-2", 6));
    SHOW(lttng_list_sessions(&listed));
    for (int i = 0; i < 3; i++) {
        SHOW(lttng_session_get_creation_time(&listed[i], &created));
        printf("%.4s %u %u %d\n", listed[i].name, listed[i].enabled, listed[i].snapshot_mode,
               created > 0);
    }
    free(listed);
    SHOW(lttng_start_tracing(name));
    SHOW(lttng_destroy_session(name));
    lttng_session_descriptor_destroy(descriptor);
    SHOW(lttng_create_session("a/b", NULL));
    SHOW(lttng_create_session(NULL, NULL));
    SHOW(lttng_start_tracing(NULL));
    SHOW(lttng_start_tracing("absent"));
    SHOW(lttng_enable_event(NULL, NULL, NULL));
    SHOW(lttng_destroy_session("flight"));
}

int main(int argc, char **argv)
{
    struct lttng_handle *handle = lttng_create_handle("s", &user);

    setlinebuf(stdout);
    SHOW(lttng_session_daemon_alive());
    if (argc == 2 && lttng_create_session("s", argv[1]) == 0) {
        channels(handle);
        events(handle);
        trackers(handle);
        schedules();
        snapshots(argv[1]);
        sessions();
        rotate_clear_and_destroy(argv[1]);
    }
    SHOW(lttng_start_tracing("s"));
    lttng_destroy_handle(handle);
    return 0;
}
