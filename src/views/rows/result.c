#include "views/rows/result.h"

#include "base/escape.h"
#include "base/shorten.h"
#include "views/text/append.h"
#include "views/text/csv.h"
#include "views/text/json.h"

#include <sys/param.h>

enum {
    MOST_HELD_ROWS = 1000,
    MOST_HELD_BYTES = 4 << 20,
    /* A longer cell is shown whole, and pushes the rest of its own row aside. */
    MOST_WIDTH = 80,
};

struct table_layout_column {
    size_t width;
    bool has_text;
};

struct error *row_format_find(const char *name, enum row_format *format)
{
    static const char *const names[] = {"table", "csv", "jsonl"};

    for (*format = 0; *format < COUNT_OF(names); ++*format) {
        if (strcmp(names[*format], name) == 0)
            return NULL;
    }
    *format = ROWS_AS_TABLE;
    return error_remedy(error_new("There is no format `%s`", name),
                        "The formats are table, csv and jsonl.");
}

void cell_append_number(struct buffer *out, const struct row_column *column, struct row_cell cell)
{
    if (cell.type == CELL_INTEGER)
        append_decimal(out, cell.integer, column->type != ROW_UNSIGNED);
    else
        json_append_value(out, &(struct field){.kind = FIELD_REAL, .bits = 64},
                          &(struct value){.real = cell.real});
}

void cell_append_json(struct buffer *out, const struct row_column *column, struct row_cell cell)
{
    if (cell.type == CELL_NULL)
        append_string(out, "null");
    else if (cell.type != CELL_TEXT)
        cell_append_number(out, column, cell);
    else if (column->type == ROW_JSON)
        append_bytes(out, cell.text, cell.length);
    else
        json_append_text(out, cell.text, cell.length);
}

static void add_json(struct row_printer *printer, const struct row_cell *cells)
{
    append_string(printer->out, "{");
    for (size_t i = 0; i < printer->column_count; i++) {
        json_append_string(printer->out, printer->columns[i].name);
        append_string(printer->out, ":");
        cell_append_json(printer->out, &printer->columns[i], cells[i]);
        append_string(printer->out, ",");
    }
    json_close(printer->out, "}\n");
}

static void add_csv(struct row_printer *printer, const struct row_cell *cells)
{
    for (size_t i = 0; i < printer->column_count; i++) {
        if (i)
            append_string(printer->out, ",");
        if (cells[i].type == CELL_TEXT)
            csv_append_text(printer->out, cells[i].text, cells[i].length, printer->for_terminal);
        else if (cells[i].type != CELL_NULL)
            cell_append_number(printer->out, &printer->columns[i], cells[i]);
    }
    append_string(printer->out, "\r\n");
}

static void add_csv_header(struct row_printer *printer)
{
    for (size_t i = 0; i < printer->column_count; i++) {
        const char *name = printer->columns[i].name;

        append_string(printer->out, i ? "," : "");
        if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.")])
            csv_append_text(printer->out, name, strlen(name), printer->for_terminal);
        else
            append_string(printer->out, name);
    }
    append_string(printer->out, "\r\n");
}

static void append_blanks(struct buffer *out, size_t count)
{
    memset(make_room(out, count), ' ', count);
    out->size += count;
}

static void write_held(struct row_printer *printer)
{
    size_t blanks = 0;

    for (size_t i = 0; i < printer->held.count; i++) {
        const char *text = printer->held.items[i];
        const size_t column = i % printer->column_count;
        const struct table_layout_column *layout = &printer->layout[column];
        const size_t spare = layout->width - MIN(text_width(text), layout->width);

        blanks = (column ? blanks + 2 : 0) + (layout->has_text ? 0 : spare);
        if (*text) {
            append_blanks(printer->out, blanks);
            append_string(printer->out, text);
            blanks = 0;
        }
        blanks += layout->has_text ? spare : 0;
        if (column + 1 == printer->column_count)
            append_string(printer->out, "\n");
    }
    string_vector_free(&printer->held);
    printer->has_widths = true;
}

static void hold(struct row_printer *printer, size_t column, struct row_cell cell)
{
    struct table_layout_column *layout = &printer->layout[column];
    AUTO_BUFFER struct buffer text = {0};

    if (cell.type == CELL_TEXT)
        escape_for_terminal(&text, cell.text, cell.length);
    else if (cell.type == CELL_REAL)
        buffer_printf(&text, "%.15g", cell.real);
    else if (cell.type == CELL_INTEGER)
        cell_append_number(&text, &printer->columns[column], cell);
    buffer_append_string(&text, "");
    printer->held_bytes += text.size;
    if (!printer->has_widths)
        layout->width = MAX(layout->width, MIN(text_width(text.data), MOST_WIDTH));
    *VECTOR_ADD(&printer->held) = buffer_take(&text);
}

static void add_to_table(struct row_printer *printer, const struct row_cell *cells)
{
    for (size_t i = 0; i < printer->column_count; i++) {
        hold(printer, i, cells[i]);
        printer->layout[i].has_text |= cells[i].type == CELL_TEXT && !printer->has_widths;
    }
    if (printer->has_widths || printer->held.count > MOST_HELD_ROWS * printer->column_count ||
        printer->held_bytes > MOST_HELD_BYTES)
        write_held(printer);
}

void row_printer_begin(struct row_printer *printer, const struct row_column *columns, size_t count)
{
    printer->columns = columns;
    printer->column_count = count;
    printer->has_widths = false;
    printer->held_bytes = 0;
    if (printer->format == ROWS_AS_CSV)
        add_csv_header(printer);
    if (printer->format != ROWS_AS_TABLE)
        return;
    printer->layout = allocate(count, sizeof *printer->layout);
    for (size_t i = 0; i < count; i++)
        hold(printer, i, name_cell(columns[i].name));
}

void row_printer_add(struct row_printer *printer, const struct row_cell *cells)
{
    if (printer->format == ROWS_AS_JSONL)
        add_json(printer, cells);
    else if (printer->format == ROWS_AS_CSV)
        add_csv(printer, cells);
    else
        add_to_table(printer, cells);
}

void row_printer_end(struct row_printer *printer)
{
    write_held(printer);
    free(TAKE(printer->layout));
}
