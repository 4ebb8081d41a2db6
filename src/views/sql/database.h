/*
 * SQL over traces, which it only reads, and loads nowhere.
 *
 *     AUTO(sql_close) struct sql_database *database = NULL;
 *     TRY(sql_open(&(struct analysis_request){.paths = &paths}, &database));
 *     TRY(sql_run(database, "SELECT name, count(*) FROM events GROUP BY name", &receiver));
 *
 * One thread at a time may use a database. The tables `tables` and `columns` list what it has.
 */
#pragma once

#include "analysis/analysis.h"
#include "views/rows/cell.h"

/* What it is given lasts until it returns, but the columns last until the statement's end. */
struct sql_receiver {
    void *context;
    /* Once for each statement, before its rows. */
    void (*on_columns)(void *context, const struct row_column *columns, size_t count);
    /* False ends the run, and is no error. */
    bool (*on_row)(void *context, const struct row_cell *cells);
    /* After each statement's rows, also if it failed among them. May be NULL. */
    void (*on_end)(void *context);
    /* After that: what a reader of those rows must know, such as that events were lost. */
    void (*on_caveat)(void *context, const char *caveat);
};

struct sql_database;

/* It reads only metadata. What the request points at must outlast it, and it must choose no events.
 */
MUST_CHECK struct error *sql_open(const struct analysis_request *request,
                                  struct sql_database **database);
void sql_close(struct sql_database *database);
DEFINE_CLEANUP(struct sql_database *, sql_close)

/*
 * Runs each statement of the text. The error of bad SQL gives its line and column, and has the
 * offset in the text, plus one, for its code. Its remedy shows the place, and the nearest name.
 */
MUST_CHECK struct error *sql_run(struct sql_database *database, const char *text,
                                 const struct sql_receiver *receiver);
/* Makes a run that is under way fail soon. It may be called from any thread, or a signal handler.
 */
void sql_interrupt(struct sql_database *database);
