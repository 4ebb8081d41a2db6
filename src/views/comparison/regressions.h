/* Which of a comparison's changes fail a build. docs/explaining.md states the rules for users. */
#pragma once

#include "views/comparison/comparison.h"

struct regression {
    const struct compared_table *table;
    const char *name; /* of the row, or NULL for all of them together */
    const struct table_column *column;
    uint64_t before, after;
};

typedef VECTOR(struct regression) regression_list;

struct verdict {
    double limit; /* in percent */
    /* In each table the greatest comes first. A doubt passes the limit, but not the noise. */
    regression_list regressions, doubts;
};

/* Fails if the traces can't show a regression, since to pass them would be a false comfort. */
MUST_CHECK struct error *find_regressions(const struct trace_comparison *comparison,
                                          struct verdict *verdict);
void verdict_free(struct verdict *verdict);
#define AUTO_VERDICT __attribute__((cleanup(verdict_free)))
