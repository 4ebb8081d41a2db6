/* What a ROS 2 trace has told of its nodes, topics and callbacks, each known by an address. */
#pragma once

#include "analysis/known_events.h"

enum {
    MOST_ROS2_OBJECTS = 200000,
    MOST_ROS2_TOPICS = 4096,
    PUBLICATIONS_KEPT = 1024, /* of each topic */
};

/* Objects of different kinds may have one address, as one is often another's first member. */
enum ros2_kind {
    ROS2_NODE,
    ROS2_ENDPOINT, /* a publisher, a subscription, a service or a timer, as rcl has it */
    ROS2_WRAPPER,  /* rclcpp's object around a subscription */
    ROS2_READER,   /* the middleware's side of a subscription */
    ROS2_CALLBACK,
};

struct ros2_publication {
    int64_t time;  /* on the trace's clock */
    int64_t stamp; /* what the middleware sent with it, or `time` if the trace doesn't say */
};

struct ros2_topic {
    char *name;
    VECTOR(struct ros2_publication) latest; /* a ring, once it is full */
    uint64_t count;
    int64_t first_time;
};

struct ros2_object {
    char *name;               /* or NULL */
    struct ros2_topic *topic; /* or NULL */
    /* A callback's wrapper or endpoint, a wrapper's endpoint, or an endpoint's node; or NULL. */
    struct ros2_object *owner;
    struct activity *span, *messages; /* of a callback, from its first call */
};

/* A message on its way through a thread. */
struct ros2_message {
    struct ros2_topic *topic; /* NULL if there is no message */
    int64_t published;
    uint64_t ordinal; /* among its topic's, from 1, if the thread is publishing it */
};

struct ros2_system {
    struct map objects, topics;
    /* To messages: from a thread that publishes or has taken one, and from a place in a queue. */
    struct map publishing, taken, queued;
    uint64_t nameless_callbacks, untimed_messages;
    bool overflowed;
};

struct ros2_system *ros2_system_of(struct analysis *analysis);
/* Makes it if it is new. NULL past the limit. */
struct ros2_object *ros2_object_at(struct analysis *analysis, const struct traced_thread *thread,
                                   enum ros2_kind kind, uint64_t address);
/* NULL if it has none, or the trace began too late to tell. */
struct ros2_topic *ros2_topic_of(const struct ros2_object *object);
/* "NODE TOPIC: SYMBOL", or as much of that as is known; to be freed. NULL if nothing is. */
char *ros2_callback_name(const struct ros2_object *callback);

event_handler on_ros2_node, on_ros2_endpoint, on_ros2_timer, on_ros2_link, on_ros2_symbol;
