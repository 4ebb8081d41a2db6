/* One of a trace's tables, whole, for `sillage export --table`. */
#pragma once

#include "views/report.h"
#include "views/rows/result.h"

/* The `detail` of the request. */
struct table_choice {
    const char *name;
    enum row_format format;
};

MUST_CHECK report_writer report_as_rows;
