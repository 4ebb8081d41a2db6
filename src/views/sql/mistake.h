/* Says where SQL is wrong, and what may have been meant. */
#pragma once

#include "views/rows/table.h"

#include <sqlite3.h>

/* Of the statement within `text` that the connection has just failed to prepare. */
MUST_CHECK struct error *sql_explain_mistake(sqlite3 *connection, const struct row_catalog *catalog,
                                             const char *text, const char *statement);
