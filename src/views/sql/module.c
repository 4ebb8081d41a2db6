#include "views/sql/module.h"

#include "ctf/reader/narrow.h"
#include "views/sql/store.h"

enum {
    /* Opening a trace takes about as long as reading this many events. */
    EVENTS_PER_OPENING = 50000,
    SMALL_EVENT_BYTES = 8,
};

/* SQLite takes each for an integer, a real or text by a part of its name. */
static const char *const declarations[] = {
    [ROW_ANY] = "",      [ROW_INTEGER] = "INTEGER", [ROW_UNSIGNED] = "UNSIGNED INTEGER",
    [ROW_REAL] = "REAL", [ROW_TEXT] = "TEXT",       [ROW_JSON] = "JSON TEXT",
};

struct sql_table {
    sqlite3_vtab base;
    struct sql_tables *tables;
    const struct row_table *table;
};

/* A term on the name, which is tested once for each name, on the scan's thread. */
struct name_test {
    int operator;
    string_vector texts;
};

struct sql_cursor {
    sqlite3_vtab_cursor base;
    struct sql_tables *tables;
    struct sql_access *access;
    size_t *places;             /* of each of the table's columns in a row */
    const struct row_cell *row; /* NULL after the last */

    /* While it reads the trace, and not a store. */
    struct row_scan scan;
    struct row_feed *feed;
    const struct row_cell *batch_end;
    VECTOR(struct name_test) name_tests;
    struct pool texts; /* of the scan's conditions */
};

enum row_type sql_declared_type(const char *declaration)
{
    for (enum row_type type = 0; declaration && type < COUNT_OF(declarations); type++) {
        if (strcmp(declarations[type], declaration) == 0)
            return type;
    }
    return ROW_ANY;
}

