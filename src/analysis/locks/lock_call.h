/* What an event may do to a lock, for locks.c and condition_variables.c. */
#pragma once

#include "analysis/locks/lock_usage.h"

/*
 * Unless the thread saw the lock taken, contention is inferred from the events of others, which
 * may lag behind what they tell. Taking a free lock is quicker than this.
 */
enum {
    SHORTEST_WAIT_NS = 1000
};

/* One event, and what it is about. */
struct lock_call {
    struct analysis *analysis;
    const struct class_info *info;
    const struct ctf_event *event;
    struct lock_user *user;
    struct lock *lock; /* NULL past the limit */
    bool is_shared;
    uint64_t stack; /* its own, or that of the request which it answers */
};

struct lock *lock_at(struct lock_usage *locks, enum lock_kind kind, uint32_t pid, uint64_t address);
uint64_t lock_call_field(const struct lock_call *call, int nth);
struct lock_queue *lock_queue_of(const struct lock_wait *wait);
struct lock_wait lock_take_wait(struct lock_user *user);
const struct lock_hold *lock_find_blocker(const struct lock *lock, const struct lock_user *user,
                                          const struct lock_wait *wait);
void lock_observe_wait(const struct lock_call *call, const struct lock_wait *wait,
                       const struct traced_thread *waker, int64_t woken_at, int64_t end);
void lock_begin_wait(const struct lock_call *call);
/* `follows_unseen` tells that the last holder's release has not been seen. */
void lock_take(const struct lock_call *call, struct lock *lock, bool is_shared,
               bool follows_unseen);
void lock_give_up(const struct lock_call *call, struct lock *lock);

/* In condition_variables.c. */
void condition_wait(const struct lock_call *call);
void condition_signal(const struct lock_call *call);
void condition_broadcast(const struct lock_call *call);
void condition_return(const struct lock_call *call);
