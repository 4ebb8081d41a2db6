#include "views/sql/database.h"

#include "views/sql/functions.h"
#include "views/sql/mistake.h"
#include "views/sql/module.h"

enum {
    /* Of one value or row. An event is at most as large. */
    MOST_VALUE_BYTES = 64 << 20
};

struct sql_database {
    struct row_catalog *catalog;
    struct sql_tables tables;
    sqlite3 *connection;
};

/* What else writes is refused once it is prepared, but these act before that, or pass for reading.
 */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *view)
{
    (void)context, (void)first, (void)second, (void)schema, (void)view;
    return action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_PRAGMA ||
                   action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT
               ? SQLITE_DENY
               : SQLITE_OK;
}

static void restrict_connection(sqlite3 *connection)
{
    /* The first would take a mistyped "column" for text. */
    static const int features[] = {SQLITE_DBCONFIG_DQS_DML, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION,
                                   SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER};

    for (size_t i = 0; i < COUNT_OF(features); i++)
        sqlite3_db_config(connection, features[i], false, NULL);
    sqlite3_drop_modules(connection, (const char *[]){"json_each", "json_tree", NULL});
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, MOST_VALUE_BYTES);
    sqlite3_set_authorizer(connection, authorize, NULL);
}

struct error *sql_open(const struct analysis_request *request, struct sql_database **opened)
{
    AUTO(sql_close) struct sql_database *database = NEW(struct sql_database);

    TRY(row_catalog_open(request, &database->catalog));
    /* Counting its memory takes a lock for each allocation. This has an effect only at first. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
    if (sqlite3_open_v2(":memory:", &database->connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) ||
        sqlite3_exec(database->connection,
                     "PRAGMA temp_store = FILE; PRAGMA cache_size = -16000; PRAGMA threads = 1",
                     NULL, NULL, NULL))
        return error_new("Cannot start SQLite: %s", sqlite3_errmsg(database->connection));
    restrict_connection(database->connection);
    sql_watch_flag(database->connection, &database->tables.is_interrupted);
    database->tables.catalog = database->catalog;
    sql_tables_register(&database->tables, database->connection);
    sql_functions_register(database->connection);
    *opened = TAKE(database);
    return NULL;
}

void sql_close(struct sql_database *database)
{
    if (!database)
        return;
    sqlite3_close(database->connection);
    row_catalog_close(database->catalog);
    free(database);
}

void sql_interrupt(struct sql_database *database)
{
    database->tables.is_interrupted = true;
}

static struct error *refusal(void)
{
    return error_remedy(error_new("A query only reads"),
                        "Start it with SELECT, or with WITH to give a result a name.");
}

static struct error *explain_failure(struct sql_database *database)
{
    const int code = sqlite3_errcode(database->connection);

    if (database->tables.is_interrupted)
        return error_new("The query was interrupted");
    if (database->tables.error)
        return TAKE(database->tables.error);
    if (code == SQLITE_AUTH)
        return refusal();

    struct error *error = error_new("The query failed: %s", sqlite3_errmsg(database->connection));
    return code == SQLITE_FULL || code == SQLITE_CANTOPEN || code == SQLITE_IOERR
               ? error_remedy(error, "Sorting takes a temporary file. Set TMPDIR to a folder that "
                                     "has room.")
               : error;
}

/* A compound SELECT has the type of its first part, which says nothing of the others' values. */
static enum row_type type_of(sqlite3_stmt *statement, int column)
{
    const enum row_type type = sql_declared_type(sqlite3_column_decltype(statement, column));

    return strcasestr(sqlite3_sql(statement), "UNION") ? ROW_ANY : type;
}

static struct error *give_rows(struct sql_database *database, sqlite3_stmt *statement,
                               const struct sql_receiver *receiver, bool *wants_more)
{
    const int count = sqlite3_column_count(statement);
    __attribute__((cleanup(row_table_free))) struct row_table result = {0};
    AUTO_FREE struct row_cell *cells = allocate(count + 1, sizeof *cells);

    if (!sqlite3_stmt_readonly(statement) || !count)
        return refusal();

    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        return explain_failure(database);
    for (int i = 0; i < count; i++)
        row_table_add(&result,
                      (struct row_column){sqlite3_column_name(statement, i) ?: "",
                                          .type = type_of(statement, i)},
                      (struct row_origin){0}, NULL);
    receiver->on_columns(receiver->context, result.columns.items, count);
    while (status == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            cells[i] = sql_value_cell(sqlite3_column_value(statement, i));
        *wants_more = receiver->on_row(receiver->context, cells);
        status = *wants_more ? sqlite3_step(statement) : SQLITE_DONE;
    }
    if (receiver->on_end)
        receiver->on_end(receiver->context);
    return status == SQLITE_DONE ? NULL : explain_failure(database);
}

static struct error *explain_unprepared(struct sql_database *database, const char *text,
                                        const char *statement)
{
    if (database->tables.is_interrupted || sqlite3_errcode(database->connection) == SQLITE_AUTH)
        return explain_failure(database);
    return strstr(sqlite3_errmsg(database->connection), " may not be ")
               ? refusal()
               : sql_explain_mistake(database->connection, database->catalog, text, statement);
}

struct error *sql_run(struct sql_database *database, const char *text,
                      const struct sql_receiver *receiver)
{
    struct error *error = NULL;
    bool wants_more = true;

    database->tables.is_interrupted = false;
    for (const char *rest = text; *rest && wants_more && !error;) {
        const char *start = rest;
        sqlite3_stmt *statement = NULL;

        if (sqlite3_prepare_v2(database->connection, start, -1, &statement, &rest))
            error = explain_unprepared(database, text, start);
        else if (statement && sqlite3_bind_parameter_count(statement))
            error = error_remedy(error_new("Nothing gives %s a value",
                                           sqlite3_bind_parameter_name(statement, 1) ?: "?"),
                                 "Text goes in single quotes, and a name in double quotes.");
        else if (statement)
            error = give_rows(database, statement, receiver, &wants_more);
        sqlite3_finalize(statement);
        VECTOR_FOR_EACH(caveat, &database->tables.caveats)
            receiver->on_caveat(receiver->context, *caveat);
        sql_tables_forget_statement(&database->tables);
    }
    return error;
}
