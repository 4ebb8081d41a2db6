/*
 * The symbols of one executable or library, in the form that is kept with a trace. docs/reports.md
 * specifies it. An offset counts from the address of the file's first loaded segment.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

#define SYMBOL_TABLE_MAGIC "sillage-symbols"
#define SYMBOL_TABLE_VERSION 1

struct symbol {
    uint64_t offset, size;
    const char *name;
};

/* Holds from its offset to the next one's. */
struct source_line {
    uint64_t offset;
    uint32_t file;
    uint32_t line; /* 0 where there is no source */
};

struct symbol_table {
    string_vector texts; /* which the names point into */
    bool is_partial;     /* it has only what one trace needs */
    VECTOR(struct symbol) symbols;
    VECTOR(struct symbol) nameless; /* functions, as far as unwind tables tell of them */
    VECTOR(const char *) files;
    VECTOR(struct source_line) lines;
};

/* Takes ownership of `text`. After a failure the table is empty. */
MUST_CHECK struct error *symbol_table_parse(char *text, struct symbol_table *table);
/* Moves the rows of another table of the same file into it. */
void symbol_table_merge(struct symbol_table *table, struct symbol_table *other);
void symbol_table_free(struct symbol_table *table);

/* These give NULL if nothing covers the offset. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset);
const struct symbol *symbol_table_nameless(const struct symbol_table *table, uint64_t offset);
const struct source_line *symbol_table_line(const struct symbol_table *table, uint64_t offset);
