/*
 * Makes the end of a span in two halves share the fate of its beginning, whose fields a filter has
 * judged. Nothing ties the halves together in the program, so the probe remembers the beginnings
 * that each channel took, and pairs them as analysis/spans/pairing.h will.
 */
#pragma once

#include "probe/emitted_event.h"

enum span_fate {
    SPAN_KEPT,
    SPAN_DROPPED,
    SPAN_UNKNOWN, /* the filter did not judge its beginning, or that was on another thread */
};

/* `key` stands for the span's name and the channel. Both are safe in signal handlers. */
void span_filter_begin(uint32_t key, const struct emitted_event *event, bool is_kept);
enum span_fate span_filter_end(uint32_t key, const struct emitted_event *event);
/* Of the fields that are ids, or 0 if it has none. */
uint64_t span_ids_hash(const struct emitted_event *event);
