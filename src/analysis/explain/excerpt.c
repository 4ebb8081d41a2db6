#include "analysis/explain/excerpt.h"

#include "base/hash.h"
#include "base/sorted.h"

#include <sys/param.h>

enum {
    /* Below this, the trouble is how much is open at once, and not how long the instance is. */
    FEWEST_TICKS = 16,
    MOST_ENDED_AROUND = 256,
};

/* From `time` on, the latest open piece of a row is that of index `piece` - 1, or none if 0. */
struct row_change {
    int64_t time;
    uint32_t piece;
};

struct row_changes {
    VECTOR(struct row_change) changes;
    const struct piece *items; /* in the order in which they begin */
    size_t count;
};

void excerpt_start(struct excerpt *excerpt, const struct instance_mark *mark, size_t most_pieces)
{
    *excerpt = (struct excerpt){mark, .tick = 1, .most_pieces = most_pieces};
}

int64_t excerpt_next_tick(const struct excerpt *excerpt, int64_t time)
{
    const int64_t begin = excerpt->mark->begin, end = excerpt->mark->end;
    const uint64_t passed = (uint64_t)MIN(MAX(time, begin), end) - begin;

    return (int64_t)(begin +
                     MIN((passed + excerpt->tick - 1) & -excerpt->tick, (uint64_t)end - begin));
}

static bool has_tick(const struct excerpt *excerpt, const struct piece *piece)
{
    return excerpt_next_tick(excerpt, piece->begin) < MIN(piece->end, excerpt->mark->end);
}

/* Work that is over between two ticks still tells which thread was waited for until then. */
static bool is_needed(const struct excerpt *excerpt, const struct piece *piece)
{
    return has_tick(excerpt, piece) ||
           (piece->layer == LAYER_WORK && excerpt->work_count < excerpt->most_pieces / 4);
}

static void thin_out(struct excerpt *excerpt)
{
    const uint64_t length = (uint64_t)excerpt->mark->end - excerpt->mark->begin;

    while (excerpt->pieces.count > excerpt->most_pieces / 4 * 3 &&
           excerpt->tick < length / FEWEST_TICKS) {
        size_t kept = 0;

        excerpt->tick *= 2;
        VECTOR_FOR_EACH(piece, &excerpt->pieces) {
            if (is_needed(excerpt, piece))
                excerpt->pieces.items[kept++] = *piece;
            else
                free(piece->fields);
        }
        excerpt->pieces.count = kept;
    }
}

struct piece *excerpt_add(struct excerpt *excerpt, const struct piece *piece)
{
    excerpt->work_count += piece->layer == LAYER_WORK;
    if (!is_needed(excerpt, piece))
        return NULL;
    if (excerpt->pieces.count == excerpt->most_pieces)
        thin_out(excerpt);
    if (excerpt->pieces.count == excerpt->most_pieces) {
        excerpt->has_overflowed = true;
        return NULL;
    }

    struct piece *kept = VECTOR_ADD(&excerpt->pieces);
    *kept = *piece;
    return kept;
}

/*
 * A span that lasts from before an asynchronous one until after it is not its work, but either
 * waits for it or is a thread's whole loop. Its flow then only marks a moment.
 */
static void settle_work(struct excerpt *excerpt)
{
    struct map detached = {0};
    const size_t count = excerpt->pieces.count;

    for (size_t i = 0; i < count; i++) {
        if (excerpt->pieces.items[i].layer == LAYER_DETACHED)
            map_set(&detached, excerpt->pieces.items[i].owner, i + 1);
    }
    for (size_t i = 0; i < count; i++) {
        struct piece *work = &excerpt->pieces.items[i];
        const size_t found = work->layer == LAYER_WORK ? map_get(&detached, work->owner) : 0;

        if (!found)
            continue;

        struct piece awaited = excerpt->pieces.items[found - 1];
        if (work->begin > awaited.begin || work->end < awaited.end)
            continue;
        work->begin = work->end = work->flow_time;
        awaited.layer = LAYER_AWAITED;
        awaited.owner = (uintptr_t)work->thread;
        awaited.fields = NULL;
        *VECTOR_ADD(&excerpt->pieces) = awaited;
    }
    map_free(&detached);
}

