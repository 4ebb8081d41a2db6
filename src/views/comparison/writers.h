/* What `sillage diff` prints and draws. Errors of writing are left in `out`. */
#pragma once

#include "base/units.h"
#include "views/comparison/regressions.h"

struct comparison_style {
    size_t most_rows; /* of each table */
    bool with_noise;  /* also the figures that have not changed */
};

/* The verdict is NULL if none was asked for. */
void comparison_as_text(const struct trace_comparison *comparison, const struct verdict *verdict,
                        const struct comparison_style *style, FILE *out);
void comparison_as_json(const struct trace_comparison *comparison, const struct verdict *verdict,
                        const struct comparison_style *style, FILE *out);
/* An SVG picture, to be freed. Fails if neither trace has calls. */
MUST_CHECK struct error *comparison_as_flame_graph(const struct trace_comparison *comparison,
                                                   char **svg);

/* +31%, -2.5%, 12x, or a word if either is zero. */
struct shown show_change(uint64_t before, uint64_t after);
