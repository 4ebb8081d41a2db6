/* Follows who holds each lock and who waits for it. */
#include "analysis/lock_usage.h"
#include "base/hash.h"

#include <sys/param.h>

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
    const struct meaning *meaning;
    const struct ctf_event *event;
    struct lock_user *user;
    struct lock *lock; /* NULL past the limit */
};

struct lock_user *lock_user_of(struct lock_usage *locks, struct traced_thread *thread)
{
    struct lock_user *user = map_get_pointer(&locks->users_by_thread, (uintptr_t)thread);

    if (!user) {
        *VECTOR_ADD(&locks->users) = user = NEW(struct lock_user);
        user->thread = thread;
        map_set_pointer(&locks->users_by_thread, (uintptr_t)thread, user);
    }
    return user;
}

static struct lock *lock_at(struct lock_usage *locks, enum lock_kind kind, uint32_t pid,
                            uint64_t address)
{
    uint64_t identity[] = {map_pair(kind, pid), address};
    uint64_t key = hash_bytes(identity, sizeof identity);
    struct lock *lock = map_get_pointer(&locks->by_address, key);

    if (lock)
        return lock;
    if ((is_condition(kind) ? locks->condition_count : locks->all.count - locks->condition_count) ==
        MOST_LOCKS) {
        locks->overflowed = true;
        return NULL;
    }
    locks->condition_count += is_condition(kind);
    *VECTOR_ADD(&locks->all) = lock = NEW(struct lock);
    *lock = (struct lock){kind,
                          pid,
                          address,
                          .changed = INT64_MIN,
                          .changed_exclusively = INT64_MIN,
                          .released = INT64_MIN};
    TAILQ_INIT(&lock->asleep);
    TAILQ_INIT(&lock->woken);
    map_set_pointer(&locks->by_address, key, lock);
    return lock;
}

static uint64_t field(const struct lock_call *call, int nth)
{
    return integer_field(call->meaning, call->event, nth);
}

static const struct activity *site_of(const struct lock_call *call)
{
    return calling_site(call->analysis, call->user->thread, call->meaning, call->event);
}

static struct lock_queue *queue_of(const struct lock_wait *wait)
{
    return wait->is_woken ? &wait->lock->woken : &wait->lock->asleep;
}

static struct lock_wait take_wait(struct lock_user *user)
{
    const struct lock_wait wait = user->wait;

    if (wait.lock && wait.lock->kind == LOCK_CONDITION)
        TAILQ_REMOVE(queue_of(&wait), user, in_queue);
    user->wait.lock = NULL;
    return wait;
}

static const struct lock_hold *find_blocker(const struct lock *lock, const struct lock_user *user,
                                            const struct lock_wait *wait)
{
    VECTOR_FOR_EACH(hold, &lock->holds)
        if (hold->user != user && hold_blocks(hold, wait))
            return hold;
    return NULL;
}

static void begin_wait(const struct lock_call *call, bool is_shared)
{
    struct analysis *analysis = call->analysis;
    struct lock_wait *wait = &call->user->wait;

    analysis->lacks_thread_ids |= !call->user->thread->tid;
    take_wait(call->user);
    *wait = (struct lock_wait){
        .lock = call->lock,
        .since = analysis->now,
        .tracer_waited = call->user->thread->waited,
        .site = site_of(call),
        .is_shared = is_shared,
        .is_selected = analysis->is_selected,
        .is_doubtful = analysis->beginning == BEGINNING_DOUBTFUL,
    };

    const struct lock_hold *blocker = find_blocker(call->lock, call->user, wait);
    wait->was_held = blocker;
    wait->holder_site = blocker ? blocker->site : NULL;
}

static uint64_t duration_of(const struct traced_thread *thread, const struct lock_wait *wait,
                            int64_t end)
{
    const uint64_t elapsed = end > wait->since ? (uint64_t)end - wait->since : 0;

    return elapsed - MIN(elapsed, thread->waited - wait->tracer_waited);
}

