#include "analysis/symbols/table.h"

#include "base/sorted.h"

#include <stdbool.h>

/* Reads a number and the one space or end of line after it. */
static bool take_number(char **text, int base, uint64_t *number)
{
    char *end;

    *number = strtoull(*text, &end, base);
    if (end == *text || (*end && *end != ' '))
        return false;
    *text = end + (*end == ' ');
    return true;
}

static bool parse_row(char *row, struct symbol_table *table)
{
    uint64_t offset, size, file, line;

    if (!row[0] || row[1] != ' ')
        return false;

    char *rest = row + 2;
    switch (row[0]) {
    case 's':
        if (!take_number(&rest, 16, &offset) || !take_number(&rest, 16, &size))
            return false;
        *VECTOR_ADD(&table->symbols) = (struct symbol){offset, size, rest};
        return true;
    case 'u':
        if (!take_number(&rest, 16, &offset) || !take_number(&rest, 16, &size))
            return false;
        *VECTOR_ADD(&table->nameless) = (struct symbol){offset, size, NULL};
        return true;
    case 'p':
        return table->is_partial = true;
    case 'f':
        *VECTOR_ADD(&table->files) = rest;
        return true;
    case 'l':
        if (!take_number(&rest, 16, &offset) || !take_number(&rest, 10, &file) ||
            !take_number(&rest, 10, &line) || (line && file >= table->files.count))
            return false;
        *VECTOR_ADD(&table->lines) = (struct source_line){offset, file, line};
        return true;
    default:
        return true; /* a kind of row that a later release added */
    }
}

static char *take_row(char **text)
{
    char *row = strsep(text, "\n");
    size_t length = row ? strlen(row) : 0;

    if (length && row[length - 1] == '\r')
        row[length - 1] = '\0';
    return row;
}

static struct error *parse_rows(char *text, struct symbol_table *table)
{
    char *row = take_row(&text);
    uint64_t version;

    if (strcmp(strsep(&row, " "), SYMBOL_TABLE_MAGIC) != 0 || !row ||
        !take_number(&row, 10, &version))
        return error_new("It is not a table of symbols");
    if (version > SYMBOL_TABLE_VERSION)
        return error_remedy(error_new("Its format is of a later release"), "Upgrade Sillage.");
    for (size_t number = 2; (row = take_row(&text)) && text; number++) {
        if (strcmp(row, "end") == 0)
            return NULL;
        if (!parse_row(row, table))
            return error_new("Line %zu is damaged", number);
    }
    return error_new("It is cut short");
}

struct error *symbol_table_parse(char *text, struct symbol_table *table)
{
    *table = (struct symbol_table){0};
    *VECTOR_ADD(&table->texts) = text;

    struct error *error = parse_rows(text, table);
    if (error)
        symbol_table_free(table);
    return error;
}

/* Both kinds of row start with their offset. */
static int compare_rows(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

#define MERGE_ROWS(rows, others)                                                      \
    do {                                                                              \
        VECTOR_FOR_EACH(row, others)                                                  \
            *VECTOR_ADD(rows) = *row;                                                 \
        if ((rows)->count)                                                            \
            qsort((rows)->items, (rows)->count, sizeof *(rows)->items, compare_rows); \
    } while (0)

void symbol_table_merge(struct symbol_table *table, struct symbol_table *other)
{
    if (!table->texts.count) {
        *table = *other;
        *other = (struct symbol_table){0};
        return;
    }
    VECTOR_FOR_EACH(line, &other->lines)
        line->file += table->files.count;
    VECTOR_FOR_EACH(file, &other->files)
        *VECTOR_ADD(&table->files) = *file;
    VECTOR_FOR_EACH(text, &other->texts)
        *VECTOR_ADD(&table->texts) = TAKE(*text);
    MERGE_ROWS(&table->symbols, &other->symbols);
    MERGE_ROWS(&table->nameless, &other->nameless);
    MERGE_ROWS(&table->lines, &other->lines);
    table->is_partial = other->is_partial;
    symbol_table_free(other);
}

void symbol_table_free(struct symbol_table *table)
{
    string_vector_free(&table->texts);
    table->is_partial = false;
    VECTOR_FREE(&table->symbols);
    VECTOR_FREE(&table->nameless);
    VECTOR_FREE(&table->files);
    VECTOR_FREE(&table->lines);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t offset)
{
    const size_t count = BISECT(row, &table->symbols, row->offset <= offset);
    const struct symbol *symbol = count ? &table->symbols.items[count - 1] : NULL;

    return symbol && offset - symbol->offset < (symbol->size ?: 1) ? symbol : NULL;
}

const struct symbol *symbol_table_nameless(const struct symbol_table *table, uint64_t offset)
{
    const size_t count = BISECT(row, &table->nameless, row->offset <= offset);
    const struct symbol *function = count ? &table->nameless.items[count - 1] : NULL;

    return function && offset - function->offset < function->size ? function : NULL;
}

const struct source_line *symbol_table_line(const struct symbol_table *table, uint64_t offset)
{
    const size_t count = BISECT(row, &table->lines, row->offset <= offset);
    const struct source_line *line = count ? &table->lines.items[count - 1] : NULL;

    return line && line->line ? line : NULL;
}
