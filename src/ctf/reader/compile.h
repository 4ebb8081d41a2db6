/* Turns the types of a schema into fields with slots, and the steps that decode them. */
#pragma once

#include "base/error.h"
#include "ctf/reader/decode.h"
#include "ctf/schema.h"

enum {
    MOST_FIELDS = 1 << 21,
};

/* What has been compiled so far. An event's layout starts as a copy of its stream's. */
struct decode_layout {
    struct field *roots[ROOT_COUNT];
    struct field *by_role[PACKET_ROLE_COUNT]; /* or NULL */
    uint32_t slot_count;
    bool has_clock;
    struct clock clock;
};

/* Named types can multiply a short text, so a whole trace shares one allowance. */
struct compile_costs {
    uint64_t fields, comparisons;
};

struct compiler {
    struct schema *schema; /* its pool takes what is made */
    struct compile_costs *costs;
    struct decode_layout *layout;
    VECTOR(struct decode_step) steps;
    struct error *error; /* the first; after it, nothing more is compiled */
};

/* Adds a root's fields to the layout and its steps to the compiler. A NULL type adds nothing. */
void compile_root(struct compiler *compiler, enum root root, const struct type *type);
/* Gives the layout a clock, unless it has one. With no name, it is the trace's only one. */
void compile_use_clock(struct compiler *compiler, const char *name);
/* Adds steps that an earlier compiler has finished. */
void compile_again(struct compiler *compiler, const struct decode_step *steps, size_t count);
/* Ends the steps and hands them to the schema's pool. */
const struct decode_step *compile_finish(struct compiler *compiler);
