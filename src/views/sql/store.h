/*
 * An indexed copy, in a temporary file, of the rows and columns that a join needs of its inner
 * table. SQLite makes no index of a virtual table, and would read the trace again for each row.
 */
#pragma once

#include "views/sql/access.h"
#include "views/sql/feed.h"

struct row_store;

/* Its work fails soon after `*is_interrupted` is set. Free it even if this fails. */
MUST_CHECK struct error *row_store_open(const struct sql_access *access,
                                        const _Atomic bool *is_interrupted,
                                        struct row_store **store);
void row_store_free(struct row_store *store);

MUST_CHECK struct error *row_store_add(struct row_store *store, const struct row_batch *batch);
/* After the last row, and before the first search. */
MUST_CHECK struct error *row_store_index(struct row_store *store);

/* Starts on the rows that pass the terms that vary, given a value for each term of the access. */
MUST_CHECK struct error *row_store_search(struct row_store *store, sqlite3_value **values);
/* Gives a row as a batch has it, which lasts until the next call, or NULL after the last. */
MUST_CHECK struct error *row_store_next(struct row_store *store, const struct row_cell **row);