static int connect_table(sqlite3 *connection, void *context, int count, const char *const *words,
                         sqlite3_vtab **connected, char **message)
{
    struct sql_tables *tables = context;
    const struct row_table *table = row_catalog_find(tables->catalog, words[0]);
    sqlite3_str *sql = sqlite3_str_new(connection);

    (void)count, (void)message;
    VECTOR_FOR_EACH(column, &table->columns)
        sqlite3_str_appendf(sql, "%s\"%w\" %s%s",
                            column == table->columns.items ? "CREATE TABLE x(" : ", ", column->name,
                            declarations[column->type], column->is_hidden ? " HIDDEN" : "");
    sqlite3_str_appendall(sql, ")");

    char *text = sqlite3_str_finish(sql);
    const int status = text ? sqlite3_declare_vtab(connection, text) : SQLITE_NOMEM;
    sqlite3_free(text);
    if (status == SQLITE_OK)
        *connected = copy_bytes(&(struct sql_table){.tables = tables, .table = table},
                                sizeof(struct sql_table));
    return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static int choose_access(sqlite3_vtab *base, sqlite3_index_info *index)
{
    const struct sql_table *table = (struct sql_table *)base;

    index->idxNum = (int)table->tables->accesses.count;
    *VECTOR_ADD(&table->tables->accesses) = sql_access_choose(table->table, index);
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **opened)
{
    const struct sql_table *table = (struct sql_table *)base;
    struct sql_cursor *cursor = NEW(struct sql_cursor);

    cursor->tables = table->tables;
    cursor->places = allocate(table->table->columns.count, sizeof *cursor->places);
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int status_of(struct sql_cursor *cursor, struct error *error)
{
    const int status = cursor->tables->is_interrupted ? SQLITE_INTERRUPT
                       : error                        ? SQLITE_ERROR
                                                      : SQLITE_OK;

    if (cursor->tables->error)
        error_free(error);
    else
        cursor->tables->error = error;
    return status;
}

static bool passes(const struct name_test *test, const char *name)
{
    VECTOR_FOR_EACH(text, &test->texts) {
        if ((test->operator== SQLITE_INDEX_CONSTRAINT_GLOB   ? sqlite3_strglob(*text, name)
             : test->operator== SQLITE_INDEX_CONSTRAINT_LIKE ? sqlite3_strlike(*text, name, 0)
                                                             : strcmp(*text, name)) == 0)
            return true;
    }
    return false;
}

static bool wants_name(void *context, const char *name)
{
    VECTOR_FOR_EACH(test, &((struct sql_cursor *)context)->name_tests) {
        if (!passes(test, name))
            return false;
    }
    return true;
}

static void add_name_test(struct sql_cursor *cursor, const struct sql_term *term,
                          sqlite3_value *value)
{
    struct name_test test = {.operator= term->operator};
    sqlite3_value *item = value;
    bool is_text = !term->is_list || sqlite3_vtab_in_first(value, &item) == SQLITE_OK;

    while (is_text && item && (is_text = sqlite3_value_type(item) == SQLITE_TEXT)) {
        *VECTOR_ADD(&test.texts) = copy_string((const char *)sqlite3_value_text(item));
        if (!term->is_list || sqlite3_vtab_in_next(value, &item) != SQLITE_OK)
            break;
    }
    if (is_text)
        *VECTOR_ADD(&cursor->name_tests) = test;
    else
        string_vector_free(&test.texts);
}

static void add_term(struct sql_cursor *cursor, const struct sql_term *term, sqlite3_value *value)
{
    const struct row_table *table = cursor->access->table;
    const bool is_name =
        table->name_value && table->origins.items[term->column].own == table->name_value;
    struct row_condition condition = {.column = term->column, .outcomes = term->outcomes};

    if (is_name && (!term->outcomes || term->outcomes == IF_EQUAL)) {
        add_name_test(cursor, term, value);
    } else if (sql_term_value(cursor->access, term, value, &condition.value)) {
        if (condition.value.type == CELL_TEXT)
            condition.value.text = pool_adopt(
                &cursor->texts, copy_bytes(condition.value.text, condition.value.length));
        *VECTOR_ADD(&cursor->scan.conditions) = condition;
    }
}

static struct error *start_scan(struct sql_cursor *cursor, sqlite3_value **values,
                                bool is_for_store)
{
    const struct sql_access *access = cursor->access;

    cursor->scan = (struct row_scan){cursor->tables->catalog, access->table,
                                     .must_be_in_order = access->is_in_order && !is_for_store,
                                     .names_context = cursor, .wants_name = wants_name};
    VECTOR_FOR_EACH(column, &access->columns)
        *VECTOR_ADD(&cursor->scan.columns) = *column;
    for (size_t i = 0; i < access->terms.count; i++) {
        if (!is_for_store || !access->terms.items[i].varies)
            add_term(cursor, &access->terms.items[i], values[i]);
    }
    return row_feed_start(&cursor->scan, access->keys.count && !is_for_store ? &access->keys : NULL,
                          &cursor->feed);
}

static void keep_caveat(string_vector *caveats, const char *caveat)
{
    VECTOR_FOR_EACH(kept, caveats) {
        if (strcmp(*kept, caveat) == 0)
            return;
    }
    *VECTOR_ADD(caveats) = copy_string(caveat);
}

/* It does nothing if there is no scan. */
static struct error *end_scan(struct sql_cursor *cursor)
{
    struct error *error = NULL;

    if (cursor->feed) {
        error = row_feed_end(TAKE(cursor->feed));
        cursor->access->scan_count++;
        cursor->access->events_read += cursor->scan.events_read + EVENTS_PER_OPENING;
    }
    if (cursor->scan.wrapped_column)
        *VECTOR_ADD(&cursor->scan.caveats) = format_string(
            "Some values of `%s` are 2^63 or more. SQL compares and adds them as negative numbers.",
            cursor->scan.wrapped_column);
    VECTOR_FOR_EACH(caveat, &cursor->scan.caveats)
        keep_caveat(&cursor->tables->caveats, *caveat);
    row_scan_free(&cursor->scan);
    VECTOR_FOR_EACH(test, &cursor->name_tests)
        string_vector_free(&test->texts);
    VECTOR_FREE(&cursor->name_tests);
    pool_free(&cursor->texts);
    cursor->row = NULL;
    return error;
}

static struct error *take_batch(struct sql_cursor *cursor)
{
    const struct row_batch *batch = row_feed_next(cursor->feed, &cursor->tables->is_interrupted);

    if (!batch)
        return end_scan(cursor);
    cursor->row = batch->cells;
    cursor->batch_end = batch->cells + batch->count;
    return NULL;
}

static struct error *fill_store(struct sql_cursor *cursor, sqlite3_value **values)
{
    const _Atomic bool *is_interrupted = &cursor->tables->is_interrupted;

    TRY(row_store_open(cursor->access, is_interrupted, &cursor->access->store));
    TRY(start_scan(cursor, values, true));
    for (const struct row_batch *batch; (batch = row_feed_next(cursor->feed, is_interrupted));)
        TRY(row_store_add(cursor->access->store, batch));
    TRY(end_scan(cursor));
    return row_store_index(cursor->access->store);
}

/* A few short stretches of a long trace are read sooner than all of it is copied. */
static bool should_read_trace(const struct sql_cursor *cursor)
{
    const struct sql_access *access = cursor->access;

    return !access->scan_count ||
           (sql_access_seeks(access) &&
            access->events_read <
                reader_byte_count(cursor->tables->catalog->reader) / SMALL_EVENT_BYTES);
}

static struct error *start_rows(struct sql_cursor *cursor, struct sql_access *access,
                                sqlite3_value **values)
{
    TRY(end_scan(cursor));
    cursor->access = access;
    for (size_t i = 0; i < access->columns.count; i++)
        cursor->places[access->columns.items[i]] = i + 1;
    if (!access->store && should_read_trace(cursor))
        return start_scan(cursor, values, false) ?: take_batch(cursor);
    if (!access->store)
        TRY(fill_store(cursor, values));
    return row_store_search(access->store, values) ?: row_store_next(access->store, &cursor->row);
}

static int filter_rows(sqlite3_vtab_cursor *base, int number, const char *text, int count,
                       sqlite3_value **values)
{
    struct sql_cursor *cursor = (struct sql_cursor *)base;

    (void)text, (void)count;
    return status_of(cursor, start_rows(cursor, cursor->tables->accesses.items[number], values));
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct sql_cursor *cursor = (struct sql_cursor *)base;

    if (!cursor->feed)
        return status_of(cursor, row_store_next(cursor->access->store, &cursor->row));
    cursor->row += cursor->access->columns.count + 1;
    return cursor->row < cursor->batch_end ? SQLITE_OK : status_of(cursor, take_batch(cursor));
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    return !((struct sql_cursor *)base)->row;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct sql_cursor *cursor = (struct sql_cursor *)base;
    const struct row_cell *cell = &cursor->row[cursor->places[column]];

    if (cell->type == CELL_INTEGER)
        sqlite3_result_int64(context, cell->integer);
    else if (cell->type == CELL_TEXT)
        sqlite3_result_text(context, cell->text, (int)cell->length, SQLITE_TRANSIENT);
    else if (cell->type == CELL_REAL)
        sqlite3_result_double(context, cell->real);
    return SQLITE_OK;
}

static int give_key(sqlite3_vtab_cursor *base, sqlite3_int64 *key)
{
    *key = ((struct sql_cursor *)base)->row->integer;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct sql_cursor *cursor = (struct sql_cursor *)base;

    error_free(end_scan(cursor));
    free(cursor->places);
    free(cursor);
    return SQLITE_OK;
}

/* With no way to create a table, each module is one, which SQLite connects when it is first named.
 */
static const sqlite3_module module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_table,
    .xBestIndex = choose_access,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = filter_rows,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_key,
};

void sql_tables_register(struct sql_tables *tables, sqlite3 *connection)
{
    VECTOR_FOR_EACH(table, &tables->catalog->tables)
        sqlite3_create_module(connection, (*table)->name, &module, tables);
}

void sql_tables_forget_statement(struct sql_tables *tables)
{
    VECTOR_FOR_EACH(access, &tables->accesses)
        sql_access_free(*access);
    VECTOR_FREE(&tables->accesses);
    string_vector_free(&tables->caveats);
    error_free(TAKE(tables->error));
}
