/* Calls and spans of which the trace shows only a part. */
#pragma once

#include "analysis/known_events.h"

/*
 * For a call or a span that is not whole or not selected: notes why, and gives whether its known
 * part counts.
 */
bool count_partial(struct analysis *analysis, enum beginning beginning, bool is_selected,
                   bool has_end, uint64_t duration);
/* Ends what a thread has open at its latest event, because what came after that is not known. */
void thread_cut(struct analysis *analysis, struct traced_thread *thread);
/* The same for a thread's whole process or, with NULL, for all. */
void process_cut(struct analysis *analysis, const struct traced_thread *process);
/* Lists what is open at the end of the trace, and then ends it. */
void unfinished_close(struct analysis *analysis);
void list_open(struct analysis *analysis, struct still_open open, int64_t since);
/* The innermost open span, or else function, or NULL. */
struct activity *innermost_activity(const struct traced_thread *thread);
/* Of whichever span or function began last, of those that are open; or 0. */
uint64_t innermost_id(const struct traced_thread *thread);
