/*
 * Adds up the spans that analysis/spans/pairing.h finds. A thread's time is charged to the span
 * that began last on it, of those that are open, and to the namesakes beside that one. An
 * asynchronous span belongs to no thread.
 */
#pragma once

#include "analysis/analysis.h"

event_handler on_span_begin, on_span_end;
/* on_span_begin() for a span whose name depends on the event. */
void spans_begin_as(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event,
                    struct activity *activity);

/* Notes the spans whose halves have fields in common, which lets them overlap. */
void spans_prepare(struct class_info *infos, size_t count);
/* The latest that began on the thread, or NULL. */
struct activity *spans_innermost(const struct traced_thread *thread);
/* Its id, or 0. */
uint64_t spans_innermost_id(const struct traced_thread *thread);
/* Ends the spans that a thread began, which are known to have lasted until then. */
void spans_end_unfinished(struct analysis *analysis, struct traced_thread *thread, int64_t until);
/* The same for spans that belong to no thread, of one process or, with NULL, of all. */
void spans_end_loose(struct analysis *analysis, const struct traced_thread *process);
/* Adds to `analysis->open`, and makes up for what the buffers had lost of a save's cause. */
void spans_list_open(struct analysis *analysis);
void spans_free(struct analysis *analysis);
