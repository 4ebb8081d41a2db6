/* The totals of an analysis as tables, which the terminal, JSON and the page all show. */
#pragma once

#include "analysis/analysis.h"
#include "views/report.h"
#include "views/splits.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_COUNT,
    COLUMN_DURATION,
    COLUMN_SIZE,
    COLUMN_TIME, /* nanoseconds since 1970 */
};

struct table_column {
    const char *key; /* for --sort and --json, so it is kept for good; NULL ends a list */
    const char *title;
    enum column_type type;
};

enum {
    MOST_COLUMNS = 11
};

/* Its texts are as stack_text() gives them. */
static inline bool column_has_stacks(const struct table_column *column)
{
    return strstr(column->key, "stack");
}

#define NO_NUMBER UINT64_MAX

union table_cell {
    uint64_t number;  /* or NO_NUMBER */
    const char *text; /* or NULL */
};

struct table_row {
    union table_cell cells[MOST_COLUMNS];
    /* What the row leads to. Each is NULL, or has a NULL thread, if there is no such thing. */
    const struct activity *activity;
    const struct histogram *durations;
    struct instance instance; /* the longest, or the one that it lists */
};

struct table {
    const char *key, *title;
    const struct table_column *columns;
    bool is_listing;  /* a row is one occurrence, which another run would not have */
    size_t most_rows; /* that will be shown; 0 for all */
    struct table_column *own_columns; /* if --by has added one */
    VECTOR(struct table_row) rows;    /* sorted */
    string_vector texts;              /* that cells point at and the analysis does not own */
};

#define NUMBER(value)     \
    {                     \
        .number = (value) \
    }
#define TEXT(value)     \
    {                   \
        .text = (value) \
    }
/* Gives the row. */
#define ADD_ROW(table, ...) table_add_row(table, (struct table_row){.cells = {__VA_ARGS__}})

static inline struct table_row *table_add_row(struct table *table, struct table_row row)
{
    return memcpy(VECTOR_ADD(&table->rows), &row, sizeof row);
}

/* Gives the table a text to free. */
static inline const char *table_keep(struct table *table, char *text)
{
    return *VECTOR_ADD(&table->texts) = text;
}

typedef void table_filler(struct analysis *analysis, struct table *table);
table_filler add_locks, add_conditions, add_stuck; /* in lock_tables.c */
table_filler add_samples, add_blocked;             /* in sample_tables.c */
/* In heap_tables.c. */
table_filler add_allocation_paths, add_heaps, add_heap_steps, add_peak, add_leaks;
table_filler add_slowest, add_processes; /* in instance_tables.c */

struct findings {
    struct analysis *analysis;
    VECTOR(struct table) tables; /* none is empty */
    string_vector caveats;
    struct splits splits;
};

/* Free the findings even if it fails. A request with `by` takes no observer. */
MUST_CHECK struct error *findings_gather(const struct report_request *request,
                                         const struct observer *observer,
                                         struct findings *findings);
/* The second half of that, for `findings->analysis` that the caller has finished. */
void findings_from(const struct report_request *request, struct findings *findings);
/* Prints the caveats as warnings. */
void findings_warn(const struct findings *findings);
void findings_free(struct findings *findings);
#define AUTO_FINDINGS __attribute__((cleanup(findings_free)))
