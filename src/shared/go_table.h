/*
 * The table of functions that every Go program has had since Go 1.18, even a stripped one. It gives
 * their names and the sizes of their frames, which no .eh_frame does. Nothing in it is trusted.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets of code count from the file's first segment. A zeroed table is empty. */
struct go_table {
    const uint8_t *bytes;
    size_t size;
    uint64_t text; /* the offset of Go's first function */
    uint64_t function_count;
    uint64_t names, values, functions; /* places among the bytes */
    uint8_t instruction_size, flags_at;
};

struct go_function {
    uint64_t offset, size;
    const char *name;
    bool is_outermost;
    bool switches_stack; /* so that its caller's frame may be anywhere */
    uint32_t frame_sizes;
};

/* Finds the table among the bytes, which it goes on using. `text` is the offset of .text. */
bool go_table_open(const uint8_t *bytes, size_t size, uint64_t link_address, uint64_t text,
                   struct go_table *table);
/* `index` is below `function_count`. False if the entry is damaged. */
bool go_function_at(const struct go_table *table, uint64_t index, struct go_function *function);
bool go_function_find(const struct go_table *table, uint64_t offset, struct go_function *function);
/* How far the function has moved the stack pointer at that instruction, or -1. */
int64_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t offset);
