/* The times that --begin and --end take. */
#pragma once

#include "ctf/reader/reader.h"

/* Sets the range of `options`, for the traces at `paths`. Either time may be NULL. */
MUST_CHECK struct error *time_range_apply(const char *begin, const char *end, bool is_gmt,
                                          const string_vector *paths,
                                          struct reader_options *options);
