#include "cli/session/listing_memory.h"

#include "base/units.h"
#include "cli/result.h"

#define FOR_EACH_MEMORY(buffer, reply, of)    \
    VECTOR_FOR_EACH(buffer, &(reply)->memory) \
        if (buffer->channel == (size_t)((of) - (reply)->session.config->channels.items))

static uint64_t channel_bytes(const struct reply *reply, const struct channel_config *channel)
{
    uint64_t bytes = 0;

    FOR_EACH_MEMORY(buffer, reply, channel)
    bytes += buffer->bytes;
    return bytes;
}

static void show_rings(const struct buffer_memory *buffer)
{
    VECTOR_FOR_EACH(ring, &buffer->rings) {
        if (ring->cpu < 0)
            say("          Any CPU: %s", show_size(ring->bytes).text);
        else
            say("          CPU %d: %s", ring->cpu, show_size(ring->bytes).text);
    }
}

void show_memory(const struct reply *reply, const struct channel_config *channel,
                 enum memory_detail detail)
{
    say("      Memory in use:    %s", show_size(channel_bytes(reply, channel)).text);
    FOR_EACH_MEMORY(buffer, reply, channel)
    {
        if (detail >= MEMORY_BY_OWNER)
            say("        %s %u: %s", buffer->is_of_process ? "Process" : "User", buffer->owner,
                show_size(buffer->bytes).text);
        if (detail == MEMORY_BY_RING)
            show_rings(buffer);
    }
}

static void describe_buffer(struct element *set, const struct buffer_memory *buffer)
{
    if (buffer->is_of_process)
        add_number(set, "pid", buffer->owner);
    else
        add_number(add_object(set, "uid"), "id", buffer->owner);

    struct element *streams = add_list(set, "data_stream_info_list");

    VECTOR_FOR_EACH(ring, &buffer->rings) {
        struct element *stream = add_object(streams, "data_stream_info");

        if (ring->cpu >= 0)
            add_number(stream, "cpu_id", ring->cpu);
        add_number(stream, "memory_usage_bytes", ring->bytes);
    }
    add_number(set, "total_memory_usage_bytes", buffer->bytes);
}

struct element *describe_memory(struct element *parent, const struct reply *reply,
                                const struct channel_config *channel)
{
    struct element *memory = add_object(parent, "data_stream_info_sets");
    struct element *sets = add_list(memory, "sets");

    FOR_EACH_MEMORY(buffer, reply, channel)
    describe_buffer(add_object(sets, "data_stream_info_set"), buffer);
    add_number(memory, "total_memory_usage_bytes", channel_bytes(reply, channel));
    return memory;
}
