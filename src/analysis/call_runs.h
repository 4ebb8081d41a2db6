/*
 * Function calls come in long runs from one thread and stream, in which nothing changes but the
 * time and the stack. Those are taken straight from the packet's bytes.
 */
#pragma once

#include "analysis/analysis.h"

/* Once the classes are known: finds those whose events can be taken so. */
void call_runs_prepare(struct analysis *analysis);
/*
 * Takes up to `most` entries and exits that follow the thread's event of this class, which has a
 * `run_layout` and has just been taken. Gives how many.
 */
uint64_t call_runs_take(struct analysis *analysis, struct traced_thread *thread,
                        const struct class_info *info, uint64_t most);
void call_runs_free(struct call_runs *runs);
