/* Writes rows as an aligned table, CSV or JSON Lines. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "views/rows/cell.h"

enum row_format {
    ROWS_AS_TABLE,
    ROWS_AS_CSV,
    ROWS_AS_JSONL,
};

MUST_CHECK struct error *row_format_find(const char *name, enum row_format *format);

/* Set the first three members. It appends to `out` as text/append.h does. */
struct row_printer {
    enum row_format format;
    bool for_terminal;
    struct buffer *out;

    const struct row_column *columns;
    size_t column_count;
    /* A table's first rows are held back, to find how wide its columns are. */
    struct table_layout_column *layout;
    string_vector held;
    size_t held_bytes;
    bool has_widths;
};

/* The columns must last until row_printer_end(). */
void row_printer_begin(struct row_printer *printer, const struct row_column *columns, size_t count);
void row_printer_add(struct row_printer *printer, const struct row_cell *cells);
/* After this, it holds no memory, and may begin again. */
void row_printer_end(struct row_printer *printer);
