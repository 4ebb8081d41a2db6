/* How a statement reads one of its tables: which of its conditions go down to the trace's reader.
 */
#pragma once

#include "views/sql/grouping.h"

#include <sqlite3.h>

/* A condition on a column. Its value comes each time that SQLite starts over on the table. */
struct sql_term {
    size_t column;
    int operator;      /* SQLITE_INDEX_CONSTRAINT_... */
    unsigned outcomes; /* as in struct row_condition; 0 for a pattern or a list */
    bool is_list;
    bool varies; /* its value is no literal, so it may be another table's */
};

struct sql_access {
    const struct row_table *table;
    VECTOR(size_t) columns; /* that the statement uses */
    VECTOR(struct sql_term) terms;
    bool is_in_order; /* of time */
    group_keys keys;  /* by which it is in order instead, if there are any */

    /* How often it has read the trace, and how many events in all. */
    uint64_t scan_count, events_read;
    struct row_store *store; /* or NULL */
};

/* Answers SQLite's question of how it might read the table. SQLite tests each row again. */
struct sql_access *sql_access_choose(const struct row_table *table, sqlite3_index_info *index);
void sql_access_free(struct sql_access *access);

/* Whether its terms put both ends to the time, in a table that can skip to it. */
bool sql_access_seeks(const struct sql_access *access);

/* A cell whose text lasts as long as the value. A blob is taken for text. */
struct row_cell sql_value_cell(sqlite3_value *value);
/*
 * The value as SQLite will compare it with the term's column, which may change it. False if only
 * SQLite can tell how they compare.
 */
bool sql_term_value(const struct sql_access *access, const struct sql_term *term,
                    sqlite3_value *value, struct row_cell *cell);

/* Makes the connection's statements fail soon after the flag is set. */
void sql_watch_flag(sqlite3 *connection, const _Atomic bool *is_interrupted);
