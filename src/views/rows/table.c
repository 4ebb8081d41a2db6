/* The list of a trace's tables, and the two tables that show it. */
#include "base/nearest.h"
#include "views/rows/scan.h"

#include <search.h>

static bool has_column(const struct row_table *table, const char *name)
{
    VECTOR_FOR_EACH(column, &table->columns) {
        if (strcasecmp(column->name, name) == 0)
            return true;
    }
    return false;
}

void row_table_add(struct row_table *table, struct row_column column, struct row_origin origin,
                   const char *prefix)
{
    if (prefix && has_column(table, column.name))
        column.name = pool_adopt(&table->memory, format_string("%s.%s", prefix, column.name));

    const char *wanted = column.name;
    for (unsigned number = 2; has_column(table, column.name); number++)
        column.name = pool_adopt(&table->memory, format_string("%s_%u", wanted, number));
    *VECTOR_ADD(&table->columns) = column;
    *VECTOR_ADD(&table->origins) = origin;
}

void row_table_add_own(struct row_table *table, const struct own_column *columns,
                       const char *prefix)
{
    for (; columns->column.name; columns++)
        row_table_add(table, columns->column, (struct row_origin){.own = columns->own}, prefix);
}

static int compare_tables(const void *left, const void *right)
{
    return strcasecmp(((const struct row_table *)left)->name,
                      ((const struct row_table *)right)->name);
}

const struct row_table *row_catalog_find(const struct row_catalog *catalog, const char *name)
{
    struct row_table **found =
        tfind(&(struct row_table){.name = name}, &catalog->tables_by_name, compare_tables);

    return found ? *found : NULL;
}

const char *row_catalog_nearest(const struct row_catalog *catalog, const char *name)
{
    struct nearest nearest = {.typed = name};

    VECTOR_FOR_EACH(table, &catalog->tables)
        nearest_offer(&nearest, (*table)->name);
    return nearest.best;
}

struct row_table *row_catalog_add(struct row_catalog *catalog, struct row_table table)
{
    struct row_table *added = copy_bytes(&table, sizeof table);

    added->name = pool_adopt(&added->memory, copy_string(table.name));
    added->subject = pool_adopt(&added->memory, copy_string(table.subject));
    for (unsigned number = 2; row_catalog_find(catalog, added->name); number++)
        added->name = pool_adopt(&added->memory, format_string("%s_%u", table.name, number));
    tsearch(added, &catalog->tables_by_name, compare_tables);
    return *VECTOR_ADD(&catalog->tables) = added;
}

enum listing_value {
    LISTED_TABLE = 1,
    LISTED_SUMMARY,
    LISTED_COLUMNS,
    LISTED_COLUMN,
    LISTED_TYPE,
    LISTED_HIDDEN,
};

struct listed_column {
    const struct row_table *table;
    const struct row_column *column;
};

static struct row_cell listing_cell(struct row_scan *scan, const void *context, size_t index,
                                    struct buffer *scratch)
{
    static const char *const types[] = {
        [ROW_ANY] = "any",   [ROW_INTEGER] = "integer", [ROW_UNSIGNED] = "unsigned",
        [ROW_REAL] = "real", [ROW_TEXT] = "text",       [ROW_JSON] = "json",
    };
    const struct listed_column *record = context;

    switch ((enum listing_value)scan->table->origins.items[index].own) {
    case LISTED_TABLE:
        return name_cell(record->table->name);
    case LISTED_SUMMARY:
        return name_cell(record->table->summary);
    case LISTED_COLUMNS:
        VECTOR_FOR_EACH(column, &record->table->columns) {
            if (!column->is_hidden)
                buffer_printf(scratch, "%s%s", scratch->size ? ", " : "", column->name);
        }
        return buffer_cell(scratch);
    case LISTED_COLUMN:
        return name_cell(record->column->name);
    case LISTED_TYPE:
        return name_cell(types[record->column->type]);
    case LISTED_HIDDEN:
        return integer_cell(record->column->is_hidden);
    }
    return (struct row_cell){0};
}

static struct error *read_tables(struct row_scan *scan)
{
    VECTOR_FOR_EACH(table, &scan->catalog->tables)
        row_scan_offer_next(scan, listing_cell, &(struct listed_column){*table, NULL});
    return NULL;
}

static struct error *read_columns(struct row_scan *scan)
{
    VECTOR_FOR_EACH(table, &scan->catalog->tables) {
        VECTOR_FOR_EACH(column, &(*table)->columns)
            row_scan_offer_next(scan, listing_cell, &(struct listed_column){*table, column});
    }
    return NULL;
}

static void add_listings(struct row_catalog *catalog)
{
    static const struct own_column of_tables[] = {
        {LISTED_TABLE, {"name", .type = ROW_TEXT}},
        {LISTED_SUMMARY, {"holds", .type = ROW_TEXT}},
        {LISTED_COLUMNS, {"columns", .type = ROW_TEXT}},
        {0},
    };
    static const struct own_column of_columns[] = {
        {LISTED_TABLE, {"table_name", .type = ROW_TEXT}},
        {LISTED_COLUMN, {"name", .type = ROW_TEXT}},
        {LISTED_TYPE, {"type", .type = ROW_TEXT}},
        {LISTED_HIDDEN, {"hidden", .type = ROW_INTEGER}},
        {0},
    };

    row_table_add_own(
        row_catalog_add(catalog, (struct row_table){"tables", "This list", .read = read_tables}),
        of_tables, NULL);
    row_table_add_own(row_catalog_add(catalog, (struct row_table){"columns", "Each table's columns",
                                                                  .read = read_columns}),
                      of_columns, NULL);
}

struct error *row_catalog_open(const struct analysis_request *request, struct row_catalog **opened)
{
    AUTO(row_catalog_close) struct row_catalog *catalog = NEW(struct row_catalog);
    const struct reader_options quiet = reader_quiet_options();

    catalog->request = request;
    TRY(reader_open(request->paths, &quiet, &catalog->reader));
    event_rows_add(catalog);
    call_rows_add(catalog);
    observed_rows_add(catalog);
    add_listings(catalog);
    event_rows_add_named(catalog);
    call_rows_add_named(catalog);
    *opened = TAKE(catalog);
    return NULL;
}

void row_table_free(struct row_table *table)
{
    VECTOR_FREE(&table->columns);
    VECTOR_FREE(&table->origins);
    pool_free(&table->memory);
}

static void free_table(void *table)
{
    row_table_free(table);
    free(table);
}

void row_catalog_close(struct row_catalog *catalog)
{
    if (!catalog)
        return;
    tdestroy(catalog->tables_by_name, free_table);
    VECTOR_FREE(&catalog->tables);
    reader_close(catalog->reader);
    free(catalog);
}
