/* From the number that an event has for its stack to frames with names. */
#pragma once

#include "analysis/symbols/stack_list.h"
#include "ctf/reader/reader.h"
#include "shared/stack_table.h"

struct modules;

/* One instruction of a file. All stacks that pass through it share this. */
struct named_frame {
    /* Its function, or else MODULE+0xOFFSET, of the function if that is known. Equal names are one
     * pointer. */
    const char *name;
    char *source;          /* FILE:LINE, or else the module's name, or NULL */
    struct module *module; /* NULL for code in no file, such as a JIT compiler's */
    uint64_t offset;
    bool has_symbol;
    bool has_line; /* in `source` */
};

/* A stack is its innermost frame and its caller's stack. */
struct named_stack {
    const struct named_frame *frame;
    const struct named_stack *caller; /* NULL in the outermost */
    uint64_t number;
    uint64_t look;  /* equal for stacks whose stack_text() is */
    uint32_t index; /* dense, from 0, and above its caller's */
    uint16_t depth; /* 1 in the outermost */
    bool is_cut;    /* frames beyond its outermost are missing */
};

/* Part of `struct modules`. Stacks are named as they are first asked for. */
struct stack_names {
    struct stack_listing listing;
    bool has_read_lists;
    struct map modules; /* by a file's number */
    VECTOR(struct named_stack *) all;
    struct map by_number, frames, names;
    VECTOR(struct error *) missing_symbols;
    bool met_full_table, met_undefined; /* in a number that was asked for */
};

/* The context that has the number, or NULL. */
const struct field *event_class_stack(const struct event_class *class);

/* NULL if the event has no stack, or the trace does not define it. */
const struct named_stack *stack_named(struct modules *modules, uint64_t number);
/* The same for `modules` that started zeroed, and for a trace that may still be growing. */
const struct named_stack *stack_named_in(struct modules *modules, const struct opened_trace *trace,
                                         uint64_t number);
/*
 * Its frames, innermost first, each as NAME or NAME (FILE:LINE), and then "..." if it is cut. To be
 * freed.
 */
#define STACK_SEPARATOR " ← "
char *stack_text(const struct named_stack *stack, const char *separator);
void stack_names_free(struct stack_names *names);
