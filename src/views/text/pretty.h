/*
 * Events as lines for people. With a zeroed style the text is babeltrace2's, byte for byte, but
 * that a stack has its frames in the place of its number.
 */
#pragma once

#include "base/buffer.h"
#include "ctf/reader/reader.h"

struct pretty_style {
    bool colour;
    bool for_terminal; /* also escapes the control characters that babeltrace2 lets through */
    bool clock_seconds, clock_date, clock_gmt, no_delta;
};

struct pretty;

struct pretty *pretty_new(const struct pretty_style *style);
void pretty_free(struct pretty *pretty);
DEFINE_CLEANUP(struct pretty *, pretty_free)

/* Events that have been copied out of their reader. A zeroed batch is empty. */
struct pretty_batch {
    struct buffer staged; /* the caller frees it */
    size_t fixed_size;    /* with `staged.size`, about as much as the lines will take */
    bool has_last_time;
    int64_t last_time; /* of the event before the batch */
};

/*
 * The events must come in order from one reader, which stays open until they are rendered. So must
 * `function` last, unless it is NULL: a name with which the line ends.
 */
void pretty_stage(struct pretty *pretty, struct pretty_batch *batch, const struct ctf_event *event,
                  const char *function);
/* Appends the batch's lines and empties it. Any thread may, while other batches are in use. */
void pretty_render(const struct pretty *pretty, struct pretty_batch *batch, struct buffer *out);
