/*
 * Runs a scan on a thread of its own, and hands its rows over in batches. SQLite asks for one row
 * at a time, while the analysis tells of its rows as it goes; and so the two work side by side.
 */
#pragma once

#include "views/sql/grouping.h"

/* Each row is its key, as an integer, and then its cells. */
struct row_batch {
    struct row_cell *cells;
    size_t count, capacity; /* of cells */
    struct buffer text;     /* until the batch is sealed, a cell has an offset in this for text */
};

void row_batch_add(struct row_batch *batch, int64_t key, const struct row_cell *cells,
                   size_t count);
void row_batch_seal(struct row_batch *batch);
/* Frees what the batch holds. */
void row_batch_free(struct row_batch *batch);

struct row_feed;

/* It sets the scan's `take`. The scan, and the keys unless they are NULL, must outlast the feed. */
MUST_CHECK struct error *row_feed_start(struct row_scan *scan, const group_keys *keys,
                                        struct row_feed **feed);
/*
 * The next batch, which is not empty and lasts until the next call. NULL at the end, and soon after
 * `*is_interrupted` is set.
 */
const struct row_batch *row_feed_next(struct row_feed *feed, const _Atomic bool *is_interrupted);
/* Stops the scan and frees the feed. Gives the scan's error, if its rows were read up to that. */
MUST_CHECK struct error *row_feed_end(struct row_feed *feed);
