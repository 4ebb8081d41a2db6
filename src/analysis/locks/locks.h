/* How long threads waited for each lock and condition, and which waits never ended. */
#pragma once

#include "analysis/known_events.h"

extern const struct known_event lock_events[];

void lock_usage_free(struct lock_usage *locks);
/* What the thread waits for and holds is no longer known: events were lost, or it is gone. */
void locks_forget_thread(struct analysis *analysis, const struct traced_thread *thread);
/* Call at the end of the trace, before the threads are forgotten. */
void locks_finish(struct analysis *analysis, int64_t packets_end);
