/* Follows who waits for each condition variable, who wakes them, and when they have the mutex. */
#include "analysis/locks/lock_call.h"

#include <sys/param.h>

void condition_wait(const struct lock_call *call)
{
    struct lock_user *user = call->user;

    lock_begin_wait(call);
    TAILQ_INSERT_TAIL(&call->lock->asleep, user, in_queue);
    user->wait.mutex =
        lock_at(call->analysis->locks, LOCK_MUTEX, user->thread->pid, lock_call_field(call, 1));
    if (user->wait.mutex)
        lock_give_up(call, user->wait.mutex);
}

static void wake(struct lock_user *user, struct traced_thread *waker, int64_t time)
{
    TAILQ_REMOVE(lock_queue_of(&user->wait), user, in_queue);
    user->wait.is_woken = true;
    user->wait.other = waker;
    user->wait.woken_at = MAX(time, user->wait.since);
    TAILQ_INSERT_TAIL(lock_queue_of(&user->wait), user, in_queue);
}

/* Which waiter it wakes is known only when one returns. Until then, it is the earliest. */
void condition_signal(const struct lock_call *call)
{
    if (!TAILQ_EMPTY(&call->lock->asleep))
        wake(TAILQ_FIRST(&call->lock->asleep), call->user->thread, call->analysis->now);
}

void condition_broadcast(const struct lock_call *call)
{
    while (!TAILQ_EMPTY(&call->lock->asleep))
        condition_signal(call);
}

/* When the thread stopped waiting for the condition, and began to wait for the mutex. */
static int64_t settle_wake_up(const struct lock_call *call, uint64_t status)
{
    struct lock *condition = call->lock;
    struct lock_wait *wait = &call->user->wait;
    const int64_t now = call->analysis->now;

    if (status != 0 && wait->is_woken && !TAILQ_EMPTY(&condition->asleep))
        wake(TAILQ_FIRST(&condition->asleep), wait->other, wait->woken_at);
    if (status == ETIMEDOUT)
        return now - (int64_t)MIN(lock_call_field(call, 3), (uint64_t)now - wait->since);
    if (status != 0 || wait->is_woken)
        return status ? now : wait->woken_at;

    struct lock_user *mistaken = TAILQ_LAST(&condition->woken, lock_queue);
    if (!mistaken || mistaken->wait.woken_at < wait->since)
        return now;
    TAILQ_REMOVE(&condition->woken, mistaken, in_queue);
    mistaken->wait.is_woken = false;
    TAILQ_INSERT_HEAD(&condition->asleep, mistaken, in_queue);
    wait->other = TAKE(mistaken->wait.other);
    return mistaken->wait.woken_at;
}

/* The part of the wait in which only the mutex's other holders were in the way is contention. */
void condition_return(const struct lock_call *call)
{
    struct analysis *analysis = call->analysis;
    struct lock_user *user = call->user;
    const uint64_t status = lock_call_field(call, 1);
    const bool has_mutex =
        status == 0 || status == ETIMEDOUT || status == ECANCELED || status == EOWNERDEAD;
    struct lock *mutex =
        lock_at(analysis->locks, LOCK_MUTEX, user->thread->pid, lock_call_field(call, 2));

    if (user->wait.lock == call->lock) {
        const int64_t woken = settle_wake_up(call, status);
        struct lock_wait wait = lock_take_wait(user), retake = wait;
        int64_t freed = woken;

        retake.is_selected = wait.is_selected |= analysis->is_selected;
        if (mutex && has_mutex)
            freed =
                lock_find_blocker(mutex, user, &wait) ? analysis->now : MAX(mutex->released, woken);
        if (freed - woken < SHORTEST_WAIT_NS) {
            freed = woken;
        } else {
            retake.lock = mutex;
            retake.since = woken;
            retake.tracer_waited =
                user->thread->waited - analysis->latest_wait * (freed == analysis->now);
            retake.holder_site = mutex->last_site;
            retake.holder_stack = mutex->last_stack;
            lock_count_wait(analysis, user->thread, &retake, freed);
            lock_observe_wait(call, &retake, NULL, freed, freed);
        }
        lock_observe_wait(call, &wait, status ? NULL : wait.other, woken, analysis->now);
        lock_count_wait(analysis, user->thread, &wait, analysis->now - (freed - woken));
    }
    /* A call that was refused never gave the mutex up, unless it did not have it. */
    if (mutex && (has_mutex || status == EINVAL))
        lock_take(call, mutex, false, false);
}
