#include "views/export/packets.h"

#include "base/hash.h"
#include "views/text/append.h"
#include "views/text/brief.h"
#include "views/text/json.h"

#include <sys/param.h>

enum {
    FORGETS_DEFINITIONS = 1,
    USES_DEFINITIONS = 2,
    ONLY_SEQUENCE = 1,
    /* Frames have their names already, so one stands for every file. */
    ONLY_MAPPING = 1,
};

static void add_packet(struct buffer *out, Wire__Packet *packet)
{
    Wire__Trace trace = WIRE__TRACE__INIT;

    packet->sequence = ONLY_SEQUENCE;
    packet->flags |= USES_DEFINITIONS;
    trace.n_packets = 1;
    trace.packets = &packet;
    out->size +=
        wire__trace__pack(&trace, (uint8_t *)make_room(out, wire__trace__get_packed_size(&trace)));
}

static void define(struct packet_writer *writer, Wire__Definitions *definitions, uint32_t flags)
{
    Wire__Packet packet = WIRE__PACKET__INIT;

    packet.definitions = definitions;
    packet.flags = flags;
    add_packet(&writer->out, &packet);
}

static Wire__Name make_name(uint64_t id, const char *text)
{
    Wire__Name name = WIRE__NAME__INIT;

    name.id = id;
    name.text = wire_text(text);
    return name;
}

void packet_writer_start(struct packet_writer *writer)
{
    Wire__Definitions definitions = WIRE__DEFINITIONS__INIT;
    Wire__Mapping mapping = WIRE__MAPPING__INIT;
    Wire__Name build_id = make_name(ONLY_MAPPING, ""), path = make_name(ONLY_MAPPING, "program");

    mapping.id = mapping.build_id = mapping.path = ONLY_MAPPING;
    definitions.n_mappings = definitions.n_build_ids = definitions.n_paths = 1;
    definitions.mappings = (Wire__Mapping *[]){&mapping};
    definitions.build_ids = (Wire__Name *[]){&build_id};
    definitions.paths = (Wire__Name *[]){&path};
    define(writer, &definitions, FORGETS_DEFINITIONS);
}

void packet_writer_free(struct packet_writer *writer)
{
    buffer_free(&writer->out);
    map_free(&writer->names);
    map_free(&writer->frames);
    map_free(&writer->stacks);
    VECTOR_FREE(&writer->arguments);
    pool_free(&writer->texts);
}

void packets_add_track(struct packet_writer *writer, Wire__Track *track)
{
    Wire__Packet packet = WIRE__PACKET__INIT;

    packet.track = track;
    add_packet(&writer->out, &packet);
}

static Wire__Packet packet_at(int64_t time)
{
    Wire__Packet packet = WIRE__PACKET__INIT;

    packet.has_time = true;
    packet.time = MAX(time, 0);
    return packet;
}

void packets_add_sample(struct packet_writer *writer, int64_t time, Wire__Sample *sample)
{
    Wire__Packet packet = packet_at(time);

    packet.sample = sample;
    add_packet(&writer->out, &packet);
}

static Wire__Argument *add_argument(struct packet_writer *writer, const char *name)
{
    Wire__Argument *argument = VECTOR_ADD(&writer->arguments);

    wire__argument__init(argument);
    argument->name = wire_text(name);
    return argument;
}

void packets_note_text(struct packet_writer *writer, const char *name, const char *text)
{
    Wire__Argument *argument = add_argument(writer, name);

    argument->has_text = true;
    argument->text = wire_text(text);
}

void packets_note_field(struct packet_writer *writer, const struct field *field,
                        const struct value *value, const char *suffix)
{
    const char *name = *suffix
                           ? pool_adopt(&writer->texts, format_string("%s%s", field->name, suffix))
                           : field->name;
    const char *label = field_label(field, value);
    Wire__Argument *argument = add_argument(writer, name);

    if (field->kind == FIELD_INTEGER && !label) {
        argument->has_address = field->base == 16;
        argument->has_integer = field->base != 16 && field->is_signed;
        argument->has_natural = field->base != 16 && !field->is_signed;
        argument->address = argument->natural = value->integer;
        argument->integer = (int64_t)value->integer;
    } else if (field->kind == FIELD_REAL) {
        argument->has_real = true;
        argument->real = value->real;
    } else if (field->kind == FIELD_TEXT || label) {
        argument->has_text = true;
        argument->text =
            label ? wire_text(label) : (ProtobufCBinaryData){value->length, (uint8_t *)value->text};
    } else {
        struct buffer json = {0};

        json_append_value(&json, field, value);
        argument->has_text = true;
        argument->text = (ProtobufCBinaryData){json.size, pool_adopt(&writer->texts, json.data)};
    }
}

