#include "views/sql/feed.h"

#include "views/text/append.h"

#include <pthread.h>
#include <sys/param.h>

enum {
    MOST_BATCH_CELLS = 1 << 14,
    MOST_BATCH_TEXT = 1 << 18,
    BATCH_COUNT = 4,
    PATIENCE_NS = 50000000,
};

struct row_feed {
    struct row_scan *scan;
    const group_keys *keys;
    pthread_t thread;
    struct error *error;

    /* The scan's thread fills batch number `filled`, and the taker holds number `released`. */
    struct row_batch batches[BATCH_COUNT];
    pthread_mutex_t lock;
    pthread_cond_t has_changed;
    size_t filled, released;
    bool has_ended;

    size_t full_count;            /* only the scan's thread uses this */
    bool holds_batch, is_drained; /* and only the taker these */
};

void row_batch_add(struct row_batch *batch, int64_t key, const struct row_cell *cells, size_t count)
{
    if (batch->count + count >= batch->capacity) {
        batch->capacity = 2 * batch->capacity + count + 1;
        batch->cells = reallocate(batch->cells, batch->capacity, sizeof *batch->cells);
    }

    struct row_cell *to = batch->cells + batch->count;
    batch->count += count + 1;
    *to++ = integer_cell(key);
    for (size_t i = 0; i < count; i++) {
        to[i] = cells[i];
        if (cells[i].type == CELL_TEXT) {
            to[i].integer = (int64_t)batch->text.size;
            append_bytes(&batch->text, cells[i].text, cells[i].length);
        }
    }
}

void row_batch_seal(struct row_batch *batch)
{
    for (size_t i = 0; batch->text.data && i < batch->count; i++) {
        if (batch->cells[i].type == CELL_TEXT)
            batch->cells[i].text = batch->text.data + batch->cells[i].integer;
    }
}

void row_batch_free(struct row_batch *batch)
{
    free(batch->cells);
    buffer_free(&batch->text);
}

/* Unless it is the last, waits until the next batch is free to fill. False if nobody will read on.
 */
static bool hand_over(struct row_feed *feed, bool is_last)
{
    struct row_batch *batch = &feed->batches[feed->filled % BATCH_COUNT];
    /* Once it is stopped, that batch may be one that it has handed over already. */
    const bool has_rows = !feed->scan->is_stopped && batch->count;

    if (has_rows)
        row_batch_seal(batch);
    pthread_mutex_lock(&feed->lock);
    feed->filled += has_rows;
    feed->has_ended = is_last;
    pthread_cond_signal(&feed->has_changed);
    while (!is_last && feed->filled - feed->released == BATCH_COUNT && !feed->scan->is_stopped)
        pthread_cond_wait(&feed->has_changed, &feed->lock);
    pthread_mutex_unlock(&feed->lock);
    return !feed->scan->is_stopped;
}

static bool take_row(void *context, int64_t key, const struct row_cell *cells)
{
    struct row_feed *feed = context;
    struct row_batch *batch = &feed->batches[feed->filled % BATCH_COUNT];

    row_batch_add(batch, key, cells, feed->scan->columns.count);
    if (batch->count < feed->full_count && batch->text.size < MOST_BATCH_TEXT)
        return true;
    /* The first batches are small, since a query may want only a few rows that are far apart. */
    feed->full_count = MIN(batch->count * 2, MOST_BATCH_CELLS);
    return hand_over(feed, false);
}

static void *run_scan(void *context)
{
    struct row_feed *feed = context;

    feed->error =
        feed->keys ? row_scan_run_grouped(feed->scan, feed->keys) : row_scan_run(feed->scan);
    hand_over(feed, true);
    return NULL;
}

static void feed_free(struct row_feed *feed)
{
    for (size_t i = 0; i < BATCH_COUNT; i++)
        row_batch_free(&feed->batches[i]);
    error_free(feed->error);
    free(feed);
}

struct error *row_feed_start(struct row_scan *scan, const group_keys *keys,
                             struct row_feed **started)
{
    struct row_feed *feed = NEW(struct row_feed);

    *feed = (struct row_feed){.scan = scan,
                              .keys = keys,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .has_changed = PTHREAD_COND_INITIALIZER};
    scan->take = take_row;
    scan->take_context = feed;

    const int failure = pthread_create(&feed->thread, NULL, run_scan, feed);
    if (failure) {
        feed_free(feed);
        return error_system(failure, "Cannot start a thread to read the trace");
    }
    *started = feed;
    return NULL;
}

static void wait_a_moment(struct row_feed *feed)
{
    struct timespec until;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + PATIENCE_NS) / 1000000000;
    until.tv_nsec = (until.tv_nsec + PATIENCE_NS) % 1000000000;
    pthread_cond_clockwait(&feed->has_changed, &feed->lock, CLOCK_MONOTONIC, &until);
}

const struct row_batch *row_feed_next(struct row_feed *feed, const _Atomic bool *is_interrupted)
{
    struct row_batch *held = &feed->batches[feed->released % BATCH_COUNT];

    pthread_mutex_lock(&feed->lock);
    if (feed->holds_batch) {
        held->count = held->text.size = 0;
        feed->released++;
        pthread_cond_signal(&feed->has_changed);
    }
    while (feed->filled == feed->released && !feed->has_ended && !*is_interrupted)
        wait_a_moment(feed);
    feed->holds_batch = feed->filled > feed->released && !*is_interrupted;
    feed->is_drained = feed->filled == feed->released && feed->has_ended;
    pthread_mutex_unlock(&feed->lock);
    return feed->holds_batch ? &feed->batches[feed->released % BATCH_COUNT] : NULL;
}

struct error *row_feed_end(struct row_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->scan->is_stopped = true;
    pthread_cond_signal(&feed->has_changed);
    pthread_mutex_unlock(&feed->lock);
    pthread_join(feed->thread, NULL);

    struct error *error = feed->is_drained ? TAKE(feed->error) : NULL;
    feed_free(feed);
    return error;
}
