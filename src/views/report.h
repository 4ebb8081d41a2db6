/* What `sillage report` and two of the formats of `sillage export` make of a trace. */
#pragma once

#include "analysis/analysis.h"

#include <stdio.h>

struct report_request {
    struct analysis_request analysis;
    const char *sort;   /* a column's key, or NULL */
    const char *by;     /* the field whose values split the tables, or NULL */
    size_t most_rows;   /* of each table */
    bool is_brief;      /* the user has not said how many */
    const void *detail; /* for the writer, if its header says so */
    bool with_tree;
    bool names_trace; /* the user did not, so the only path is the latest recording's */
};

/* Refuses a key that no table has a column for. */
MUST_CHECK struct error *report_check_sort(const char *key);

/* Errors of writing are left in `out`, for whoever closes it. */
typedef struct error *report_writer(const struct report_request *request, FILE *out);

/* These state loss and other caveats at their top. */
MUST_CHECK report_writer report_as_text, report_as_json, report_as_page;
/* These have no place for caveats, and print them as warnings. */
MUST_CHECK report_writer report_as_perfetto, report_as_folded, report_as_folded_cpu,
    report_as_folded_blocked;