/* Of two calls with the same times, the outer one began first, and so has the lower id. */
static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;

    return COMPARE(a->layer, b->layer)
               ?: COMPARE(a->owner, b->owner)
               ?: COMPARE(a->begin, b->begin) ?: COMPARE(b->end, a->end) ?: COMPARE(a->id, b->id);
}

/* Ends the row's latest open piece, and then the next, until one is open at `time`. */
static uint32_t close_until(const struct excerpt *excerpt, struct row_changes *row, uint32_t latest,
                            int64_t time)
{
    const struct piece *pieces = excerpt->pieces.items;

    while (latest && pieces[latest - 1].end <= time) {
        const int64_t end = pieces[latest - 1].end;

        while (latest && pieces[latest - 1].end <= end)
            latest = pieces[latest - 1].outer;
        *VECTOR_ADD(&row->changes) = (struct row_change){end, latest};
    }
    return latest;
}

void excerpt_finish(struct excerpt *excerpt)
{
    settle_work(excerpt);

    struct piece *pieces = excerpt->pieces.items;
    const size_t count = excerpt->pieces.count;

    if (count)
        qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (size_t at = 0; at < count;) {
        const struct piece *first = &pieces[at];
        struct row_changes *row = VECTOR_ADD(&excerpt->row_changes);
        uint32_t latest = 0;

        map_set(&excerpt->rows, hash_pair(first->layer, first->owner), excerpt->row_changes.count);
        row->items = first;
        for (; at < count && pieces[at].layer == first->layer && pieces[at].owner == first->owner;
             at++, row->count++) {
            pieces[at].outer = close_until(excerpt, row, latest, pieces[at].begin);
            latest = at + 1;
            *VECTOR_ADD(&row->changes) = (struct row_change){pieces[at].begin, latest};
        }
        close_until(excerpt, row, latest, INT64_MAX);
    }
}

static const struct row_changes *row_of(const struct excerpt *excerpt, enum piece_layer layer,
                                        uint64_t owner)
{
    const size_t found = map_get(&excerpt->rows, hash_pair(layer, owner));

    return found ? &excerpt->row_changes.items[found - 1] : NULL;
}

bool excerpt_has_row(const struct excerpt *excerpt, enum piece_layer layer, uint64_t owner)
{
    return row_of(excerpt, layer, owner);
}

const struct piece *piece_at(struct excerpt_moment *moment, enum piece_layer layer, uint64_t owner)
{
    const struct row_changes *row = row_of(moment->excerpt, layer, owner);

    if (!row)
        return NULL;

    const size_t passed = BISECT(change, &row->changes, change->time <= moment->time);
    const uint32_t latest = passed ? row->changes.items[passed - 1].piece : 0;

    if (passed < row->changes.count)
        moment->until = MIN(moment->until, row->changes.items[passed].time);
    return latest ? &moment->excerpt->pieces.items[latest - 1] : NULL;
}

const struct piece *piece_around(struct excerpt_moment *moment, const struct piece *inner)
{
    for (int left = MOST_ENDED_AROUND; inner->outer && left; left--) {
        inner = &moment->excerpt->pieces.items[inner->outer - 1];
        if (inner->end > moment->time) {
            moment->until = MIN(moment->until, inner->end);
            return inner;
        }
    }
    return NULL;
}

const struct piece *piece_after(struct excerpt_moment *moment, enum piece_layer layer,
                                uint64_t owner)
{
    const struct row_changes *row = row_of(moment->excerpt, layer, owner);
    const size_t begun = row ? BISECT(piece, row, piece->begin <= moment->time) : 0;

    if (!row || begun == row->count)
        return NULL;
    moment->until = MIN(moment->until, row->items[begun].begin);
    return &row->items[begun];
}

void excerpt_free(struct excerpt *excerpt)
{
    VECTOR_FOR_EACH(piece, &excerpt->pieces)
        free(piece->fields);
    VECTOR_FOR_EACH(row, &excerpt->row_changes)
        VECTOR_FREE(&row->changes);
    VECTOR_FREE(&excerpt->pieces);
    VECTOR_FREE(&excerpt->row_changes);
    map_free(&excerpt->rows);
    free(excerpt->subject.fields);
}
