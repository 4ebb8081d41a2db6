/*
 * Between processes, a message is known by the time that the middleware stamps on it. Since Jazzy
 * the trace has that stamp at both ends. Before, it has it only where the message is taken, and the
 * topic's latest publication before that time is the one. Within a process, a message is followed
 * through its place in the subscription's queue.
 */
#include "analysis/ros2/ros2.h"

#include "analysis/ros2/graph.h"
#include "analysis/spans/event_pairs.h"
#include "analysis/spans/spans.h"
#include "base/hash.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    /* A stamp that is later than this after a publication is that of one which was not traced. */
    LATEST_STAMP_NS = 10000000,
};

static struct ros2_message *message_in(struct ros2_system *system, struct map *map, uint64_t key)
{
    struct ros2_message *message = map_get_pointer(map, key);

    if (!message && map->count < MOST_ROS2_OBJECTS)
        map_set_pointer(map, key, message = NEW(struct ros2_message));
    system->overflowed |= !message;
    return message;
}

static void put_message(struct ros2_system *system, struct map *map, uint64_t key,
                        struct ros2_message message)
{
    struct ros2_message *place = message_in(system, map, key);

    if (place)
        *place = message;
}

static struct ros2_message take_message(struct map *map, uint64_t key)
{
    struct ros2_message *place = map_get_pointer(map, key), message = {0};

    if (place) {
        message = *place;
        place->topic = NULL;
    }
    return message;
}

static struct ros2_publication *publication_of(const struct ros2_topic *topic, uint64_t ordinal)
{
    return &topic->latest.items[(ordinal - 1) % PUBLICATIONS_KEPT];
}

static void on_publish(struct analysis *analysis, struct traced_thread *thread,
                       const struct class_info *info, const struct ctf_event *event)
{
    struct ros2_message message = {ros2_topic_of(ros2_object_at(analysis, thread, ROS2_ENDPOINT,
                                                                integer_field(info, event, 0))),
                                   .published = event->time};
    struct ros2_topic *topic = message.topic;
    const bool *leaves_process = info->detail;

    if (topic && *leaves_process) {
        if (!topic->count)
            topic->first_time = event->time;
        if (topic->count < PUBLICATIONS_KEPT)
            VECTOR_ADD(&topic->latest);
        message.ordinal = ++topic->count;
        *publication_of(topic, message.ordinal) =
            (struct ros2_publication){event->time, event->time};
    }
    put_message(analysis->ros2, &analysis->ros2->publishing, thread->tid, message);
}

static void on_stamp(struct analysis *analysis, struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    const struct ros2_message message =
        take_message(&ros2_system_of(analysis)->publishing, thread->tid);

    if (message.topic && message.ordinal && integer_field(info, event, 0) &&
        message.topic->count - message.ordinal < PUBLICATIONS_KEPT)
        publication_of(message.topic, message.ordinal)->stamp = integer_field(info, event, 0);
}

/* 0 if the publisher was not traced, since its stamp may then be of another host's clock. */
static int64_t time_of_publication(const struct ros2_topic *topic, int64_t stamp)
{
    for (uint64_t ordinal = topic->count; ordinal > topic->count - topic->latest.count; ordinal--) {
        const struct ros2_publication *publication = publication_of(topic, ordinal);

        if (publication->stamp <= stamp)
            return (uint64_t)stamp - publication->stamp < LATEST_STAMP_NS ? publication->time : 0;
    }
    /* Leaving out what has waited behind so many would leave out the slowest. */
    return topic->count > topic->latest.count && stamp >= topic->first_time ? stamp : 0;
}

static void on_take(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    struct ros2_message message = {
        .topic = ros2_topic_of(
            ros2_object_at(analysis, thread, ROS2_READER, integer_field(info, event, 0)))};

    if (message.topic && integer_field(info, event, 2))
        message.published = time_of_publication(message.topic, integer_field(info, event, 1));
    put_message(analysis->ros2, &analysis->ros2->taken, thread->tid, message);
}

static uint64_t queue_place(const struct traced_thread *thread, const struct class_info *info,
                            const struct ctf_event *event)
{
    return hash_pair(hash_pair(thread->pid, integer_field(info, event, 0)),
                     integer_field(info, event, 1));
}

static void on_enqueue(struct analysis *analysis, struct traced_thread *thread,
                       const struct class_info *info, const struct ctf_event *event)
{
    struct ros2_system *system = ros2_system_of(analysis);
    /* It stays with the thread, as it may go into several subscriptions' queues. */
    const struct ros2_message *message = message_in(system, &system->publishing, thread->tid);

    if (message)
        put_message(system, &system->queued, queue_place(thread, info, event), *message);
}

static void on_dequeue(struct analysis *analysis, struct traced_thread *thread,
                       const struct class_info *info, const struct ctf_event *event)
{
    struct ros2_system *system = ros2_system_of(analysis);

    put_message(system, &system->taken, thread->tid,
                take_message(&system->queued, queue_place(thread, info, event)));
}

static struct activity *span_of(struct analysis *analysis, const struct traced_thread *thread,
                                struct ros2_object *callback, uint64_t address)
{
    if (!callback->span) {
        AUTO_FREE char *name = ros2_callback_name(callback);

        analysis->ros2->nameless_callbacks += !name;
        if (!name)
            name = format_string("callback 0x%" PRIx64 " of %" PRIu32, address, thread->own_pid);
        callback->span = activity_named(&analysis->activities, ACTIVITY_SPAN, name);
    }
    return callback->span;
}

static void time_message(struct analysis *analysis, struct traced_thread *thread,
                         struct ros2_object *callback, int64_t time)
{
    const struct ros2_message message = take_message(&analysis->ros2->taken, thread->tid);
    const struct ros2_topic *topic = ros2_topic_of(callback);

