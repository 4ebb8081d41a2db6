/* How long threads waited for each mutex. */
#include "control/hash.h"
#include "report/handlers.h"

/*
 * pthread_cond_wait releases its mutex without an event, so a mutex may look held when it is free.
 * Taking a free one is quicker than this.
 */
enum {
    SHORTEST_WAIT_NS = 1000
};

static struct lock *lock_of(struct analysis *analysis, const struct thread *thread,
                            const struct meaning *meaning, const struct event *event)
{
    uint64_t identity[] = {thread->pid, integer_field(meaning, event, 0)};
    uint64_t key = hash_bytes(identity, sizeof identity);
    struct lock *lock = map_get_pointer(&analysis->locks_by_address, key);

    if (lock)
        return lock;
    if (analysis->locks.count == MOST_LOCKS) {
        analysis->locks_overflowed = true;
        return NULL;
    }
    *VECTOR_ADD(&analysis->locks) = lock = NEW(struct lock);
    *lock = (struct lock){.pid = thread->pid, .address = identity[1]};
    map_set_pointer(&analysis->locks_by_address, key, lock);
    return lock;
}

void on_lock_request(struct analysis *analysis, struct thread *thread,
                     const struct meaning *meaning, const struct event *event)
{
    struct lock *lock = lock_of(analysis, thread, meaning, event);

    analysis->lacks_thread_ids |= !thread->tid;
    thread->awaited = lock;
    thread->awaited_since = analysis->now;
    thread->found_held = lock && lock->holder && lock->holder != thread;
}

void on_lock_acquired(struct analysis *analysis, struct thread *thread,
                      const struct meaning *meaning, const struct event *event)
{
    struct lock *lock = lock_of(analysis, thread, meaning, event);
    bool was_awaited = TAKE(thread->awaited) == lock;
    uint64_t status = integer_field(meaning, event, 1);

    if (!lock || (status != 0 && status != EOWNERDEAD))
        return;

    uint64_t wait = was_awaited ? analysis->now - thread->awaited_since : 0;
    if (wait >= SHORTEST_WAIT_NS &&
        (thread->found_held || lock->held_since > thread->awaited_since)) {
        lock->contended++;
        lock->waited += wait;
        if (wait > lock->longest_wait) {
            lock->longest_wait = wait;
            lock->longest_wait_end = analysis->now;
            lock->longest_waiter = calling_site(analysis, thread, meaning, event);
        }
    }
    lock->acquired++;
    lock->holder = thread;
    lock->held_since = analysis->now;
}

/* The event follows the release, so the next holder's event may come before it. */
void on_unlock(struct analysis *analysis, struct thread *thread, const struct meaning *meaning,
               const struct event *event)
{
    struct lock *lock = lock_of(analysis, thread, meaning, event);

    if (lock && lock->holder == thread && integer_field(meaning, event, 1) == 0)
        lock->holder = NULL;
}
