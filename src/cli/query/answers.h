/* Runs SQL and prints what comes of it. */
#pragma once

#include "cli/output.h"
#include "views/rows/result.h"
#include "views/sql/database.h"

struct answers {
    struct sql_database *database;
    /* It is opened for the first result, so that a mistake does not empty a file. */
    const char *path;
    struct command_output output;
    struct error *failure; /* to open it */
    struct row_printer printer;
    bool follows_table; /* so a blank line must come before the next */
};

MUST_CHECK struct error *answers_print(struct answers *answers, const char *sql);
/* The tables whose names match a pattern, as `--event` takes one, and their columns. */
MUST_CHECK struct error *answers_list_tables(struct answers *answers, const char *pattern);
