/* Where a chunk has been archived. */
#pragma once

#include "config/destination.h"
#include "ctl/library.h"

struct lttng_trace_archive_location {
    char *path; /* or a relay's URL; NULL if nothing was archived */
    struct relay_address relay;
};

void archive_location_set(struct lttng_trace_archive_location *location, const char *path);
void archive_location_clear(struct lttng_trace_archive_location *location);
