/*
 * Reads an instance's pages and hands their records to a transcoder. Reading takes a page out of
 * the kernel, so the page in hand and the place in it are kept in a file, from which the pump of a
 * later process goes on.
 */
#pragma once

#include "sources/kernel/transcoder.h"

struct pump;

/* `state` is that file, or -1. Its content counts only if `resume` is set. */
MUST_CHECK struct error *pump_open(int instance, int state, bool resume, unsigned cpu_count,
                                   struct transcoder *transcoder, struct pump **pump);
/* In a forked copy of the process: goes on from where the original has got to. */
void pump_resume(struct pump *pump);
void pump_close(struct pump *pump);

/* Becomes readable when the kernel's buffer for that CPU fills up. -1 if it has none. */
int pump_descriptor(const struct pump *pump, unsigned cpu);
/* Transcodes the records up to that time, reports the losses, and counts the pages that it read. */
size_t pump_until(struct pump *pump, uint64_t horizon_ns);