/* Finds the key's id, or gives it the next. */
static bool is_new(struct map *ids, uint64_t key, uint64_t *id)
{
    if ((*id = map_get(ids, key)))
        return false;
    map_set(ids, key, *id = ids->count + 1);
    return true;
}

static uint64_t name_id(struct packet_writer *writer, const char *text)
{
    uint64_t id;

    if (is_new(&writer->names, (uintptr_t)text, &id)) {
        Wire__Definitions definitions = WIRE__DEFINITIONS__INIT;
        Wire__Name name = make_name(id, text);

        definitions.n_event_names = 1;
        definitions.event_names = (Wire__Name *[]){&name};
        define(writer, &definitions, 0);
    }
    return id;
}

void packets_add_event(struct packet_writer *writer, struct buffer *out, int64_t time,
                       Wire__Event *event, const char *name)
{
    const size_t count = writer->arguments.count;
    AUTO_FREE Wire__Argument **arguments = count ? allocate(count, sizeof *arguments) : NULL;
    Wire__Packet packet = packet_at(time);

    for (size_t i = 0; i < count; i++)
        arguments[i] = &writer->arguments.items[i];
    event->n_arguments = count;
    event->arguments = arguments;
    event->has_name = name != NULL;
    event->name = name ? name_id(writer, name) : 0;
    packet.event = event;
    add_packet(out, &packet);
    event->arguments = NULL;
    writer->arguments.count = 0;
    pool_free(&writer->texts);
}

static uint64_t frame_id(struct packet_writer *writer, const char *function)
{
    uint64_t id;

    if (is_new(&writer->frames, (uintptr_t)function, &id)) {
        Wire__Definitions definitions = WIRE__DEFINITIONS__INIT;
        Wire__Frame frame = WIRE__FRAME__INIT;
        Wire__Name name = make_name(id, function);

        frame.id = frame.name = id;
        frame.mapping = ONLY_MAPPING;
        definitions.n_frames = definitions.n_function_names = 1;
        definitions.frames = (Wire__Frame *[]){&frame};
        definitions.function_names = (Wire__Name *[]){&name};
        define(writer, &definitions, 0);
    }
    return id;
}

static void define_stack(struct packet_writer *writer, uint64_t id, uint64_t *frames, size_t count)
{
    Wire__Definitions definitions = WIRE__DEFINITIONS__INIT;
    Wire__Stack stack = WIRE__STACK__INIT;

    stack.id = id;
    stack.frames = frames;
    stack.n_frames = count;
    definitions.n_stacks = 1;
    definitions.stacks = (Wire__Stack *[]){&stack};
    define(writer, &definitions, 0);
}

uint64_t packets_stack(struct packet_writer *writer, const struct named_stack *stack)
{
    uint64_t id = 0;

    if (stack && is_new(&writer->stacks, (uintptr_t)stack, &id)) {
        AUTO_FREE uint64_t *frames = allocate(stack->depth, sizeof *frames);

        for (const struct named_stack *at = stack; at; at = at->caller)
            frames[at->depth - 1] = frame_id(writer, at->frame->name);
        define_stack(writer, id, frames, stack->depth);
    }
    return id;
}

uint64_t packets_path(struct packet_writer *writer, const struct tree *tree, uint32_t node)
{
    const struct node *nodes = tree->nodes.items;
    uint64_t id = 0;

    if (nodes[node].parent && is_new(&writer->stacks, hash_pair((uintptr_t)tree, node), &id)) {
        AUTO_FREE uint64_t *frames = allocate(nodes[node].depth, sizeof *frames);

        for (const struct node *at = &nodes[node]; at->parent; at = &nodes[at->parent])
            frames[at->depth - 2] = frame_id(writer, at->activity->name);
        define_stack(writer, id, frames, nodes[node].depth - 1);
    }
    return id;
}
