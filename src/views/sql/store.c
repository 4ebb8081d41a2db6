#include "views/sql/store.h"

#include <inttypes.h>
#include <sys/param.h>

#define NO_COLUMN SIZE_MAX

struct row_store {
    const struct sql_access *access;
    sqlite3 *database;
    sqlite3_stmt *statement; /* the insertion, and then the latest search */
    struct row_cell *row;

    struct row_cell *values; /* of each term */
    bool *is_searched;       /* by that statement */

    /*
     * A search for the rows around a time, `begin <= t AND end >= t`, bounds each column at one end
     * only. But no row's `end` is more than `reach` past its `begin`, which gives the other bound.
     */
    size_t begin_column, end_column;
    int64_t reach;
};

static struct error *failure(const struct row_store *store)
{
    return error_remedy(error_new("Cannot keep a join's rows in a temporary file: %s",
                                  sqlite3_errmsg(store->database)),
                        "Set TMPDIR to a folder with more room, or join fewer rows.");
}

static struct error *execute(struct row_store *store, const char *sql)
{
    return sqlite3_exec(store->database, sql, NULL, NULL, NULL) ? failure(store) : NULL;
}

static struct error *prepare(struct row_store *store, const char *sql)
{
    sqlite3_finalize(TAKE(store->statement));
    return sqlite3_prepare_v2(store->database, sql, -1, &store->statement, NULL) ? failure(store)
                                                                                 : NULL;
}

struct error *row_store_open(const struct sql_access *access, const _Atomic bool *is_interrupted,
                             struct row_store **opened)
{
    struct row_store *store = *opened = NEW(struct row_store);
    AUTO_BUFFER struct buffer creation = {0};
    AUTO_BUFFER struct buffer insertion = {0};

