/*
 * Finds the parts of a stream file that a crash or an unfinished copy has left as zeros. Those
 * decode as events, and real events hold zeros too. So a run of zeros is only a suspect, at which
 * the cursor leaves its fast path. It is damage if it covers what is never zero: an event's whole
 * header with its timestamp, or a packet's magic number.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct stream_cursor;

/* As offsets in the file. Both are UINT64_MAX if the window has no more. */
struct zero_run {
    uint64_t begin, end;
};

enum zero_verdict {
    ZEROS_ARE_DATA,
    ZEROS_ARE_DAMAGE,
    ZEROS_NEED_MORE, /* the window ends too soon to tell */
};

/* Takes in a window that has just been read, and may shorten it a little. */
void zero_fill_scan_window(struct stream_cursor *cursor, uint64_t least_size);
/* Of the event that was just decoded from `position`, when the clock read `clock`. */
enum zero_verdict zero_fill_judge_event(struct stream_cursor *cursor, uint64_t position,
                                        uint64_t clock);
/* Of the packet whose head was just decoded, rightly or not. */
bool zero_fill_hides_head(struct stream_cursor *cursor);
/* Whether zeros are why the event at `position` could not be decoded. */
bool zero_fill_explains_failure(struct stream_cursor *cursor, uint64_t position, uint64_t clock);
