/*
 * Reads an instance's pages and hands their records to a transcoder. Reading takes a page out of
 * the kernel, so the page in hand and the place in it are kept in a file, from which the reader of
 * a later process goes on.
 */
#pragma once

#include "sources/kernel/transcoder.h"

struct page_reader;

/* `state` is that file, or -1. Its content counts only if `resume` is set. */
MUST_CHECK struct error *page_reader_open(int instance, int state, bool resume, unsigned cpu_count,
                                          struct transcoder *transcoder,
                                          struct page_reader **reader);
/* In a forked copy of the process: goes on from where the original has got to. */
void page_reader_resume(struct page_reader *reader);
void page_reader_close(struct page_reader *reader);

/* Becomes readable when the kernel's buffer for that CPU fills up. -1 if it has none. */
int page_reader_descriptor(const struct page_reader *reader, unsigned cpu);
/* Transcodes the records up to that time, reports the losses, and counts the pages that it read. */
size_t page_reader_read_until(struct page_reader *reader, uint64_t until_ns);
