/* The times that --begin and --end take. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A time of day or a +DURATION is placed by `first`, the time of the trace's first event. */
MUST_CHECK struct error *parse_moment(const char *text, int64_t first, bool is_gmt, int64_t *time);
