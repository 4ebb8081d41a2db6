/*
 * A binary that was built with LTTng has its tracepoints switched on by a thread of its own, its
 * watcher. Each says here which change of the rules it has applied, so that a command returns only
 * once the program's next event will be recorded.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MOST_WATCHERS = 4096, /* nobody waits for any more */
};

struct watcher_place {
    /*
     * 0 if the place is free, or the id of the thread. It is a robust futex, so the kernel marks it
     * when the thread ends in any way.
     */
    uint32_t thread;
    uint32_t applied;    /* a value of the registry's `changes` */
    uint32_t claimed_ms; /* on the monotonic clock */
    uint32_t is_overdue; /* a tracer gave up on it, and none waits again until it has caught up */
};

struct watcher_table {
    uint32_t count; /* of the places that were ever used */
    struct watcher_place places[MOST_WATCHERS];
};

/* For a thread that is about to be created. NULL if the table is full. */
struct watcher_place *watcher_claim(struct watcher_table *table, uint32_t applied);
/* Makes a claimed place the calling thread's. False if a tracer has given up on it meanwhile. */
bool watcher_occupy(struct watcher_place *place);
/* Frees a place whose thread has yet to run. */
void watcher_withdraw(struct watcher_place *place);

/* Whether all watchers have applied `change`. With `give_up`, the others are marked as overdue. */
bool watchers_have_applied(struct watcher_table *table, uint32_t change, bool give_up);