    store->access = access;
    store->row = allocate(access->columns.count + 1, sizeof *store->row);
    store->values = allocate(access->terms.count + 1, sizeof *store->values);
    store->is_searched = allocate(access->terms.count + 1, sizeof *store->is_searched);
    if (sqlite3_open_v2("", &store->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        return failure(store);
    sql_watch_flag(store->database, is_interrupted);
    buffer_append_string(&creation, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;"
                                    "PRAGMA temp_store = FILE; PRAGMA threads = 1;"
                                    "BEGIN; CREATE TABLE kept(row_key");
    buffer_append_string(&insertion, "INSERT INTO kept VALUES(?");
    VECTOR_FOR_EACH(column, &access->columns) {
        buffer_printf(&creation, ", c%zu", *column);
        buffer_append_string(&insertion, ", ?");
    }
    buffer_append_string(&creation, ")");
    buffer_append_string(&insertion, ")");
    TRY(execute(store, creation.data));
    return prepare(store, insertion.data);
}

void row_store_free(struct row_store *store)
{
    if (!store)
        return;
    sqlite3_finalize(store->statement);
    sqlite3_close(store->database);
    free(store->row);
    free(store->values);
    free(store->is_searched);
    free(store);
}

static void bind_cell(sqlite3_stmt *statement, size_t nth, struct row_cell cell)
{
    const int place = (int)nth + 1;

    if (cell.type == CELL_INTEGER)
        sqlite3_bind_int64(statement, place, cell.integer);
    else if (cell.type == CELL_REAL)
        sqlite3_bind_double(statement, place, cell.real);
    else if (cell.type == CELL_TEXT)
        sqlite3_bind_text(statement, place, cell.text, (int)cell.length, SQLITE_TRANSIENT);
    else
        sqlite3_bind_null(statement, place);
}

struct error *row_store_add(struct row_store *store, const struct row_batch *batch)
{
    const size_t width = store->access->columns.count + 1;

    for (size_t first = 0; first < batch->count; first += width) {
        for (size_t i = 0; i < width; i++)
            bind_cell(store->statement, i, batch->cells[first + i]);
        sqlite3_step(store->statement);
        if (sqlite3_reset(store->statement))
            return failure(store);
    }
    return NULL;
}

static bool is_searchable(const struct sql_term *term)
{
    return term->varies && term->outcomes;
}

/* The first column other than `but` that a term bounds from one side, and that has that type. */
static size_t bounded_column(const struct sql_access *access, unsigned side, size_t but,
                             bool must_be_integer)
{
    VECTOR_FOR_EACH(term, &access->terms) {
        if (is_searchable(term) && (term->outcomes & ~IF_EQUAL) == side && term->column != but &&
            (!must_be_integer || access->table->columns.items[term->column].type == ROW_INTEGER))
            return term->column;
    }
    return NO_COLUMN;
}

static size_t column_between_bounds(const struct sql_access *access)
{
    VECTOR_FOR_EACH(lower, &access->terms) {
        VECTOR_FOR_EACH(upper, &access->terms) {
            if (is_searchable(lower) && is_searchable(upper) && lower->column == upper->column &&
                (lower->outcomes & ~IF_EQUAL) == IF_ABOVE &&
                (upper->outcomes & ~IF_EQUAL) == IF_BELOW)
                return lower->column;
        }
    }
    return NO_COLUMN;
}

static struct error *measure_reach(struct row_store *store)
{
    AUTO_FREE char *sql =
        format_string("SELECT max(c%zu - c%zu) FROM kept", store->end_column, store->begin_column);

    TRY(prepare(store, sql));
    if (sqlite3_step(store->statement) != SQLITE_ROW)
        return failure(store);
    if (sqlite3_column_type(store->statement, 0) != SQLITE_INTEGER)
        store->end_column = NO_COLUMN;
    store->reach = sqlite3_column_int64(store->statement, 0);
    return NULL;
}

struct error *row_store_index(struct row_store *store)
{
    const struct sql_access *access = store->access;
    AUTO_BUFFER struct buffer columns = {0};
    size_t range = column_between_bounds(access);

    store->begin_column = bounded_column(access, IF_BELOW, NO_COLUMN, true);
    store->end_column = range == NO_COLUMN && store->begin_column != NO_COLUMN
                            ? bounded_column(access, IF_ABOVE, store->begin_column, true)
                            : NO_COLUMN;
    if (store->end_column != NO_COLUMN) {
        range = store->begin_column;
        TRY(measure_reach(store));
    }
    if (range == NO_COLUMN)
        range = MIN(bounded_column(access, IF_BELOW, NO_COLUMN, false),
                    bounded_column(access, IF_ABOVE, NO_COLUMN, false));
    if (range == NO_COLUMN && access->is_in_order)
        range = 0;
    sqlite3_finalize(TAKE(store->statement));
    VECTOR_FOR_EACH(term, &access->terms) {
        if (is_searchable(term) && term->outcomes == IF_EQUAL)
            buffer_printf(&columns, ", c%zu", term->column);
    }
    if (range != NO_COLUMN)
        buffer_printf(&columns, ", c%zu", range);
    if (!columns.size)
        return NULL;

    AUTO_FREE char *sql = format_string("CREATE INDEX lookup ON kept(%s)", columns.data + 1);
    return execute(store, sql);
}

static struct error *prepare_search(struct row_store *store)
{
    static const char *const operators[] = {
        [IF_BELOW] = "<", [IF_BELOW | IF_EQUAL] = "<=", [IF_EQUAL] = "=",
        [IF_ABOVE] = ">", [IF_ABOVE | IF_EQUAL] = ">=", [IF_BELOW | IF_ABOVE] = "!=",
    };
    const struct sql_access *access = store->access;
    AUTO_BUFFER struct buffer sql = {0};

    buffer_append_string(&sql, "SELECT * FROM kept WHERE true");
    for (size_t i = 0; i < access->terms.count; i++) {
        const struct sql_term *term = &access->terms.items[i];

        if (!store->is_searched[i])
            continue;
        buffer_printf(&sql, " AND c%zu %s ?%zu", term->column, operators[term->outcomes], i + 1);
        /* A bound that is not an integer would be rounded in the subtraction. */
        if (term->column == store->end_column && !(term->outcomes & IF_BELOW))
            buffer_printf(&sql, " AND c%zu >= CAST(?%zu AS INTEGER) - 1 - (%" PRId64 ")",
                          store->begin_column, i + 1, store->reach);
    }
    if (access->is_in_order)
        buffer_append_string(&sql, " ORDER BY c0");
    VECTOR_FOR_EACH(key, &access->keys)
        buffer_printf(&sql, "%s c%zu %s", key == access->keys.items ? " ORDER BY" : ",",
                      access->columns.items[key->place], key->descends ? "DESC" : "");
    return prepare(store, sql.data);
}

struct error *row_store_search(struct row_store *store, sqlite3_value **values)
{
    const struct sql_access *access = store->access;
    bool is_prepared = store->statement;

    for (size_t i = 0; i < access->terms.count; i++) {
        const struct sql_term *term = &access->terms.items[i];
        const bool is_searched =
            is_searchable(term) && sql_term_value(access, term, values[i], &store->values[i]);

        is_prepared &= is_searched == store->is_searched[i];
        store->is_searched[i] = is_searched;
    }
    if (!is_prepared)
        TRY(prepare_search(store));
    sqlite3_reset(store->statement);
    for (size_t i = 0; i < access->terms.count; i++) {
        if (store->is_searched[i])
            bind_cell(store->statement, i, store->values[i]);
    }
    return NULL;
}

struct error *row_store_next(struct row_store *store, const struct row_cell **row)
{
    const int status = sqlite3_step(store->statement);

    *row = status == SQLITE_ROW ? store->row : NULL;
    for (size_t i = 0; *row && i <= store->access->columns.count; i++)
        store->row[i] = sql_value_cell(sqlite3_column_value(store->statement, (int)i));
    return *row || status == SQLITE_DONE ? NULL : failure(store);
}
