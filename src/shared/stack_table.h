/*
 * The distinct stacks that a buffer's events refer to by number. The table lies beside the rings
 * and only grows, so no loss or overwriting can part an event from its stack. Any process may add
 * to it at any time and be killed while doing so, which wastes an entry at most. A stack is
 * published before its number is given out, so whoever reads a ring's head and then the table finds
 * every stack. Zeroed memory is an empty table.
 *
 * A frame is an offset in a file, and a stack's number is a hash of its innermost frame and of its
 * caller's number. So one path has one number in every process, buffer and trace.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The fields in which events carry a stack's number. */
#define STACK_FIELD "callstack_user"
#define ACQUIRING_STACK_FIELD "callstack_acquire"

/* No stack has these numbers. An outermost frame has one of the first two for its caller's. */
enum {
    STACK_NONE,
    STACK_CUT,        /* there were more frames, which could not be found or kept */
    STACK_TABLE_FULL, /* in an event whose stack found no room */
    STACK_FIRST_NUMBER = 4,
};

enum {
    STACK_MOST_FRAMES = 256,
    STACK_TEXT_SIZE = 1 << 20,
    STACK_LONGEST_DESCRIPTION = 4096 + 256,
};

/* An executable or a library. */
struct stack_file {
    uint64_t number; /* stack_file_number() of the description */
    const char
        *description; /* its build id in hexadecimal, which may be empty; a space; its path */
};

struct stack_frame {
    uint32_t file; /* an index among the caller's files, or STACK_NO_FILE with an offset of 0 */
    /* From the file's first segment to the instruction, or to the last byte of a pending call. */
    uint32_t offset;
};
#define STACK_NO_FILE UINT32_MAX

struct found_stack {
    const struct stack_file *files;
    const struct stack_frame *frames; /* innermost first */
    size_t count;                     /* up to STACK_MOST_FRAMES */
    bool is_cut;
};

struct stack_entry {
    uint64_t number; /* written last */
    uint64_t caller; /* STACK_TABLE_FULL in a file's entry */
    uint64_t file;   /* its number, or 0; in a file's entry, where the text has its description */
    uint64_t offset; /* in a file's entry, the description's length */
};

struct stack_memory {
    uint32_t count, text_used;
    char text[STACK_TEXT_SIZE];
    struct stack_entry entries[]; /* then a hash table of their numbers */
};

/* A process's private knowledge of a table. */
struct stack_table {
    struct stack_memory *memory; /* NULL if the channel has none */
    uint32_t capacity;           /* a power of two */
};

uint64_t stack_table_size(uint32_t capacity);
uint64_t stack_file_number(const char *description);

static inline uint64_t stack_number(uint64_t caller, uint64_t file, uint64_t offset)
{
    const uint64_t rotated = caller << 32 | caller >> 32;

    return (rotated ^ (file + offset)) * UINT64_C(0x9e3779b97f4a7c15) | STACK_FIRST_NUMBER;
}

uint64_t stack_whole_number(const struct found_stack *stack);

/*
 * Gives the stack's number, having added what the table lacked of it. A table that is nearly full
 * takes only the innermost frames of a new stack. It makes no system call.
 */
uint64_t stack_table_add(const struct stack_table *table, const struct found_stack *stack);

bool stack_table_has(const struct stack_table *table, uint64_t number);

/* How many entries have been begun. Any of them may not be published yet. */
uint32_t stack_table_count(const struct stack_table *table);
/* False if it is not published. A file's description is in bounds, but anybody can change it. */
bool stack_table_read(const struct stack_table *table, uint32_t index, struct stack_entry *entry);
