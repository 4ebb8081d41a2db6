/*
 * Runs a session around a command, with the calls and in the manner of ROS 2's tracing tools.
 * Arguments: a folder, "snapshot" or "stream", and the command.
 */
#include <lttng/lttng.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(call, wanted) expect(#call, call, wanted)

static void expect(const char *call, int status, int wanted)
{
    if (status == wanted)
        return;
    fprintf(stderr, "%s gave %d: %s\n", call, status, lttng_strerror(status));
    exit(1);
}

static void add_channel(struct lttng_handle *handle, int overwrite)
{
    struct lttng_channel *channel = lttng_channel_create(&handle->domain);

    strcpy(channel->name, "ros2");
    channel->attr.overwrite = overwrite;
    channel->attr.subbuf_size = 8 * 4096;
    channel->attr.num_subbuf = 2;
    channel->attr.switch_timer_interval = 0;
    channel->attr.read_timer_interval = 200;
    channel->attr.output = LTTNG_EVENT_MMAP;
    EXPECT(lttng_enable_channel(handle, channel), 0);
    lttng_channel_destroy(channel);
}

static void add_events(struct lttng_handle *handle)
{
    static const enum lttng_event_context_type contexts[] = {
        LTTNG_EVENT_CONTEXT_PROCNAME, LTTNG_EVENT_CONTEXT_VPID, LTTNG_EVENT_CONTEXT_VTID};
    struct lttng_event *event = lttng_event_create();

    strcpy(event->name, "test:tick");
    event->type = LTTNG_EVENT_TRACEPOINT;
    EXPECT(lttng_enable_event(handle, event, "ros2"), 0);
    lttng_event_destroy(event);
    for (size_t i = 0; i < sizeof contexts / sizeof *contexts; i++)
        EXPECT(lttng_add_context(handle, &(struct lttng_event_context){.ctx = contexts[i]}, NULL,
                                 NULL),
               0);
}

static void add_output(const char *folder)
{
    struct lttng_snapshot_output *output = lttng_snapshot_output_create();

    EXPECT(lttng_snapshot_output_set_id(1, output), 0);
    EXPECT(lttng_snapshot_output_set_size(0, output), 0);
    EXPECT(lttng_snapshot_output_set_name("flight", output), 0);
    EXPECT(lttng_snapshot_output_set_local_path(folder, output), 0);
    EXPECT(lttng_snapshot_add_output("robot", output), 0);
    lttng_snapshot_output_destroy(output);
}

static void list_offers(struct lttng_handle *handle)
{
    struct lttng_event *events = NULL;
    const int count = lttng_list_tracepoints(handle, &events);

    for (int i = 0; i < count; i++)
        puts(events[i].name);
    free(events);
    /* The daemon was told to leave the kernel alone. */
    EXPECT(lttng_list_syscalls(&events) > 0, 0);
}

int main(int argc, char **argv)
{
    struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};
    struct lttng_session *sessions;

    EXPECT(argc, 4);

    const int snapshot = strcmp(argv[2], "snapshot") == 0;
    EXPECT(lttng_session_daemon_alive(), 1);
    EXPECT(snapshot ? lttng_create_session_snapshot("robot", NULL)
                    : lttng_create_session("robot", argv[1]),
           0);
    EXPECT(lttng_create_session("robot", argv[1]), -LTTNG_ERR_EXIST_SESS);
    if (snapshot)
        add_output(argv[1]);

    struct lttng_handle *handle = lttng_create_handle("robot", &domain);
    add_channel(handle, snapshot);
    add_events(handle);
    list_offers(handle);
    lttng_destroy_handle(handle);

    EXPECT(lttng_start_tracing("robot"), 0);
    EXPECT(lttng_list_sessions(&sessions), 1);
    EXPECT(strcmp(sessions->name, "robot") == 0 && sessions->enabled, 1);
    free(sessions);
    EXPECT(system(argv[3]), 0);
    if (snapshot)
        EXPECT(lttng_snapshot_record("robot", NULL, 0), 0);
    EXPECT(lttng_stop_tracing("robot"), 0);
    EXPECT(lttng_stop_tracing("robot"), -LTTNG_ERR_TRACE_ALREADY_STOPPED);
    EXPECT(lttng_destroy_session("robot"), 0);
    EXPECT(lttng_destroy_session("robot"), -LTTNG_ERR_SESS_NOT_FOUND);
    return 0;
}
