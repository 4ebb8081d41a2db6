/* Follows who holds each lock and who waits for it. */
#include "analysis/locks/lock_call.h"
#include "analysis/threads.h"
#include "base/hash.h"

#include <sys/param.h>

/* What the events of one name do. */
struct lock_action {
    enum lock_kind kind;
    void (*apply)(const struct lock_call *call);
    bool is_shared;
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

struct lock *lock_at(struct lock_usage *locks, enum lock_kind kind, uint32_t pid, uint64_t address)
{
    const uint64_t key = hash_pair(map_pair(kind, pid), address);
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

uint64_t lock_call_field(const struct lock_call *call, int nth)
{
    return integer_field(call->info, call->event, nth);
}

static const struct activity *site_of(const struct lock_call *call)
{
    return (call->info->ip ? NULL : site_of_stack(&call->analysis->activities, call->stack))
               ?: calling_site(call->analysis, call->user->thread, call->info, call->event);
}

struct lock_queue *lock_queue_of(const struct lock_wait *wait)
{
    return wait->is_woken ? &wait->lock->woken : &wait->lock->asleep;
}

struct lock_wait lock_take_wait(struct lock_user *user)
{
    const struct lock_wait wait = user->wait;

    if (wait.lock && wait.lock->kind == LOCK_CONDITION)
        TAILQ_REMOVE(lock_queue_of(&wait), user, in_queue);
    user->wait.lock = NULL;
    return wait;
}

const struct lock_hold *lock_find_blocker(const struct lock *lock, const struct lock_user *user,
                                          const struct lock_wait *wait)
{
    VECTOR_FOR_EACH(hold, &lock->holds)
        if (hold->user != user && hold_blocks(hold, wait))
            return hold;
    return NULL;
}

void lock_observe_wait(const struct lock_call *call, const struct lock_wait *wait,
                       const struct traced_thread *waker, int64_t woken_at, int64_t end)
{
    const struct observer *observer = call->analysis->observer;

    if (observer && observer->on_lock_wait && !wait->is_doubtful)
        observer->on_lock_wait(observer->context,
                               &(struct lock_stretch){call->user->thread, wait->lock, wait->site,
                                                      wait->since, end, waker, woken_at,
                                                      wait->stack});
}

static void observe_hold(const struct lock_call *call, const struct lock *lock,
                         const struct lock_hold *hold)
{
    const struct observer *observer = call->analysis->observer;

    if (observer && observer->on_lock_hold && hold->history == hold->user->history)
        observer->on_lock_hold(observer->context,
                               &(struct lock_stretch){hold->user->thread, lock, hold->site,
                                                      hold->since, .end = call->analysis->now,
                                                      .stack = hold->stack});
}

void lock_begin_wait(const struct lock_call *call)
{
    struct analysis *analysis = call->analysis;
    struct lock_wait *wait = &call->user->wait;

    analysis->lacks_thread_ids |= !call->user->thread->tid;
    lock_take_wait(call->user);
    *wait = (struct lock_wait){
        .lock = call->lock,
        .since = analysis->now,
        .tracer_waited = call->user->thread->waited,
        .site = site_of(call),
        .stack = call->stack,
        .is_shared = call->is_shared,
        .is_selected = analysis->is_selected,
        .is_doubtful = analysis->beginning == BEGINNING_DOUBTFUL,
    };

    const struct lock_hold *blocker = lock_find_blocker(call->lock, call->user, wait);
    call->lock->last_waiter = call->user->thread;
    wait->was_held = blocker;
    wait->holder_site = blocker ? blocker->site : NULL;
    wait->holder_stack = blocker ? blocker->stack : STACK_NONE;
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
        lock->longest = (struct lock_wait_summary){duration,           wait->since, wait->site,
                                                   wait->holder_site,  wait->other, wait->stack,
                                                   wait->holder_stack, thread};
    return duration;
}

/* Ends the thread's wait if it is for this lock, and gives whether another was in its way. */
static bool end_wait(const struct lock_call *call)
{
    const struct analysis *analysis = call->analysis;
    const struct traced_thread *thread = call->user->thread;
    struct lock *lock = call->lock;

    if (call->user->wait.lock != lock)
        return false;

    struct lock_wait wait = lock_take_wait(call->user);
    const bool has_changed =
        (wait.is_shared ? lock->changed_exclusively : lock->changed) > wait.since;

    if (!is_condition(lock->kind) && !wait.was_busy &&
        !((wait.was_held || has_changed) &&
          duration_of(thread, &wait, analysis->now) >= SHORTEST_WAIT_NS))
        return false;
    wait.is_selected |= analysis->is_selected;
    if (!wait.holder_site && has_changed) {
        wait.holder_site = wait.is_shared ? lock->exclusive_site : lock->last_site;
        wait.holder_stack = wait.is_shared ? lock->exclusive_stack : lock->last_stack;
    }
    lock_count_wait(analysis, thread, &wait, analysis->now);
    lock_observe_wait(call, &wait,
                      lock->kind == LOCK_BARRIER ? lock->last_waiter
                      : lock->kind == LOCK_JOIN  ? wait.other
                                                 : NULL,
                      analysis->now, analysis->now);
    return !has_changed;
}

static void note_change(struct lock *lock, int64_t time, bool is_shared)
{
    lock->changed = time;
    if (!is_shared)
        lock->changed_exclusively = time;
}

void lock_take(const struct lock_call *call, struct lock *lock, bool is_shared, bool follows_unseen)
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
    lock->last_stack = call->stack;
    if (!is_shared) {
        lock->exclusive_site = lock->last_site;
        lock->exclusive_stack = call->stack;
    }
    for (size_t i = lock->holds.count; i-- > 0;) {
        const struct lock_hold *hold = &lock->holds.items[i];
        const bool is_void = hold->history != hold->user->history;

        if (is_void || (hold->user != user && !(is_shared && hold->is_shared))) {
            follows_unseen |= !is_void;
            observe_hold(call, lock, hold);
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
        *VECTOR_ADD(&lock->holds) = (struct lock_hold){user,      user->history, lock->last_site, 1,
                                                       is_shared, analysis->now, call->stack};
    }
}

void lock_give_up(const struct lock_call *call, struct lock *lock)
{
    bool is_shared = false, is_own = false;

    for (size_t i = lock->holds.count; !is_own && i-- > 0;) {
        struct lock_hold *hold = &lock->holds.items[i];

        is_own = hold->user == call->user;
        is_shared = is_own && hold->is_shared;
        if (is_own && !--hold->depth) {
            observe_hold(call, lock, hold);
            VECTOR_REMOVE(&lock->holds, i);
        }
    }
    /* It was taken before the trace began. */
    if (!is_own && lock->changed == INT64_MIN)
        observe_hold(call, lock,
                     &(struct lock_hold){call->user, call->user->history, .since = INT64_MIN});
    if (!is_own && lock->late_unlocks)
        lock->late_unlocks--;
    else if (!is_own && lock->kind != LOCK_READ_WRITE)
        lock->holds.count = 0; /* one thread has released what another took */
    lock->released = call->analysis->now;
    note_change(lock, lock->released, is_shared);
}

static void acquire(const struct lock_call *call)
{
    const uint64_t status = lock_call_field(call, 1);
    const bool has_it = status == 0 || status == EOWNERDEAD;

    /* With any other status the call was refused at once, or only tried. */
    if (!has_it && status != ETIMEDOUT && status != EINTR && status != ECANCELED) {
        if (call->user->wait.lock == call->lock)
            lock_take_wait(call->user);
        return;
    }
    call->user->wait.was_busy |= !has_it && call->user->wait.lock == call->lock;

    const bool follows_unseen = end_wait(call);
    if (has_it)
        lock_take(call, call->lock, call->is_shared, follows_unseen);
}

static void release(const struct lock_call *call)
{
    if (lock_call_field(call, 1) == 0)
        lock_give_up(call, call->lock);
}

static void finish_wait(const struct lock_call *call)
{
    end_wait(call);
}

static void request_join(const struct lock_call *call)
{
    /* A thread that has ended has no id, and is not waited for. */
    if (!lock_call_field(call, 1))
        return;
    lock_begin_wait(call);
    call->user->wait.other =
        thread_in(call->analysis, call->user->thread->origin, lock_call_field(call, 1));
    call->user->wait.has_deadline = lock_call_field(call, 2);
}

static void on_call(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    const struct lock_action *action = info->detail;
    const uint64_t address = action->kind == LOCK_JOIN
                                 ? calling_site(analysis, thread, info, event)->index
                                 : integer_field(info, event, 0);
    struct lock_call call = {analysis,
                             info,
                             event,
                             lock_user_of(analysis->locks, thread),
                             lock_at(analysis->locks, action->kind, thread->pid, address),
                             action->is_shared,
                             event_stack(info, event)};

    if (!call.lock)
        return;
    if (!call.stack && call.user->wait.lock == call.lock)
        call.stack = call.user->wait.stack;
    action->apply(&call);
}

/* The wait that an event says more about, or NULL. */
static struct lock_wait *wait_meant(struct analysis *analysis, struct traced_thread *thread,
                                    const struct class_info *info, const struct ctf_event *event)
{
    struct lock_wait *wait = &lock_user_of(analysis->locks, thread)->wait;

    return wait->lock && wait->lock->address == integer_field(info, event, 0) ? wait : NULL;
}

static void on_busy(struct analysis *analysis, struct traced_thread *thread,
                    const struct class_info *info, const struct ctf_event *event)
{
    struct lock_wait *wait = wait_meant(analysis, thread, info, event);
    const uint32_t holder = integer_field(info, event, 1);

    if (!wait)
        return;
    wait->other = holder ? thread_in(analysis, thread->origin, holder) : NULL;
    wait->was_busy = wait->other != thread;
}

static void on_deadline(struct analysis *analysis, struct traced_thread *thread,
                        const struct class_info *info, const struct ctf_event *event)
{
    struct lock_wait *wait = wait_meant(analysis, thread, info, event);

    if (wait)
        wait->has_deadline = true;
}

static void on_process_exit(struct analysis *analysis, struct traced_thread *thread,
                            const struct class_info *info, const struct ctf_event *event)
{
    (void)info;
    (void)event;
    map_set(&analysis->locks->exits, thread->pid, analysis->now ?: 1);
}

#define CALL(name, kind, apply, is_shared, ...)                                     \
    {                                                                               \
        LOCK_PROVIDER ":" name, on_call, {__VA_ARGS__}, &(const struct lock_action) \
        {                                                                           \
            kind, apply, is_shared                                                  \
        }                                                                           \
    }

const struct known_event lock_events[] = {
    CALL("pthread_mutex_lock_req", LOCK_MUTEX, lock_begin_wait, false, "mutex"),
    CALL("pthread_mutex_lock_acq", LOCK_MUTEX, acquire, false, "mutex", "status"),
    CALL("pthread_mutex_trylock", LOCK_MUTEX, acquire, false, "mutex", "status"),
    CALL("pthread_mutex_unlock", LOCK_MUTEX, release, false, "mutex", "status"),
    CALL("read_req", LOCK_READ_WRITE, lock_begin_wait, true, "lock"),
    CALL("read_acq", LOCK_READ_WRITE, acquire, true, "lock", "status"),
    CALL("write_req", LOCK_READ_WRITE, lock_begin_wait, false, "lock"),
    CALL("write_acq", LOCK_READ_WRITE, acquire, false, "lock", "status"),
    CALL("rwlock_unlock", LOCK_READ_WRITE, release, false, "lock"),
    CALL("spin_req", LOCK_SPIN, lock_begin_wait, false, "lock"),
    CALL("spin_acq", LOCK_SPIN, acquire, false, "lock", "status"),
    CALL("spin_unlock", LOCK_SPIN, release, false, "lock"),
    CALL("sem_req", LOCK_SEMAPHORE, lock_begin_wait, false, "lock"),
    CALL("sem_acq", LOCK_SEMAPHORE, acquire, false, "lock", "status"),
    {LOCK_PROVIDER ":busy", on_busy, .fields = {"lock", "holder"}},
    {LOCK_PROVIDER ":deadline", on_deadline, .fields = {"lock"}},
    CALL("cond_req", LOCK_CONDITION, condition_wait, false, "cond", "mutex"),
    CALL("cond_acq", LOCK_CONDITION, condition_return, false, "cond", "status", "mutex", "overdue"),
    CALL("cond_signal", LOCK_CONDITION, condition_signal, false, "cond"),
    CALL("cond_broadcast", LOCK_CONDITION, condition_broadcast, false, "cond"),
    CALL("barrier_req", LOCK_BARRIER, lock_begin_wait, false, "barrier"),
    CALL("barrier_acq", LOCK_BARRIER, finish_wait, false, "barrier"),
    CALL("join_req", LOCK_JOIN, request_join, false, "thread", "tid", "has_deadline"),
    CALL("join_acq", LOCK_JOIN, finish_wait, false, "thread"),
    CALL("once_req", LOCK_ONCE, lock_begin_wait, false, "once"),
    CALL("once_acq", LOCK_ONCE, finish_wait, false, "once"),
    CALL("futex_req", LOCK_FUTEX, lock_begin_wait, false, "futex"),
    CALL("futex_acq", LOCK_FUTEX, finish_wait, false, "futex"),
    {LOCK_PROVIDER ":exit", .handle = on_process_exit},
    {LOCK_PROVIDER ":*", .handle = NULL},
    {0},
};

void locks_forget_thread(struct analysis *analysis, const struct traced_thread *thread)
{
    struct lock_user *user = map_get_pointer(&analysis->locks->users_by_thread, (uintptr_t)thread);

    if (!user)
        return;
    lock_take_wait(user);
    user->history++;
}

char *lock_name(struct analysis *analysis, const struct lock *lock, int64_t time)
{
    return variable_name(&analysis->activities, lock->pid, lock->address, time);
}

char *site_label(const struct activity *site)
{
    return site->source ? format_string("%s (%s)", site->name, site->source)
                        : copy_string(site->name);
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
