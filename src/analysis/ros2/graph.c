#include "analysis/ros2/graph.h"

#include "analysis/ros2/ros2.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/units.h"

struct ros2_system *ros2_system_of(struct analysis *analysis)
{
    return analysis->ros2 ?: (analysis->ros2 = NEW(struct ros2_system));
}

struct ros2_object *ros2_object_at(struct analysis *analysis, const struct traced_thread *thread,
                                   enum ros2_kind kind, uint64_t address)
{
    struct ros2_system *system = ros2_system_of(analysis);
    const uint64_t key = hash_pair(map_pair(thread->pid, kind), address);
    struct ros2_object *object = map_get_pointer(&system->objects, key);

    if (!object && system->objects.count < MOST_ROS2_OBJECTS)
        map_set_pointer(&system->objects, key, object = NEW(struct ros2_object));
    system->overflowed |= !object;
    return object;
}

struct ros2_topic *ros2_topic_of(const struct ros2_object *object)
{
    while (object && !object->topic)
        object = object->owner;
    return object ? object->topic : NULL;
}

char *ros2_callback_name(const struct ros2_object *callback)
{
    const struct ros2_object *endpoint = callback->owner;
    struct buffer name = {0};

    if (endpoint && !endpoint->name)
        endpoint = endpoint->owner;
    if (endpoint && endpoint->name && endpoint->owner && endpoint->owner->name)
        buffer_printf(&name, "%s ", endpoint->owner->name);
    if (endpoint && endpoint->name)
        buffer_append_string(&name, endpoint->name);
    if (callback->name)
        buffer_printf(&name, "%s%s", name.size ? ": " : "", callback->name);
    return name.size ? buffer_take(&name) : NULL;
}

static char *text_field(const struct class_info *info, const struct ctf_event *event, int nth)
{
    const struct value *value = event_value(event, info->fields[nth]);

    return copy_bytes(value->text, value->length);
}

/* Takes the name. An address that is announced again belongs to a new object. */
static void announce(struct ros2_object *object, char *name)
{
    if (object) {
        free(object->name);
        *object = (struct ros2_object){.name = name};
    } else {
        free(name);
    }
}

static struct ros2_topic *topic_named(struct ros2_system *system, const char *name)
{
    const uint64_t key = hash_bytes(name, strlen(name));
    struct ros2_topic *topic = map_get_pointer(&system->topics, key);

    if (!topic && system->topics.count < MOST_ROS2_TOPICS) {
        map_set_pointer(&system->topics, key, topic = NEW(struct ros2_topic));
        topic->name = copy_string(name);
    }
    system->overflowed |= !topic;
    return topic;
}

void on_ros2_node(struct analysis *analysis, struct traced_thread *thread,
                  const struct class_info *info, const struct ctf_event *event)
{
    AUTO_FREE char *name = text_field(info, event, 1);
    AUTO_FREE char *space = text_field(info, event, 2);

    announce(ros2_object_at(analysis, thread, ROS2_NODE, integer_field(info, event, 0)),
             format_string("%s/%s", strcmp(space, "/") == 0 ? "" : space, name));
}

void on_ros2_endpoint(struct analysis *analysis, struct traced_thread *thread,
                      const struct class_info *info, const struct ctf_event *event)
{
    struct ros2_object *endpoint =
        ros2_object_at(analysis, thread, ROS2_ENDPOINT, integer_field(info, event, 0));

    announce(endpoint, text_field(info, event, 2));
    if (!endpoint)
        return;
    endpoint->owner = ros2_object_at(analysis, thread, ROS2_NODE, integer_field(info, event, 1));
    if (strcmp(info->fields[2]->name, "topic_name") == 0)
        endpoint->topic = topic_named(analysis->ros2, endpoint->name);

    struct ros2_object *reader = info->fields[3] ? ros2_object_at(analysis, thread, ROS2_READER,
                                                                  integer_field(info, event, 3))
                                                 : NULL;
    if (reader)
        reader->owner = endpoint;
}

void on_ros2_timer(struct analysis *analysis, struct traced_thread *thread,
                   const struct class_info *info, const struct ctf_event *event)
{
    announce(ros2_object_at(analysis, thread, ROS2_ENDPOINT, integer_field(info, event, 0)),
             format_string("every %s", show_duration(integer_field(info, event, 1)).text));
}

/* `detail` has the kinds of the object and of its owner, which is always one step nearer a node. */
void on_ros2_link(struct analysis *analysis, struct traced_thread *thread,
                  const struct class_info *info, const struct ctf_event *event)
{
    const enum ros2_kind *kinds = info->detail;
    struct ros2_object *object =
        ros2_object_at(analysis, thread, kinds[0], integer_field(info, event, 0));

    if (!object)
        return;
    object->owner = ros2_object_at(analysis, thread, kinds[1], integer_field(info, event, 1));
    object->span = object->messages = NULL;
}

void on_ros2_symbol(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    struct ros2_object *callback =
        ros2_object_at(analysis, thread, ROS2_CALLBACK, integer_field(info, event, 0));

    if (!callback)
        return;
    free(callback->name);
    callback->name = text_field(info, event, 1);
    callback->span = callback->messages = NULL;
}

static void free_values(struct map *map)
{
    for (size_t i = 0; i < map->capacity; i++)
        free((void *)(uintptr_t)map->entries[i].value);
    map_free(map);
}

void ros2_free(struct ros2_system *system)
{
    if (!system)
        return;
    for (size_t i = 0; i < system->objects.capacity; i++) {
        struct ros2_object *object = (void *)(uintptr_t)system->objects.entries[i].value;

        if (object)
            free(object->name);
    }
    for (size_t i = 0; i < system->topics.capacity; i++) {
        struct ros2_topic *topic = (void *)(uintptr_t)system->topics.entries[i].value;

        if (topic) {
            free(topic->name);
            VECTOR_FREE(&topic->latest);
        }
    }
    free_values(&system->objects);
    free_values(&system->topics);
    free_values(&system->publishing);
    free_values(&system->taken);
    free_values(&system->queued);
    free(system);
}
