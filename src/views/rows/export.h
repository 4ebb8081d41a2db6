/* One of a trace's tables, whole, for `sillage export --table`. */
#pragma once

#include "views/report.h"
#include "views/rows/result.h"

/* The `detail` of the request. */
struct table_choice {
    const char *name;
    enum row_format format;
};

/* An error if the traces have no table of that name. */
MUST_CHECK struct error *table_choice_check(const struct table_choice *choice,
                                            const struct analysis_request *request);
MUST_CHECK report_writer report_as_rows;
