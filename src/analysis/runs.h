/* How long the traces were recorded for, without the gaps between one run and the next. */
#pragma once

#include "ctf/reader/reader.h"

/* The times of a trace's first and last event. */
struct trace_extent {
    int64_t first, last;
    bool has_events;
};

/* `extents` has one for each of the reader's traces. Gives the time that no run covers. */
uint64_t runs_idle_time(const struct reader *reader, const struct trace_extent *extents);
