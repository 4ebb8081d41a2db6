/* Gives SQLite the tables of a catalog, as virtual tables. */
#pragma once

#include "views/sql/access.h"

/* What the tables share. Set the catalog, and leave the rest zero. */
struct sql_tables {
    const struct row_catalog *catalog;
    _Atomic bool is_interrupted;

    /* Of the statement at hand. */
    VECTOR(struct sql_access *) accesses;
    string_vector caveats; /* each once */
    struct error *error;   /* the first of a table's, which says more than SQLite's message */
};

/* They must outlast the connection. */
void sql_tables_register(struct sql_tables *tables, sqlite3 *connection);
/* Call it after a statement is finalized. */
void sql_tables_forget_statement(struct sql_tables *tables);

/* The type of a result's column, from what SQLite says that it was declared as, which may be NULL.
 */
enum row_type sql_declared_type(const char *declaration);
