/* The values and the columns of a table of rows, which are those that SQL has. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum row_cell_type {
    CELL_NULL,
    CELL_INTEGER,
    CELL_REAL,
    CELL_TEXT,
};

struct row_cell {
    enum row_cell_type type;
    uint32_t length; /* of text */
    union {
        int64_t integer;
        double real;
        const char *text; /* it may not be UTF-8, and no NUL need follow it */
    };
};

/* What a column holds where it is not NULL. */
enum row_type {
    ROW_ANY,
    ROW_INTEGER,
    ROW_UNSIGNED, /* of 64 bits, which a cell keeps as the signed integer that has the same bits */
    ROW_REAL,
    ROW_TEXT,
    ROW_JSON,
};

struct row_column {
    const char *name;
    enum row_type type;
    bool is_hidden; /* from `SELECT *` */
    bool is_coarse; /* it has few different values, so knowing one narrows a search little */
};

static inline struct row_cell integer_cell(int64_t integer)
{
    return (struct row_cell){CELL_INTEGER, .integer = integer};
}

static inline struct row_cell text_cell(const char *text, size_t length)
{
    return (struct row_cell){CELL_TEXT, length, .text = text};
}

/* NULL for a string that is NULL or empty. */
static inline struct row_cell name_cell(const char *name)
{
    return name && *name ? text_cell(name, strlen(name)) : (struct row_cell){0};
}

/* NULL for an id of 0. */
static inline struct row_cell id_cell(uint64_t id)
{
    return id ? integer_cell((int64_t)id) : (struct row_cell){0};
}

/* As SQL orders them: NULL, then numbers, then text by its bytes. */
int cell_compare(struct row_cell left, struct row_cell right);

/* These two leave no NUL after their text, like those of text/append.h. */
void cell_append_json(struct buffer *out, const struct row_column *column, struct row_cell cell);
/* Only for a cell that is a number. */
void cell_append_number(struct buffer *out, const struct row_column *column, struct row_cell cell);
