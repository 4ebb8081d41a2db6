/* What locks.c learns from the events, and views/lock_tables.c shows. */
#pragma once

#include "analysis/locks/locks.h"

#include <sys/queue.h>

enum {
    MOST_LOCKS = 100000 /* and as many conditions */
};

enum lock_kind {
    LOCK_MUTEX,
    LOCK_READ_WRITE,
    LOCK_SPIN,
    LOCK_SEMAPHORE,
    /* From here on a thread waits for something to happen, which is not contention. */
    LOCK_CONDITION,
    LOCK_BARRIER,
    LOCK_JOIN,
    LOCK_ONCE,
    LOCK_FUTEX,
};

static inline bool is_condition(enum lock_kind kind)
{
    return kind >= LOCK_CONDITION;
}

struct lock_hold {
    struct lock_user *user;
    uint64_t history; /* the user's when it took the lock; the hold is void if that has moved on */
    const struct activity *site;
    uint32_t depth;
    bool is_shared;
    int64_t since;
    uint64_t stack;
};

TAILQ_HEAD(lock_queue, lock_user);

/* Anything that a thread can wait for. The joins at one place in the code count as one. */
struct lock {
    enum lock_kind kind;
    uint32_t pid;
    uint64_t address;

    VECTOR(struct lock_hold) holds;
    bool is_recursive;
    /* A mutex's unlock is recorded after it happens, so the next holder's event may come first. */
    uint32_t late_unlocks;
    /* When it was last taken or released: at all, and in a way that keeps readers out. */
    int64_t changed, changed_exclusively;
    int64_t released;
    const struct activity *last_site; /* where it was last taken */
    uint64_t last_stack;
    const struct activity *exclusive_site; /* the same, but for readers, who hold no reader up */
    uint64_t exclusive_stack;
    struct traced_thread *last_waiter; /* to begin waiting, which at a barrier frees the rest */
    struct lock_queue asleep, woken;   /* the waiters of a condition variable */

    uint64_t acquired, waits, waited;
    struct lock_wait_summary {
        uint64_t duration;
        int64_t since;
        const struct activity *site, *holder_site;
        const struct traced_thread *joined;
        uint64_t stack, holder_stack;
        const struct traced_thread *waiter;
    } longest;
};

struct lock_wait {
    struct lock *lock; /* NULL if the thread is not waiting */
    int64_t since;
    uint64_t tracer_waited; /* the thread's `waited` then */
    const struct activity *site, *holder_site;
    uint64_t stack, holder_stack;
    bool is_shared, has_deadline;
    bool is_selected;
    bool is_doubtful; /* its end may have been in a buffer that has been overwritten since */
    bool was_held;    /* by another thread, as far as the events so far tell */
    bool was_busy;    /* as the thread itself saw */
    /* The holder that it saw, the thread that it joins or the one that signalled; or NULL. */
    struct traced_thread *other;

    /* Of a condition variable. */
    struct lock *mutex;
    bool is_woken;
    int64_t woken_at;
};

struct lock_user {
    struct traced_thread *thread;
    uint64_t history; /* moves on whenever events of the thread may be missing */
    struct lock_wait wait;
    TAILQ_ENTRY(lock_user) in_queue;

    /* At the end of the trace. */
    size_t stuck_index; /* plus one, or 0 */
};

/* A wait that had not ended when the trace did. */
struct stuck_wait {
    const struct traced_thread *thread;
    struct lock_wait wait;
    uint64_t duration;
    VECTOR(struct lock_hold) blockers; /* a site may be NULL */
    uint32_t deadlock;                 /* from 1, or 0 if it is in none */
};

/* For an observer: a stretch in which a thread waited for a lock, or held it. */
struct lock_stretch {
    const struct traced_thread *thread;
    const struct lock *lock;
    const struct activity *site; /* or NULL */
    int64_t begin, end;
    /* Of a wait for something to happen: who made it happen, if that is known, and when. */
    const struct traced_thread *waker;
    int64_t woken_at;
    uint64_t stack;
};

struct lock_usage {
    VECTOR(struct lock *) all;
    struct map by_address;
    size_t condition_count;
    bool overflowed;

    VECTOR(struct lock_user *) users;
    struct map users_by_thread;
    struct map exits; /* from a process to the time at which it called exit() */

    VECTOR(struct stuck_wait) stuck;
    string_vector deadlocks; /* each in words */
};

struct lock_user *lock_user_of(struct lock_usage *locks, struct traced_thread *thread);
/* Whether the hold keeps the wait from ending. */
static inline bool hold_blocks(const struct lock_hold *hold, const struct lock_wait *wait)
{
    return hold->history == hold->user->history && !(hold->is_shared && wait->is_shared);
}

/* Adds a wait to the totals of its lock, and gives how long it was. */
uint64_t lock_count_wait(const struct analysis *analysis, const struct traced_thread *thread,
                         const struct lock_wait *wait, int64_t end);

/* These two give texts to be freed. */
char *lock_name(struct analysis *analysis, const struct lock *lock, int64_t time);
char *site_label(const struct activity *site);
