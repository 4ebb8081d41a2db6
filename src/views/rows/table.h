/* A trace seen as tables, whose rows are made as it is read. `query` and `export` show them. */
#pragma once

#include "analysis/analysis.h"
#include "ctf/pool.h"
#include "views/rows/cell.h"

/* Where a column's values come from. */
enum row_part {
    PART_OWN, /* the table's code makes them */
    PART_PAYLOAD,
    PART_CONTEXT,
    PART_END_PAYLOAD, /* of the event that ends a span, whatever its beginning has */
};

struct row_origin {
    enum row_part part;
    int own;           /* which of the table's own values */
    const char *field; /* for the other parts */
    bool is_label;     /* of an enumeration, in place of its number */
};

/* A column that a kind of table has in every trace. A list ends with one that has no name. */
struct own_column {
    int own;
    struct row_column column;
};

struct row_scan;

struct row_table {
    const char *name, *summary;
    const char *subject; /* the name of its only event or span, or NULL */
    MUST_CHECK struct error *(*read)(struct row_scan *scan);
    VECTOR(struct row_column) columns;
    VECTOR(struct row_origin) origins; /* of each column */
    /* Its first column is the time, by which rows are in order, and unwanted ones go unread. */
    bool follows_time;
    /* The own value that is the name of an event or a call. See row_scan_wants_name(). */
    int name_value;
    struct pool memory;
};

/* A name that is taken, in any case, gets any `prefix` and a dot before it, or else a number. */
void row_table_add(struct row_table *table, struct row_column column, struct row_origin origin,
                   const char *prefix);
void row_table_add_own(struct row_table *table, const struct own_column *columns,
                       const char *prefix);
/* Frees what the table holds. */
void row_table_free(struct row_table *table);

/* The tables of a set of traces. */
struct row_catalog {
    const struct analysis_request *request;
    struct reader *reader; /* for its classes; it reads no event */
    VECTOR(struct row_table *) tables;
    void *tables_by_name;
};

/* The request must outlast the catalog. */
MUST_CHECK struct error *row_catalog_open(const struct analysis_request *request,
                                          struct row_catalog **catalog);
void row_catalog_close(struct row_catalog *catalog);
DEFINE_CLEANUP(struct row_catalog *, row_catalog_close)

/* Adds a table with no columns yet. A name that is taken, in any case, gets a number after it. */
struct row_table *row_catalog_add(struct row_catalog *catalog, struct row_table table);
/* NULL if there is none of that name, in any case. */
const struct row_table *row_catalog_find(const struct row_catalog *catalog, const char *name);
/* The name that was most likely meant, or NULL. */
const char *row_catalog_nearest(const struct row_catalog *catalog, const char *name);

/* Each of these files adds its tables: those of every trace, and then those of this one's names. */
void event_rows_add(struct row_catalog *catalog), event_rows_add_named(struct row_catalog *catalog);
void call_rows_add(struct row_catalog *catalog), call_rows_add_named(struct row_catalog *catalog);
void observed_rows_add(struct row_catalog *catalog);