    if (!topic || !analysis->is_selected || analysis->beginning != BEGINNING_KNOWN)
        return;
    if (message.topic != topic || !message.published || message.published > time) {
        analysis->ros2->untimed_messages++;
        return;
    }
    if (!callback->messages)
        callback->messages =
            activity_named(&analysis->activities, ACTIVITY_MESSAGE, callback->span->name);

    const struct slice slice = {TRACK_SPANS,
                                thread,
                                .activity = callback->messages,
                                .begin = message.published,
                                .end = time,
                                .duration = time - message.published};
    callback->messages->count++;
    activity_add_instance(analysis, callback->messages, &slice);
}

static void on_callback_start(struct analysis *analysis, struct traced_thread *thread,
                              const struct class_info *info, const struct ctf_event *event)
{
    const struct class_info *half = info->detail;
    const uint64_t address = integer_field(info, event, 0);
    struct ros2_object *callback = ros2_object_at(analysis, thread, ROS2_CALLBACK, address);

    spans_begin_as(analysis, thread, half, event,
                   callback ? span_of(analysis, thread, callback, address) : half->subject);
    if (callback)
        time_message(analysis, thread, callback, event->time);
}

static void on_callback_end(struct analysis *analysis, struct traced_thread *thread,
                            const struct class_info *info, const struct ctf_event *event)
{
    on_span_end(analysis, thread, info->detail, event);
}

#define LINK(object, owner)  \
    (const enum ros2_kind[]) \
    {                        \
        object, owner        \
    }

const struct known_event ros2_events[] = {
    {ROS2_CALLBACK_START, on_callback_start, .fields = {"callback"}},
    {"ros2:callback_end", on_callback_end, .fields = {"callback"}},
    {"ros2:rcl_node_init", on_ros2_node, .fields = {"node_handle", "$node_name", "$namespace"}},
    {"ros2:rcl_publisher_init", on_ros2_endpoint,
     .fields = {"publisher_handle", "node_handle", "$topic_name"}},
    {"ros2:rcl_subscription_init", on_ros2_endpoint,
     .fields = {"subscription_handle", "node_handle", "$topic_name", "rmw_subscription_handle"}},
    {"ros2:rcl_service_init", on_ros2_endpoint,
     .fields = {"service_handle", "node_handle", "$service_name"}},
    {"ros2:rcl_timer_init", on_ros2_timer, .fields = {"timer_handle", "period"}},
    {"ros2:rclcpp_timer_link_node",
     on_ros2_link,
     {"timer_handle", "node_handle"},
     LINK(ROS2_ENDPOINT, ROS2_NODE)},
    {"ros2:rclcpp_subscription_init",
     on_ros2_link,
     {"subscription", "subscription_handle"},
     LINK(ROS2_WRAPPER, ROS2_ENDPOINT)},
    {"ros2:rclcpp_subscription_callback_added",
     on_ros2_link,
     {"callback", "subscription"},
     LINK(ROS2_CALLBACK, ROS2_WRAPPER)},
    {"ros2:rclcpp_service_callback_added",
     on_ros2_link,
     {"callback", "service_handle"},
     LINK(ROS2_CALLBACK, ROS2_ENDPOINT)},
    {"ros2:rclcpp_timer_callback_added",
     on_ros2_link,
     {"callback", "timer_handle"},
     LINK(ROS2_CALLBACK, ROS2_ENDPOINT)},
    {"ros2:rclcpp_callback_register", on_ros2_symbol, .fields = {"callback", "$symbol"}},
    {"ros2:rcl_publish", on_publish, {"publisher_handle"}, &(const bool){true}},
    {"ros2:rclcpp_intra_publish", on_publish, {"publisher_handle"}, &(const bool){false}},
    {"ros2:rmw_publish", on_stamp, .fields = {"timestamp"}},
    {"ros2:rmw_take", on_take, .fields = {"rmw_subscription_handle", "source_timestamp", "taken"}},
    {"ros2:rclcpp_ring_buffer_enqueue", on_enqueue, .fields = {"buffer", "index"}},
    {"ros2:rclcpp_ring_buffer_dequeue", on_dequeue, .fields = {"buffer", "index"}},
    {0},
};

void ros2_prepare(struct analysis *analysis)
{
    for (size_t i = 0; i < reader_class_count(analysis->reader); i++) {
        struct class_info *info = &analysis->infos[i];

        /* Publications and the like stay on a timeline. */
        if (class_matches(reader_class(analysis->reader, i), "ros2:*"))
            info->is_bookkeeping = false;
        if (info->handle != on_callback_start && info->handle != on_callback_end)
            continue;
        info->detail = half_of_class(analysis, info, "(other callbacks)",
                                     info->handle == on_callback_start, info->fields[0]);
        info->becomes_slice = info->is_bookkeeping = true;
    }
}

void ros2_caveats(const struct analysis *analysis, string_vector *caveats)
{
    const struct ros2_system *system = analysis->ros2;

    if (system && system->nameless_callbacks)
        *VECTOR_ADD(caveats) = format_string(
            "ROS 2 callbacks with no name: %s. A node names its callbacks when it starts, so start "
            "tracing first, and enable ros2:*.",
            show_count(system->nameless_callbacks).text);
    if (system && system->untimed_messages)
        *VECTOR_ADD(caveats) = format_string(
            "ROS 2 messages with no latency, as the trace does not have their publication: %s. "
            "Within a process, that takes ROS 2 Iron or later.",
            show_count(system->untimed_messages).text);
    if (system && system->overflowed)
        *VECTOR_ADD(caveats) =
            format_string("Only %s objects and %s topics of ROS 2 are followed.",
                          show_count(MOST_ROS2_OBJECTS).text, show_count(MOST_ROS2_TOPICS).text);
}