uint64_t lock_count_wait(const struct analysis *analysis, const struct traced_thread *thread,
                         const struct lock_wait *wait, int64_t end)
{
    struct lock *lock = wait->lock;
    const uint64_t duration = duration_of(thread, wait, end);

    if (!wait->is_selected || wait->is_doubtful || analysis->is_before_range)
        return duration;
    lock->waited += duration;
    if (!lock->waits++ || duration > lock->longest.duration)
        lock->longest = (struct lock_wait_summary){duration, wait->since, wait->site,
                                                   wait->holder_site, wait->other};
    return duration;
}

/* Ends the thread's wait if it is for this lock, and gives whether another thread was in its way.
 */
static bool end_wait(const struct lock_call *call)
{
    const struct analysis *analysis = call->analysis;
    const struct traced_thread *thread = call->user->thread;
    struct lock *lock = call->lock;

    if (call->user->wait.lock != lock)
        return false;

    struct lock_wait wait = take_wait(call->user);
    const bool has_changed =
        (wait.is_shared ? lock->changed_exclusively : lock->changed) > wait.since;

    if (!is_condition(lock->kind) && !wait.was_busy &&
        !((wait.was_held || has_changed) &&
          duration_of(thread, &wait, analysis->now) >= SHORTEST_WAIT_NS))
        return false;
    wait.is_selected |= analysis->is_selected;
    wait.holder_site = wait.holder_site ?: has_changed ? lock->last_site : NULL;
    lock_count_wait(analysis, thread, &wait, analysis->now);
    return !has_changed;
}

static void note_change(struct lock *lock, int64_t time, bool is_shared)
{
    lock->changed = time;
    if (!is_shared)
        lock->changed_exclusively = time;
}

/* `follows_unseen` tells that the last holder's release has not been seen. */
static void take(const struct lock_call *call, struct lock *lock, bool is_shared,
                 bool follows_unseen)
{
    const struct analysis *analysis = call->analysis;
    struct lock_user *user = call->user;
    struct lock_hold *own = NULL;

    if (analysis->beginning == BEGINNING_DOUBTFUL)
        return;
    lock->acquired += analysis->is_selected && !analysis->is_before_range;
    note_change(lock, analysis->now, is_shared);
    if (lock->kind == LOCK_SEMAPHORE)
        return;
    lock->last_site = site_of(call);
    for (size_t i = lock->holds.count; i-- > 0;) {
        const struct lock_hold *hold = &lock->holds.items[i];
        const bool is_void = hold->history != hold->user->history;

        if (is_void || (hold->user != user && !(is_shared && hold->is_shared))) {
            follows_unseen |= !is_void;
            VECTOR_REMOVE(&lock->holds, i);
        }
    }
    lock->late_unlocks += follows_unseen && lock->kind == LOCK_MUTEX;
    VECTOR_FOR_EACH(hold, &lock->holds)
        own = hold->user == user ? hold : own;
    if (own) {
        own->depth++;
        lock->is_recursive = lock->kind == LOCK_MUTEX;
    } else {
        *VECTOR_ADD(&lock->holds) =
            (struct lock_hold){user, user->history, lock->last_site, 1, is_shared};
    }
}

static void give_up(const struct lock_call *call, struct lock *lock)
{
    bool is_shared = false, is_own = false;

    for (size_t i = lock->holds.count; !is_own && i-- > 0;) {
        struct lock_hold *hold = &lock->holds.items[i];

        is_own = hold->user == call->user;
        is_shared = is_own && hold->is_shared;
        if (is_own && !--hold->depth)
            VECTOR_REMOVE(&lock->holds, i);
    }
    if (!is_own && lock->late_unlocks)
        lock->late_unlocks--;
    else if (!is_own && lock->kind != LOCK_READ_WRITE)
        lock->holds.count = 0; /* one thread has released what another took */
    lock->released = call->analysis->now;
    note_change(lock, lock->released, is_shared);
}

static void acquire(const struct lock_call *call, bool is_shared)
{
    const uint64_t status = field(call, 1);
    const bool has_it = status == 0 || status == EOWNERDEAD;

    /* With any other status the call was refused at once, or only tried. */
    if (!has_it && status != ETIMEDOUT && status != EINTR && status != ECANCELED) {
        if (call->user->wait.lock == call->lock)
            take_wait(call->user);
        return;
    }
    call->user->wait.was_busy |= !has_it && call->user->wait.lock == call->lock;

    const bool follows_unseen = end_wait(call);
    if (has_it)
        take(call, call->lock, is_shared, follows_unseen);
}

