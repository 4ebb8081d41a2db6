/*
 * What all threads did while one instance lasted, in bounded memory. Time is a row of ticks, at
 * first one to a nanosecond, and a stretch is kept if it has a tick in it. Whenever too many are
 * kept, every second tick goes. What is known of each tick that remains is still exact.
 */
#pragma once

#include "analysis/explain/subject.h"
#include "analysis/explain/wake_ups.h"

enum piece_layer {
    /* A row of these is owned by a thread. */
    LAYER_SPANS,
    LAYER_FUNCTIONS,
    LAYER_SAMPLES, /* each reaches back to the one before */
    LAYER_WAIT_STACKS,
    LAYER_SYSCALLS,
    LAYER_STATES,
    LAYER_LOCK_WAITS,
    LAYER_TRACER_WAITS,
    LAYER_AWAITED, /* the asynchronous spans that it began, or stood by for from end to end */
    /* By the id of a span that belongs to no one thread: that span, and those that work for it. */
    LAYER_DETACHED,
    LAYER_WORK,
    LAYER_HOLDS, /* by a lock */
    LAYER_CPUS,  /* by a CPU's number */
};

/* A stretch of time, of which `end` is not a part. */
struct piece {
    int64_t begin, end;
    uint64_t owner;
    const struct traced_thread *thread;
    const struct activity *activity;   /* for a lock, the place in the code */
    const struct traced_thread *other; /* that ended the span or the wait, or NULL */
    char *fields;                      /* its own, or NULL */
    union {
        struct {
            uint64_t id;
            union {
                uint64_t served_id; /* of the span for which a thread's span last worked, or 0 */
                int64_t flow_time;  /* of work */
            };
        };
        struct {
            const struct lock *lock;
            int64_t woken_at;
        };
        struct {
            enum thread_state state;
            enum wake_source wake_source;
            uint32_t cpu; /* that it got in the end, or MOST_CPUS */
        };
        struct {
            const struct tree *stacks; /* of a sample */
            uint32_t stack_node;
        };
    };
    uint32_t outer; /* 1 more than the index of the piece that was its row's latest as it began */
    enum piece_layer layer;
};

struct excerpt {
    const struct instance_mark *mark;
    struct piece subject; /* the instance itself */
    bool is_restored;     /* its beginning is not among the events */
    uint64_t tick;        /* the time from one to the next */
    size_t most_pieces;
    uint64_t work_count; /* of the pieces of LAYER_WORK that it was offered */
    bool has_loss, has_overflowed;
    VECTOR(struct piece) pieces;

    struct map rows; /* to 1 more than an index in `row_changes` */
    VECTOR(struct row_changes) row_changes;
};

void excerpt_start(struct excerpt *excerpt, const struct instance_mark *mark, size_t most_pieces);
/* The first tick at or after a time, or the end of the instance. */
int64_t excerpt_next_tick(const struct excerpt *excerpt, int64_t time);

static inline bool excerpt_overlaps(const struct excerpt *excerpt, int64_t begin, int64_t end)
{
    return begin < excerpt->mark->end && end > excerpt->mark->begin;
}

/* Gives its copy, until the next call, or NULL if it is not kept. */
struct piece *excerpt_add(struct excerpt *excerpt, const struct piece *piece);
/* Call it after the last piece is added, and before the first is looked for. */
void excerpt_finish(struct excerpt *excerpt);
void excerpt_free(struct excerpt *excerpt);

/* A moment, and how long all that has been looked up for it stays true. */
struct excerpt_moment {
    const struct excerpt *excerpt;
    int64_t time, until;
};

/* The piece of a row that began last of those that are open; and the one before that. Or NULL. */
const struct piece *piece_at(struct excerpt_moment *moment, enum piece_layer layer, uint64_t owner);
const struct piece *piece_around(struct excerpt_moment *moment, const struct piece *inner);
/* The next to begin in a row, or NULL. */
const struct piece *piece_after(struct excerpt_moment *moment, enum piece_layer layer,
                                uint64_t owner);
bool excerpt_has_row(const struct excerpt *excerpt, enum piece_layer layer, uint64_t owner);
