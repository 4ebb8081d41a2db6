/*
 * Adds up the spans that analysis/spans/pairing.h finds. A thread's time is charged to the span
 * that began last on it, of those that are open, and to the namesakes beside that one. An
 * asynchronous span belongs to no thread.
 */
#pragma once

#include "analysis/analysis.h"

event_handler on_span_begin, on_span_end;

/* Notes the spans whose halves have fields in common, which lets them overlap. */
void spans_prepare(struct class_info *infos, size_t count);
/* The latest that began on the thread, or NULL. */
struct activity *spans_innermost(const struct traced_thread *thread);
/* Ends the spans that a thread began, which are known to have lasted until then. */
void spans_end_unfinished(struct analysis *analysis, struct traced_thread *thread, int64_t until);
/* The same for spans that belong to no thread, of one process or, with NULL, of all. */
void spans_end_loose(struct analysis *analysis, const struct traced_thread *process);
/* Adds to `analysis->open`, and makes up for what the buffers had lost of a save's cause. */
void spans_list_open(struct analysis *analysis);
