/* One reading of a table, which makes only the rows and the columns that are wanted. */
#pragma once

#include "views/rows/table.h"

/* The outcomes of a comparison with which a row passes. */
enum {
    IF_BELOW = 1,
    IF_EQUAL = 2,
    IF_ABOVE = 4,
};

/* Rows that fail one are left out. Where types differ a row passes, so the taker must test again.
 */
struct row_condition {
    size_t column;
    unsigned outcomes;
    struct row_cell value;
};

struct row_scan {
    const struct row_catalog *catalog;
    const struct row_table *table;
    VECTOR(size_t) columns; /* that `take` is given, in this order */
    VECTOR(struct row_condition) conditions;
    bool must_be_in_order; /* it fails if a trace's time goes back */

    void *names_context, *take_context;
    /* May be NULL. It is asked once for each name of an event or a call. */
    bool (*wants_name)(void *context, const char *name);
    /* The key is the row's in every scan, and no other's. False stops the scan. */
    bool (*take)(void *context, int64_t key, const struct row_cell *cells);
    _Atomic bool is_stopped; /* any thread may set it */

    string_vector caveats;
    const char *wrapped_column; /* which had a number too large for a cell, or NULL */
    uint64_t events_read;       /* counted only in a table that follows time */

    int64_t latest_key;
    struct row_cell *cells;
    struct buffer *scratch; /* for each cell, and one more for tests */
};

MUST_CHECK struct error *row_scan_run(struct row_scan *scan);
/* Frees what the scan holds. */
void row_scan_free(struct row_scan *scan);

/* The rest is for the tables' own code. */

/* Gives a column's value in a record. It may make text in `scratch`, which is empty. */
typedef struct row_cell cell_maker(struct row_scan *scan, const void *record, size_t column,
                                   struct buffer *scratch);

static inline struct row_cell buffer_cell(const struct buffer *buffer)
{
    return buffer->size ? text_cell(buffer->data, buffer->size) : (struct row_cell){0};
}

bool row_condition_admits_other(const struct row_condition *condition, struct row_cell cell);

static inline bool row_condition_admits(const struct row_condition *condition, struct row_cell cell)
{
    const int64_t value = condition->value.integer;

    if (cell.type != CELL_INTEGER || condition->value.type != CELL_INTEGER)
        return row_condition_admits_other(condition, cell);
    return condition->outcomes >> ((cell.integer >= value) + (cell.integer > value)) & 1;
}

static inline __attribute__((always_inline)) bool
row_scan_admits(struct row_scan *scan, cell_maker *make, const void *record)
{
    struct buffer *scratch = &scan->scratch[scan->columns.count];

    VECTOR_FOR_EACH(condition, &scan->conditions) {
        scratch->size = 0;
        if (!row_condition_admits(condition, make(scan, record, condition->column, scratch)))
            return false;
    }
    return true;
}

static inline __attribute__((always_inline)) void
row_scan_give(struct row_scan *scan, int64_t key, cell_maker *make, const void *record)
{
    for (size_t i = 0; i < scan->columns.count; i++) {
        scan->scratch[i].size = 0;
        scan->cells[i] = make(scan, record, scan->columns.items[i], &scan->scratch[i]);
    }
    if (!scan->is_stopped && !scan->take(scan->take_context, key, scan->cells))
        scan->is_stopped = true;
}

/* For a table that comes to the same records in the same order in every scan. */
static inline void row_scan_offer_next(struct row_scan *scan, cell_maker *make, const void *record)
{
    scan->latest_key++;
    if (row_scan_admits(scan, make, record))
        row_scan_give(scan, scan->latest_key, make, record);
}

/* The names of the stack's functions, from the innermost on. NULL if there is no such stack. */
struct row_cell numbered_stack_cell(struct modules *modules, uint64_t number,
                                    struct buffer *scratch);

bool row_scan_wants_name(const struct row_scan *scan, const char *name);
/* Whether the scan gives or tests the column. */
bool row_scan_uses(const struct row_scan *scan, size_t column);
/* Adds a caveat, if `count` losses took so many events and packets. */
void row_scan_tell_of_loss(struct row_scan *scan, uint64_t events, uint64_t packets,
                           uint64_t count);
/* Runs the analysis for a table that is made of what it observes, and keeps its caveats. */
MUST_CHECK struct error *row_scan_observe(struct row_scan *scan, const struct observer *observer,
                                          struct analysis **analysis);