static void request(const struct lock_call *call)
{
    begin_wait(call, false);
}

static void request_shared(const struct lock_call *call)
{
    begin_wait(call, true);
}

static void acquire_alone(const struct lock_call *call)
{
    acquire(call, false);
}

static void acquire_shared(const struct lock_call *call)
{
    acquire(call, true);
}

static void release(const struct lock_call *call)
{
    if (field(call, 1) == 0)
        give_up(call, call->lock);
}

static void finish_wait(const struct lock_call *call)
{
    end_wait(call);
}

static void wait_for_condition(const struct lock_call *call)
{
    struct lock_user *user = call->user;

    begin_wait(call, false);
    TAILQ_INSERT_TAIL(&call->lock->asleep, user, in_queue);
    user->wait.mutex =
        lock_at(call->analysis->locks, LOCK_MUTEX, user->thread->pid, field(call, 1));
    if (user->wait.mutex)
        give_up(call, user->wait.mutex);
}

static void wake(struct lock_user *user, int64_t time)
{
    TAILQ_REMOVE(queue_of(&user->wait), user, in_queue);
    user->wait.is_woken = true;
    user->wait.woken_at = MAX(time, user->wait.since);
    TAILQ_INSERT_TAIL(queue_of(&user->wait), user, in_queue);
}

/* Which waiter it wakes is known only when one returns. Until then, it is the earliest. */
static void signal_one(const struct lock_call *call)
{
    if (!TAILQ_EMPTY(&call->lock->asleep))
        wake(TAILQ_FIRST(&call->lock->asleep), call->analysis->now);
}

static void signal_all(const struct lock_call *call)
{
    while (!TAILQ_EMPTY(&call->lock->asleep))
        signal_one(call);
}

/* When the thread stopped waiting for the condition, and began to wait for the mutex. */
static int64_t settle_wake_up(const struct lock_call *call, uint64_t status)
{
    struct lock *condition = call->lock;
    struct lock_wait *wait = &call->user->wait;
    const int64_t now = call->analysis->now;

    if (status != 0 && wait->is_woken && !TAILQ_EMPTY(&condition->asleep))
        wake(TAILQ_FIRST(&condition->asleep), wait->woken_at);
    if (status == ETIMEDOUT)
        return now - (int64_t)MIN(field(call, 3), (uint64_t)now - wait->since);
    if (status != 0 || wait->is_woken)
        return status ? now : wait->woken_at;

    struct lock_user *mistaken = TAILQ_LAST(&condition->woken, lock_queue);
    if (!mistaken || mistaken->wait.woken_at < wait->since)
        return now;
    TAILQ_REMOVE(&condition->woken, mistaken, in_queue);
    mistaken->wait.is_woken = false;
    TAILQ_INSERT_HEAD(&condition->asleep, mistaken, in_queue);
    return mistaken->wait.woken_at;
}

/* The part of the wait in which only the mutex's other holders were in the way is contention. */
static void return_from_condition(const struct lock_call *call)
{
    struct analysis *analysis = call->analysis;
    struct lock_user *user = call->user;
    const uint64_t status = field(call, 1);
    const bool has_mutex =
        status == 0 || status == ETIMEDOUT || status == ECANCELED || status == EOWNERDEAD;
    struct lock *mutex = lock_at(analysis->locks, LOCK_MUTEX, user->thread->pid, field(call, 2));

    if (user->wait.lock == call->lock) {
        const int64_t woken = settle_wake_up(call, status);
        struct lock_wait wait = take_wait(user), retake = wait;
        int64_t freed = woken;

        retake.is_selected = wait.is_selected |= analysis->is_selected;
        if (mutex && has_mutex)
            freed = find_blocker(mutex, user, &wait) ? analysis->now : MAX(mutex->released, woken);
        if (freed - woken < SHORTEST_WAIT_NS) {
            freed = woken;
        } else {
            retake.lock = mutex;
            retake.since = woken;
            retake.tracer_waited =
                user->thread->waited - analysis->latest_wait * (freed == analysis->now);
            retake.holder_site = mutex->last_site;
            lock_count_wait(analysis, user->thread, &retake, freed);
        }
        lock_count_wait(analysis, user->thread, &wait, analysis->now - (freed - woken));
    }
    /* A call that was refused never gave the mutex up, unless it did not have it. */
    if (mutex && (has_mutex || status == EINVAL))
        take(call, mutex, false, false);
}

