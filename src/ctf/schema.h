/*
 * The model of a trace: what its metadata declares, whichever dialect that was written in. A
 * dialect only ever appends to it, and the reader's plan is compiled from it.
 */
#pragma once

#include "ctf/field.h"
#include "ctf/pool.h"

enum {
    MOST_METADATA_BYTES = 64 << 20,
    MOST_NESTING = 63,
};

enum byte_order {
    ORDER_OF_TRACE,
    ORDER_LITTLE,
    ORDER_BIG,
};

enum type_kind {
    TYPE_INTEGER,
    TYPE_REAL,
    TYPE_STRING,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_VARIANT,
};

/* The structs that make up an event, in the order in which they are decoded. */
enum root {
    ROOT_PACKET_HEADER,
    ROOT_PACKET_CONTEXT,
    ROOT_EVENT_HEADER,
    ROOT_STREAM_CONTEXT,
    ROOT_EVENT_CONTEXT,
    ROOT_PAYLOAD,
    ROOT_COUNT,
};

static inline enum root root_of_role(enum field_role role)
{
    if (role >= ROLE_EVENT_ID)
        return ROOT_EVENT_HEADER;
    return role >= ROLE_PACKET_BITS ? ROOT_PACKET_CONTEXT : ROOT_PACKET_HEADER;
}

/* Where a sequence's length or a variant's tag is. */
struct field_path {
    const char *text; /* as written, for messages */
    enum root root;   /* ROOT_COUNT if it starts in the nearest struct that has such a member */
    const char *const *names; /* ends with NULL */
    const char *env_name;     /* if the environment has this integer, it is the length; or NULL */
    /* As in CTF 2: it is not looked for, but starts so many structs out from the nearest. */
    bool is_exact;
    unsigned levels_up;
};

struct member {
    const char *name;
    const struct type *type;
    enum field_role role; /* which counts only in that role's place, since types are shared */
    const char *label;    /* of the tag, which selects this option; failing that, `name` does */
    const struct label *selection; /* in CTF 2 in its place: the tag's values that select it */
};

/* Immutable, and shared by all that name it. */
struct type {
    enum type_kind kind;
    unsigned alignment; /* in bits; a power of two */
    unsigned depth;     /* of the types inside it */
    unsigned bits, base;
    enum byte_order byte_order;
    bool is_signed, is_character;
    /* These are CTF 2's. */
    bool is_variable; /* an integer in LEB128 */
    bool reverses_bits, is_optional, labels_name_bits;
    enum text_encoding encoding;
    uint32_t roles; /* a bit for each enum field_role, which counts anywhere in that role's root */

    const char *clock; /* whose value the integer holds, or NULL */
    const struct label *labels;
    size_t label_count;
    const struct member *members; /* an array has one */
    size_t member_count;
    uint64_t length;                    /* of an array with no reference */
    const struct field_path *reference; /* or NULL */
};

struct clock {
    const char *name;
    const char *uuid, *description; /* or NULL */
    uint64_t frequency;
    int64_t offset_seconds;
    uint64_t offset_cycles;
};

struct stream_declaration {
    uint64_t id;
    const char *clock; /* that its timestamps read, if they don't say; or NULL */
    const struct type *packet_context, *event_header, *event_context;
};

struct event_declaration {
    const char *name, *model_uri;
    uint64_t id, stream_id;
    bool has_stream_id;
    int level;
    const struct type *context, *payload;
};

struct schema {
    struct pool pool;
    enum byte_order byte_order; /* ORDER_OF_TRACE until the trace is declared */
    const char *uuid;           /* or NULL */
    const struct type *packet_header;
    VECTOR(struct env_entry) env;
    VECTOR(struct clock) clocks;
    VECTOR(struct stream_declaration) streams;
    VECTOR(struct event_declaration) events;
};

static inline void schema_free(struct schema *schema)
{
    VECTOR_FREE(&schema->env);
    VECTOR_FREE(&schema->clocks);
    VECTOR_FREE(&schema->streams);
    VECTOR_FREE(&schema->events);
    pool_free(&schema->pool);
}
