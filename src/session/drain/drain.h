/* Empties one ring set into a trace, on as many threads of its own as the load needs. */
#pragma once

#include "session/drain/crew.h"
#include "session/drain/stack_list.h"
#include "session/drain/stream.h"

struct drain {
    struct stream_group group;
    const struct event_catalog *catalog;
    uint64_t read_period_ns;   /* if not 0, it looks this often and writers never wake it */
    uint64_t switch_period_ns; /* if not 0, blocks that are not full are stored this often */
    uint32_t life;             /* the tracer's token, under which it holds a lane */
    uint32_t most_helpers;     /* threads besides the leaders, in all drains of its output */
    /* It gives pages back as soon as their records are stored: all, or those of spare lanes. */
    bool frees_stored, frees_spare_lanes;

    struct drain_crew crew;
    bool has_thread;
    /* Each belongs to the thread whose turn it is, and all to whoever has paused the drain. */
    struct stream_writer *streams;
    char *block_copy; /* for the latter */

    pthread_mutex_t stacks_lock; /* held while the store is called */
    struct stack_list stacks;
    struct error *failure;
};

/* Of writers, for room. */
struct drain_waits {
    uint64_t total_ns;
    bool gave_up; /* on a drain that made no progress */
};

/*
 * Takes a drain whose members before `crew`, and `stacks.table`, are set.
 * `places` says where each stream ended when the
 * session last stopped; `start_time` is no later than any record.
 */
void drain_open(struct drain *drain, const struct stream_place *places, size_t place_count,
                uint64_t start_time);
/* In a forked copy of a process that has since died: goes on from where its drain had got to. */
void drain_take_over(struct drain *drain);
MUST_CHECK struct error *drain_start(struct drain *drain);
/* Ends the threads. The rest of the calls still work, and the rings keep what they hold. */
void drain_halt(struct drain *drain);
void drain_close(struct drain *drain);

/* Waits for the turns that are under way. No other begins until it is resumed. */
void drain_pause(struct drain *drain);
void drain_resume(struct drain *drain);

/* These need it to be paused or halted. */

/* Stores every record that was committed before the call, and every loss.
 * False if a count of losses could not be stored, and is still owed. */
bool drain_flush(struct drain *drain);
/* Forgets them instead. */
void drain_clear(struct drain *drain);
/* Flushes, after the floor was raised. Gives the time before which no record is still to come. */
uint64_t drain_flush_up_to(struct drain *drain, uint64_t floor);

struct drain_reclaimed {
    uint64_t bytes, dropped_events;
};

/*
 * Frees the pages of records that are no later than `time`, and adds to the counts. It stores those
 * records first. With no store, it drops them if the rings overwrite, and otherwise leaves them.
 */
void drain_reclaim(struct drain *drain, uint64_t time, struct drain_reclaimed *reclaimed);

/*
 * These are for the thread that has the stream. `*block_copy` is its own, starts as NULL, and is
 * for it to free.
 */

/*
 * Stores the run up to the end of the oldest whole block or, if there is none and `to_the_head` is
 * set, up to the head. False if the ring made no sense.
 */
bool drain_store_run(struct drain *drain, struct stream_writer *stream, bool to_the_head,
                     char **block_copy);
/* Gives the ring's count of losses. Those that follow the last record wait for the next packet. */
uint64_t drain_store_all(struct drain *drain, struct stream_writer *stream, char **block_copy);
/* For a run from that position which has been stored, before the tail moves past it. */
void drain_free_stored(struct drain *drain, uint32_t index, uint64_t from);

/* These need no pause, so they answer while the store does not. */

/* Adds the totals as they would be after a flush, and gives the fullest ring's percentage. */
unsigned drain_count(struct drain *drain, struct stream_totals *totals);
void drain_count_waits(const struct drain *drain, struct drain_waits *waits);
/* Takes the error, which may be NULL. */
void drain_note_failure(struct drain *drain, struct error *error);
/* The latest since the last call, or NULL. */
struct error *drain_take_failure(struct drain *drain);

/* No record that is begun after this call is stamped earlier than `time`. */
void drain_raise_floor(struct drain *drain, uint64_t time);

/* Starts a thread that takes no signals and little memory. Gives 0 or an errno. */
int start_quiet_thread(pthread_t *thread, void *(*run)(void *), void *argument);
