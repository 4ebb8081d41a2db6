/* Draws some rows of an indexed trace, over any stretch of time and at any resolution. */
#pragma once

#include "analysis/timeline/index.h"
#include "analysis/timeline/sheet.h"

struct view_request {
    int64_t begin, end;
    uint64_t resolution;
    const bool *is_wanted; /* for each row */
};

/*
 * The work is bounded, so with very many threads some blocks may be wider than was asked for. A
 * counter also gets its last point before the stretch. index_name() explains the blocks' names.
 */
MUST_CHECK struct error *index_view(struct trace_index *index, struct analysis *analysis,
                                    const struct view_request *request, struct sheet *sheet);
