#include "views/text/csv.h"

#include "base/escape.h"
#include "views/text/append.h"
#include "views/text/json.h"

#include <search.h>

enum {
    FIXED_COLUMNS = 3,
    MOST_COLUMNS = 16384, /* as in spreadsheets */
};

struct csv_column {
    char *name;
    size_t index;
};

struct csv_cell {
    size_t column;
    const struct field *field;
};

typedef VECTOR(struct csv_cell) csv_row; /* by column */

struct csv {
    bool for_terminal, with_names;
    VECTOR(struct csv_column *) columns;
    void *columns_by_name;
    VECTOR(csv_row) rows; /* by class */
    struct buffer scratch;
};

static int compare_columns(const void *left, const void *right)
{
    return strcmp(((const struct csv_column *)left)->name,
                  ((const struct csv_column *)right)->name);
}

static int compare_cells(const void *left, const void *right)
{
    return (int)((const struct csv_cell *)left)->column -
           (int)((const struct csv_cell *)right)->column;
}

static size_t column_index(struct csv *csv, const char *prefix, const char *name)
{
    AUTO_FREE char *title = format_string("%s%s", prefix, name);
    struct csv_column **found =
        tfind(&(struct csv_column){.name = title}, &csv->columns_by_name, compare_columns);

    if (found)
        return (*found)->index;

    struct csv_column *column = NEW(struct csv_column);
    *column = (struct csv_column){TAKE(title), csv->columns.count};
    tsearch(column, &csv->columns_by_name, compare_columns);
    *VECTOR_ADD(&csv->columns) = column;
    return column->index;
}

struct csv *csv_new(bool for_terminal, bool with_names)
{
    struct csv *csv = NEW(struct csv);

    csv->for_terminal = for_terminal;
    csv->with_names = with_names;
    column_index(csv, "", "time");
    column_index(csv, "", "host");
    column_index(csv, "", "event");
    return csv;
}

struct error *csv_add_class(struct csv *csv, const struct event_class *class)
{
    while (csv->rows.count <= class->index)
        (void)VECTOR_ADD(&csv->rows);

    csv_row *row = &csv->rows.items[class->index];
    for (enum scope i = 0; i < SCOPE_COUNT; i++) {
        for (size_t j = 0; class->scopes[i] && j < class->scopes[i]->member_count; j++) {
            const struct field *field = &class->scopes[i]->members[j];

            if (i != SCOPE_PAYLOAD && !context_is_shown(class, i, field))
                continue;

            size_t column = column_index(csv, i == SCOPE_PAYLOAD ? "" : "context.", field->name);
            if (column < FIXED_COLUMNS)
                column = column_index(csv, "fields.", field->name);
            if (column + 2 * csv->with_names >= MOST_COLUMNS)
                return error_remedy(error_new("The table needs more than %d columns", MOST_COLUMNS),
                                    "Choose fewer events with --event, or use --format jsonl.");
            *VECTOR_ADD(row) = (struct csv_cell){column, field};
        }
    }
    if (row->count)
        qsort(row->items, row->count, sizeof(struct csv_cell), compare_cells);
    return NULL;
}

void csv_append_text(struct buffer *out, const char *text, size_t length, bool for_terminal)
{
    AUTO_BUFFER struct buffer escaped = {0};
    size_t blanks = 0;

    if (for_terminal) {
        escape_for_terminal(&escaped, text, length);
        text = escaped.data;
        length = escaped.size;
    }

    char *to = make_room(out, 2 * length + 3);
    *to++ = '"';
    /* A spreadsheet would run it as a formula. One that starts with the guard gets another. */
    while (blanks < length && text[blanks] == ' ')
        blanks++;
    if (blanks < length && strchr("=+-@\t\r\n'", text[blanks]))
        *to++ = '\'';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"')
            *to++ = '"';
        *to++ = text[i];
    }
    *to++ = '"';
    out->size = to - out->data;
}

static void append_name(const struct csv *csv, struct buffer *out, const char *name)
{
    csv_append_text(out, name, strlen(name), csv->for_terminal);
}

void csv_append_header(struct csv *csv, struct buffer *out)
{
    /* Names of fields are C identifiers, so they need no quotes. */
    VECTOR_FOR_EACH(column, &csv->columns)
        buffer_printf(out, "%s%s", (*column)->index ? "," : "", (*column)->name);
    append_string(out, csv->with_names ? ",process.name,thread.name\r\n" : "\r\n");
}

static void append_cell(struct csv *csv, struct buffer *out, const struct field *field,
                        const struct value *value)
{
    if (field->kind == FIELD_TEXT) {
        csv_append_text(out, value->text, value->length, csv->for_terminal);
    } else if (field->kind == FIELD_INTEGER) {
        append_decimal(out, value->integer, field->is_signed);
    } else if (field->kind == FIELD_REAL) {
        json_append_value(out, field, value);
    } else {
        csv->scratch.size = 0;
        json_append_value(&csv->scratch, field, value);
        csv_append_text(out, csv->scratch.data, csv->scratch.size, csv->for_terminal);
    }
}

static void append_commas(struct buffer *out, size_t count)
{
    memset(make_room(out, count), ',', count);
    out->size += count;
}

void csv_append_event(struct csv *csv, struct buffer *out, const struct ctf_event *event,
                      struct emitter_names names)
{
    size_t column = FIXED_COLUMNS - 1;

    if (event->class->has_time)
        append_decimal(out, event->time, true);
    append_commas(out, 1);
    append_name(csv, out, trace_env_text(event->class->trace, "hostname") ?: "");
    append_commas(out, 1);
    append_name(csv, out, event->class->name);
    VECTOR_FOR_EACH(cell, &csv->rows.items[event->class->index]) {
        if (cell->column == column)
            continue;
        append_commas(out, cell->column - column);
        column = cell->column;
        append_cell(csv, out, cell->field, event_value(event, cell->field));
    }
    append_commas(out, csv->columns.count - 1 - column);
    if (csv->with_names) {
        append_commas(out, 1);
        append_name(csv, out, names.process ?: "");
        append_commas(out, 1);
        append_name(csv, out, names.thread ?: "");
    }
    append_string(out, "\r\n");
}

static void free_column(void *column)
{
    free(((struct csv_column *)column)->name);
    free(column);
}

void csv_free(struct csv *csv)
{
    if (!csv)
        return;
    VECTOR_FOR_EACH(row, &csv->rows)
        VECTOR_FREE(row);
    VECTOR_FREE(&csv->rows);
    VECTOR_FREE(&csv->columns);
    tdestroy(csv->columns_by_name, free_column);
    buffer_free(&csv->scratch);
    free(csv);
}