static struct lock_call call_on(enum lock_kind kind, struct analysis *analysis,
                                struct traced_thread *thread, const struct meaning *meaning,
                                const struct ctf_event *event)
{
    const uint64_t address = kind == LOCK_JOIN
                                 ? calling_site(analysis, thread, meaning, event)->index
                                 : integer_field(meaning, event, 0);

    return (struct lock_call){analysis, meaning, event, lock_user_of(analysis->locks, thread),
                              lock_at(analysis->locks, kind, thread->pid, address)};
}

static void request_join(const struct lock_call *call)
{
    /* A thread that has ended has no id, and is not waited for. */
    if (!field(call, 1))
        return;
    begin_wait(call, false);
    call->user->wait.other = thread_in(call->analysis, call->user->thread->origin, field(call, 1));
    call->user->wait.has_deadline = field(call, 2);
}

#define HANDLER(name, kind, action)                                                    \
    static void name(struct analysis *analysis, struct traced_thread *thread,          \
                     const struct meaning *meaning, const struct ctf_event *event)     \
    {                                                                                  \
        const struct lock_call call = call_on(kind, analysis, thread, meaning, event); \
                                                                                       \
        if (call.lock)                                                                 \
            action(&call);                                                             \
    }

HANDLER(on_mutex_request, LOCK_MUTEX, request)
HANDLER(on_mutex_result, LOCK_MUTEX, acquire_alone)
HANDLER(on_mutex_release, LOCK_MUTEX, release)
HANDLER(on_read_request, LOCK_READ_WRITE, request_shared)
HANDLER(on_read_result, LOCK_READ_WRITE, acquire_shared)
HANDLER(on_write_request, LOCK_READ_WRITE, request)
HANDLER(on_write_result, LOCK_READ_WRITE, acquire_alone)
HANDLER(on_read_write_release, LOCK_READ_WRITE, release)
HANDLER(on_spin_request, LOCK_SPIN, request)
HANDLER(on_spin_result, LOCK_SPIN, acquire_alone)
HANDLER(on_spin_release, LOCK_SPIN, release)
HANDLER(on_semaphore_request, LOCK_SEMAPHORE, request)
HANDLER(on_semaphore_result, LOCK_SEMAPHORE, acquire_alone)
HANDLER(on_condition_request, LOCK_CONDITION, wait_for_condition)
HANDLER(on_condition_result, LOCK_CONDITION, return_from_condition)
HANDLER(on_signal, LOCK_CONDITION, signal_one)
HANDLER(on_broadcast, LOCK_CONDITION, signal_all)
HANDLER(on_barrier_request, LOCK_BARRIER, request)
HANDLER(on_barrier_result, LOCK_BARRIER, finish_wait)
HANDLER(on_join_request, LOCK_JOIN, request_join)
HANDLER(on_join_result, LOCK_JOIN, finish_wait)
HANDLER(on_once_request, LOCK_ONCE, request)
HANDLER(on_once_result, LOCK_ONCE, finish_wait)
HANDLER(on_futex_request, LOCK_FUTEX, request)
HANDLER(on_futex_result, LOCK_FUTEX, finish_wait)

/* The wait that an event says more about, or NULL. */
static struct lock_wait *wait_meant(struct analysis *analysis, struct traced_thread *thread,
                                    const struct meaning *meaning, const struct ctf_event *event)
{
    struct lock_wait *wait = &lock_user_of(analysis->locks, thread)->wait;

    return wait->lock && wait->lock->address == integer_field(meaning, event, 0) ? wait : NULL;
}

static void on_busy(struct analysis *analysis, struct traced_thread *thread,
                    const struct meaning *meaning, const struct ctf_event *event)
{
    struct lock_wait *wait = wait_meant(analysis, thread, meaning, event);
    const uint32_t holder = integer_field(meaning, event, 1);

    if (!wait)
        return;
    wait->other = holder ? thread_in(analysis, thread->origin, holder) : NULL;
    wait->was_busy = wait->other != thread;
}

