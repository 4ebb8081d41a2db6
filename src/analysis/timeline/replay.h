/*
 * Reads segments of an indexed trace again, with the analysis that built the index but none of its
 * state. It finds the same slices as then, apart from those that the index stores exactly: any that
 * crosses the segment's bounds, waits for locks, whose holders it may not know, and a thread's
 * calls after it has changed stacks in the segment, since it does not know the other stack. The
 * analysis's totals mean nothing afterwards.
 */
#pragma once

#include "analysis/timeline/index.h"

/* Whether an event defines something, such as the name of a callback, for the rest of the trace. */
bool replay_needs_event(const struct class_info *info);
/* For an analysis that has read nothing yet. Teaches it the threads and those definitions. */
MUST_CHECK struct error *replay_prepare(const struct trace_index *index, struct analysis *analysis);
/* Ends what is open unobserved, and goes to the beginning of a segment. */
MUST_CHECK struct error *replay_seek(const struct trace_index *index, struct analysis *analysis,
                                     size_t segment);
/* Reads the segment that was sought. */
MUST_CHECK struct error *replay_read(const struct trace_index *index, struct analysis *analysis,
                                     size_t segment, const struct observer *observer);
/* Shows the observer the calls and spans that are still open, as unfinished. */
void replay_cut(struct analysis *analysis, const struct observer *observer);
