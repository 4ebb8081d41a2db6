/* Makes the packets of Perfetto's protobuf, and defines each name and stack before its first use.
 */
#pragma once

#include "analysis/symbols/stacks.h"
#include "analysis/tree.h"
#include "base/buffer.h"
#include "ctf/pool.h"
#include "trace_packet.pb-c.h"

struct packet_writer {
    struct buffer out;
    struct map names, frames, stacks; /* their ids */
    /* Of the next event. */
    VECTOR(Wire__Argument) arguments;
    struct pool texts;
};

void packet_writer_start(struct packet_writer *writer);
/* Frees what the writer holds. */
void packet_writer_free(struct packet_writer *writer);

static inline ProtobufCBinaryData wire_text(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

void packets_add_track(struct packet_writer *writer, Wire__Track *track);
void packets_add_sample(struct packet_writer *writer, int64_t time, Wire__Sample *sample);

/* These two give the next event an argument, and must be given what lasts until then. */
void packets_note_text(struct packet_writer *writer, const char *name, const char *text);
void packets_note_field(struct packet_writer *writer, const struct field *field,
                        const struct value *value, const char *suffix);
/* `name` may be NULL, and must last as long as the writer. The event goes to `out`. */
void packets_add_event(struct packet_writer *writer, struct buffer *out, int64_t time,
                       Wire__Event *event, const char *name);

/* The ids of a stack, and of the path to a node from below a tree's first level; 0 if it is empty.
 */
uint64_t packets_stack(struct packet_writer *writer, const struct named_stack *stack);
uint64_t packets_path(struct packet_writer *writer, const struct tree *tree, uint32_t node);
