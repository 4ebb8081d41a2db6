/* The functions that SQL gains: exact percentiles, and times as people read them. */
#pragma once

#include <sqlite3.h>

void sql_functions_register(sqlite3 *connection);
