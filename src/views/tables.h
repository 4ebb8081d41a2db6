/* The totals of an analysis as tables, which the terminal, JSON and the page all show. */
#pragma once

#include "analysis/analysis.h"
#include "views/report.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_COUNT,
    COLUMN_DURATION,
    COLUMN_SIZE,
};

struct table_column {
    const char *key; /* for --sort and --json, so it is kept for good; NULL ends a list */
    const char *title;
    enum column_type type;
};

enum {
    MOST_COLUMNS = 9
};

#define NO_NUMBER UINT64_MAX

union table_cell {
    uint64_t number;  /* or NO_NUMBER */
    const char *text; /* or NULL */
};

struct table_row {
    union table_cell cells[MOST_COLUMNS];
};

struct table {
    const char *key, *title;
    const struct table_column *columns;
    VECTOR(struct table_row) rows; /* sorted */
    string_vector texts;           /* that cells point at and the analysis does not own */
};

#define NUMBER(value)     \
    {                     \
        .number = (value) \
    }
#define TEXT(value)     \
    {                   \
        .text = (value) \
    }
#define ADD_ROW(table, ...) (*VECTOR_ADD(&(table)->rows) = (struct table_row){{__VA_ARGS__}})

/* Gives the table a text to free. */
static inline const char *table_keep(struct table *table, char *text)
{
    return *VECTOR_ADD(&table->texts) = text;
}

typedef void table_filler(struct analysis *analysis, struct table *table);
table_filler add_locks, add_conditions, add_stuck; /* in lock_tables.c */

struct findings {
    struct analysis *analysis;
    VECTOR(struct table) tables; /* none is empty */
    string_vector caveats;
};

/* Free the findings even if it fails. */
MUST_CHECK struct error *findings_gather(const struct report_request *request,
                                         const struct observer *observer,
                                         struct findings *findings);
/* Prints the caveats as warnings. */
void findings_warn(const struct findings *findings);
void findings_free(struct findings *findings);
#define AUTO_FINDINGS __attribute__((cleanup(findings_free)))