static void on_deadline(struct analysis *analysis, struct traced_thread *thread,
                        const struct meaning *meaning, const struct ctf_event *event)
{
    struct lock_wait *wait = wait_meant(analysis, thread, meaning, event);

    if (wait)
        wait->has_deadline = true;
}

static void on_process_exit(struct analysis *analysis, struct traced_thread *thread,
                            const struct meaning *meaning, const struct ctf_event *event)
{
    (void)meaning;
    (void)event;
    map_set(&analysis->locks->exits, thread->pid, analysis->now ?: 1);
}

#define MUTEX "lttng_ust_pthread:pthread_mutex_"
#define OTHER "lttng_ust_pthread:"

const struct known_event lock_events[] = {
    {MUTEX "lock_req", on_mutex_request, {"mutex"}},
    {MUTEX "lock_acq", on_mutex_result, {"mutex", "status"}},
    {MUTEX "trylock", on_mutex_result, {"mutex", "status"}},
    {MUTEX "unlock", on_mutex_release, {"mutex", "status"}},
    {OTHER "read_req", on_read_request, {"lock"}},
    {OTHER "read_acq", on_read_result, {"lock", "status"}},
    {OTHER "write_req", on_write_request, {"lock"}},
    {OTHER "write_acq", on_write_result, {"lock", "status"}},
    {OTHER "rwlock_unlock", on_read_write_release, {"lock"}},
    {OTHER "spin_req", on_spin_request, {"lock"}},
    {OTHER "spin_acq", on_spin_result, {"lock", "status"}},
    {OTHER "spin_unlock", on_spin_release, {"lock"}},
    {OTHER "sem_req", on_semaphore_request, {"lock"}},
    {OTHER "sem_acq", on_semaphore_result, {"lock", "status"}},
    {OTHER "busy", on_busy, {"lock", "holder"}},
    {OTHER "deadline", on_deadline, {"lock"}},
    {OTHER "cond_req", on_condition_request, {"cond", "mutex"}},
    {OTHER "cond_acq", on_condition_result, {"cond", "status", "mutex", "overdue"}},
    {OTHER "cond_signal", on_signal, {"cond"}},
    {OTHER "cond_broadcast", on_broadcast, {"cond"}},
    {OTHER "barrier_req", on_barrier_request, {"barrier"}},
    {OTHER "barrier_acq", on_barrier_result, {"barrier"}},
    {OTHER "join_req", on_join_request, {"thread", "tid", "has_deadline"}},
    {OTHER "join_acq", on_join_result, {"thread"}},
    {OTHER "once_req", on_once_request, {"once"}},
    {OTHER "once_acq", on_once_result, {"once"}},
    {OTHER "futex_req", on_futex_request, {"futex"}},
    {OTHER "futex_acq", on_futex_result, {"futex"}},
    {OTHER "exit", on_process_exit, {0}},
    {OTHER "*", NULL, {0}},
    {0},
};

void locks_forget_thread(struct analysis *analysis, const struct traced_thread *thread)
{
    struct lock_user *user = map_get_pointer(&analysis->locks->users_by_thread, (uintptr_t)thread);

    if (!user)
        return;
    take_wait(user);
    user->history++;
}

struct lock_usage *lock_usage_new(void)
{
    return NEW(struct lock_usage);
}

void lock_usage_free(struct lock_usage *locks)
{
    VECTOR_FOR_EACH(lock, &locks->all) {
        VECTOR_FREE(&(*lock)->holds);
        free(*lock);
    }
    VECTOR_FOR_EACH(user, &locks->users)
        free(*user);
    VECTOR_FOR_EACH(stuck, &locks->stuck)
        VECTOR_FREE(&stuck->blockers);
    VECTOR_FREE(&locks->all);
    VECTOR_FREE(&locks->users);
    VECTOR_FREE(&locks->stuck);
    string_vector_free(&locks->deadlocks);
    map_free(&locks->by_address);
    map_free(&locks->users_by_thread);
    map_free(&locks->exits);
    free(locks);
}
