/*
 * The threads of one drain. They take turns at its rings: a turn stores one run, and a ring has one
 * turn at a time. The leader lasts as long as the drain runs, and is the only one that writers
 * wake. Helpers come and go with the load. docs/ring.md has the rules.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct ring_duty {
    uint64_t turn_began;   /* or 0 if no thread has the ring */
    uint64_t switch_round; /* the period of the switch timer in which it was last emptied */
    uint64_t retry_at;     /* a ring that made no sense is left alone until then */
    uint64_t pages_made;   /* see next_pages_make() */
    TAILQ_ENTRY(ring_duty) link;
};

struct drain_crew {
    /* Never held while the store is called. It guards the crew, and streams between their turns. */
    pthread_mutex_t lock;
    pthread_cond_t has_work;    /* for helpers that rest */
    pthread_cond_t has_changed; /* a pause, the last turn before one, or a helper has ended */

    struct ring_duty *duties;      /* one for each ring */
    TAILQ_HEAD(, ring_duty) turns; /* under way, oldest first */
    uint32_t next_ring;            /* where a search begins, so that a busy ring starves no other */
    uint64_t started_at;
    uint64_t last_block_at, naps_until;

    uint32_t pausers; /* the one that has paused it, and those that wait to */
    bool is_paused, must_end;

    pthread_t leader;
    uint32_t helpers, resting_helpers;
    uint64_t hire_after; /* once a thread could not be started */
};

/* Also in a forked copy, where it forgets the threads of the original. */
void crew_init(struct drain_crew *crew, uint32_t ring_count);
void crew_destroy(struct drain_crew *crew);
