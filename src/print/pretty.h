/* Events as lines for people. With a zeroed style the text is babeltrace2's, byte for byte. */
#pragma once

#include "memory/buffer.h"
#include "reader/reader.h"

struct pretty_style {
    bool colour;
    bool for_terminal; /* also escapes the control characters that babeltrace2 lets through */
    bool clock_seconds, clock_date, clock_gmt, no_delta;
};

struct pretty;

struct pretty *pretty_new(const struct pretty_style *style);
void pretty_free(struct pretty *pretty);
DEFINE_CLEANUP(struct pretty *, pretty_free)

/* Appends one line. The events must all come from one reader. */
void pretty_event(struct pretty *pretty, struct buffer *out, const struct event *event);
