/*
 * Under --min-duration a program writes an entry only once its call has lasted, with the time at
 * which it began. This moves each such entry to that time, so that any reader sees ordinary calls.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Each file is replaced whole, so a kill leaves a trace that a second call completes. */
MUST_CHECK struct error *late_entries_move(const char *trace, bool is_compressed);
