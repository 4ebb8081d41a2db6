/* The times that --begin and --end take. */
#pragma once

#include "ctf/reader/reader.h"

/* Sets the range of `options`, for the traces at `paths`. Either time may be NULL. */
MUST_CHECK struct error *time_range_apply(const char *begin, const char *end, bool is_gmt,
                                          const string_vector *paths,
                                          struct reader_options *options);
/* One such time by itself. */
MUST_CHECK struct error *time_in_trace(const char *text, const string_vector *paths, int64_t *time);
