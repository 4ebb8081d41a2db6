#include "report/locks.h"

#include "control/hash.h"
#include "text/units.h"

enum {
    MOST_LOCKS = 100000
};

struct lock {
    uint32_t pid;
    uint64_t address;
    const struct thread *holder;
    int64_t held_since;
    uint64_t acquired, contended, waited, longest_wait;
    int64_t longest_wait_end;
    const struct activity *longest_waiter; /* a site, or NULL */
};

struct lock_waiter {
    struct lock *awaited;
    int64_t awaited_since;
    bool found_held;
};

struct lock_usage {
    VECTOR(struct lock *) all;
    struct map by_address, waiters;
    bool overflowed;
};

static struct lock_waiter *waiter_of(struct lock_usage *locks, const struct thread *thread)
{
    if (!map_get(&locks->waiters, (uintptr_t)thread))
        map_set_pointer(&locks->waiters, (uintptr_t)thread, NEW(struct lock_waiter));
    return map_get_pointer(&locks->waiters, (uintptr_t)thread);
}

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
    struct lock *lock = map_get_pointer(&analysis->locks->by_address, key);

    if (lock)
        return lock;
    if (analysis->locks->all.count == MOST_LOCKS) {
        analysis->locks->overflowed = true;
        return NULL;
    }
    *VECTOR_ADD(&analysis->locks->all) = lock = NEW(struct lock);
    *lock = (struct lock){.pid = thread->pid, .address = identity[1]};
    map_set_pointer(&analysis->locks->by_address, key, lock);
    return lock;
}

static void on_lock_request(struct analysis *analysis, struct thread *thread,
                            const struct meaning *meaning, const struct event *event)
{
    struct lock *lock = lock_of(analysis, thread, meaning, event);
    struct lock_waiter *waiter = waiter_of(analysis->locks, thread);

    analysis->lacks_thread_ids |= !thread->tid;
    waiter->awaited = lock;
    waiter->awaited_since = analysis->now;
    waiter->found_held = lock && lock->holder && lock->holder != thread;
}

static void on_lock_acquired(struct analysis *analysis, struct thread *thread,
                             const struct meaning *meaning, const struct event *event)
{
    struct lock *lock = lock_of(analysis, thread, meaning, event);
    struct lock_waiter *waiter = waiter_of(analysis->locks, thread);
    bool was_awaited = TAKE(waiter->awaited) == lock;
    uint64_t status = integer_field(meaning, event, 1);

    if (!lock || (status != 0 && status != EOWNERDEAD))
        return;

    uint64_t wait = was_awaited ? analysis->now - waiter->awaited_since : 0;
    if (wait >= SHORTEST_WAIT_NS &&
        (waiter->found_held || lock->held_since > waiter->awaited_since)) {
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
static void on_unlock(struct analysis *analysis, struct thread *thread,
                      const struct meaning *meaning, const struct event *event)
{
    struct lock *lock = lock_of(analysis, thread, meaning, event);

    if (lock && lock->holder == thread && integer_field(meaning, event, 1) == 0)
        lock->holder = NULL;
}

const struct known_event lock_events[] = {
    {"lttng_ust_pthread:pthread_mutex_lock_req", on_lock_request, {"mutex"}},
    {"lttng_ust_pthread:pthread_mutex_lock_acq", on_lock_acquired, {"mutex", "status"}},
    {"lttng_ust_pthread:pthread_mutex_trylock", on_lock_acquired, {"mutex", "status"}},
    {"lttng_ust_pthread:pthread_mutex_unlock", on_unlock, {"mutex", "status"}},
    {0},
};

static void add_locks(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->locks->all) {
        const struct lock *lock = *each;

        if (!lock->contended)
            continue;

        const struct activity *site = lock->longest_waiter;
        char *name =
            variable_name(&analysis->activities, lock->pid, lock->address, lock->longest_wait_end);
        char *waiter = site->source ? format_string("%s (%s)", site->name, site->source)
                                    : copy_string(site->name);
        ADD_ROW(table, NUMBER(lock->waited), NUMBER(lock->contended), NUMBER(lock->acquired),
                NUMBER(lock->longest_wait), TEXT(table_keep(table, name)),
                TEXT(table_keep(table, waiter)));
    }
}

const struct table_layout lock_tables[] = {
    {"locks",
     "Contended locks",
     {{"total", "Waited", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"calls", "Taken", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"name", "Mutex", COLUMN_TEXT},
      {"source", "Longest wait in", COLUMN_TEXT}},
     .fill = add_locks},
    {0},
};

void locks_forget_thread(struct analysis *analysis, const struct thread *thread)
{
    free((void *)(uintptr_t)map_remove(&analysis->locks->waiters, (uintptr_t)thread));
}

void locks_finish(struct analysis *analysis)
{
    VECTOR_FOR_EACH(thread, &analysis->threads)
        locks_forget_thread(analysis, *thread);
}

void locks_caveats(const struct analysis *analysis, string_vector *caveats)
{
    if (analysis->locks->overflowed)
        *VECTOR_ADD(caveats) =
            format_string("Only the first %s mutexes are followed.", show_count(MOST_LOCKS).text);
}

struct lock_usage *lock_usage_new(void)
{
    return NEW(struct lock_usage);
}

void lock_usage_free(struct lock_usage *locks)
{
    for (size_t i = 0; i < locks->waiters.capacity; i++)
        free((void *)(uintptr_t)locks->waiters.entries[i].value);
    VECTOR_FOR_EACH(lock, &locks->all)
        free(*lock);
    VECTOR_FREE(&locks->all);
    map_free(&locks->by_address);
    map_free(&locks->waiters);
    free(locks);
}
