/*
 * The tables of two reports side by side. It goes by the types and keys of their columns, so a new
 * table of the report is compared with no work here.
 */
#pragma once

#include "analysis/compare/noise.h"
#include "analysis/compare/paired_tree.h"
#include "views/tables.h"

enum {
    FEW_CALLS = 5 /* with fewer, stalls may move even a median */
};

/* One number of a row, in both runs. */
struct compared_figure {
    const struct table_column *column;
    uint64_t values[RUN_COUNT]; /* either may be NO_NUMBER */
    bool has_changed;           /* by more than noise */
};

/* The rows of one name in one run. */
struct merged_rows {
    size_t count; /* 0 if the run has none */
    uint64_t numbers[MOST_COLUMNS];
    struct histogram durations;
    uint64_t sample_period; /* for which each of its samples stands, or 0 */
};

struct compared_row {
    char *name;
    struct merged_rows sides[RUN_COUNT];
    struct compared_figure figures[MOST_COLUMNS]; /* the first is the table's main one */
    size_t figure_count;
    bool has_changed;
};

struct compared_table {
    const struct table *model; /* of either run */
    bool is_in[RUN_COUNT];
    VECTOR(struct compared_row) rows; /* those that have changed come first, the most first */
    size_t changed_count;
    /* What its rows together show of the machine: see analysis/compare/noise.h. */
    double drift, stall, stalled_share;
};

struct trace_comparison {
    struct findings runs[RUN_COUNT];
    VECTOR(struct compared_table) tables;
};

/* Free the comparison even if it fails. */
MUST_CHECK struct error *comparison_make(const struct report_request requests[RUN_COUNT],
                                         struct trace_comparison *comparison);
void comparison_free(struct trace_comparison *comparison);
#define AUTO_COMPARISON __attribute__((cleanup(comparison_free)))

/* Its index among the columns, or -1. */
int compared_column(const struct compared_table *table, const char *key);
/* NULL if the runs have no such table. */
const struct compared_table *comparison_table(const struct trace_comparison *comparison,
                                              const char *key);
/* Widens the margins of a time that stalls may be in. */
struct estimate allow_for_machine(const struct compared_table *table, struct estimate time);
/* Of a column that has a number in those rows. */
struct estimate estimate_of_cell(const struct compared_table *table, const struct merged_rows *rows,
                                 int column);
/* The same, less what stalls may have added to a sum. */
struct estimate steady_estimate_of_cell(const struct compared_table *table,
                                        const struct merged_rows *rows, int column);
