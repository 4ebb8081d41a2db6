/* The waits that outlasted the trace, who was in their way, and the cycles among them. */
#include "analysis/locks/lock_usage.h"
#include "base/buffer.h"

#include <sys/param.h>

enum {
    MOST_DEADLOCKS_TOLD = 10,
    MOST_THREADS_TOLD = 8,
    MOST_BLOCKERS = 64, /* readers of one lock */
};

static void find_blockers(struct lock_usage *locks, struct stuck_wait *stuck)
{
    const struct lock_wait *wait = &stuck->wait;

    VECTOR_FOR_EACH(hold, &wait->lock->holds)
        if (hold_blocks(hold, wait) && stuck->blockers.count < MOST_BLOCKERS)
            *VECTOR_ADD(&stuck->blockers) = *hold;

    /* A snapshot may no longer have the holder's events, but the waiter saw who it was. */
    if (!stuck->blockers.count && wait->other && wait->lock->changed <= wait->since)
        *VECTOR_ADD(&stuck->blockers) =
            (struct lock_hold){.user = lock_user_of(locks, wait->other)};
}

/* A thread that a condition variable has woken waits for nothing but its mutex. */
static void turn_to_mutex(struct analysis *analysis, const struct lock_user *user,
                          struct lock_wait *wait)
{
    if (!wait->is_woken || !wait->mutex || !wait->mutex->holds.count)
        return;
    lock_count_wait(analysis, user->thread, wait, wait->woken_at);
    wait->lock = wait->mutex;
    wait->since = wait->woken_at;
    wait->other = NULL;
}

static void list_stuck(struct analysis *analysis, struct lock_user *user, int64_t trace_end)
{
    struct lock_usage *locks = analysis->locks;
    struct stuck_wait stuck = {.thread = user->thread, .wait = user->wait};
    struct lock_wait *wait = &stuck.wait;
    const int64_t exited = (int64_t)map_get(&locks->exits, user->thread->pid);
    const int64_t end = exited && exited >= wait->since ? exited : trace_end;

    /* A process that ended before the range has no time in it. */
    if (end <= analysis->range_begin)
        return;
    turn_to_mutex(analysis, user, wait);
    find_blockers(locks, &stuck);
    if (stuck.blockers.count)
        wait->holder_site = stuck.blockers.items[0].site;
    if (is_condition(wait->lock->kind) || wait->was_busy || stuck.blockers.count)
        stuck.duration = lock_count_wait(analysis, user->thread, wait, end);
    else
        stuck.duration = (uint64_t)end - wait->since;
    *VECTOR_ADD(&locks->stuck) = stuck;
    user->stuck_index = locks->stuck.count;
}

struct deadlock_step {
    struct stuck_wait *stuck;
    size_t next_blocker;
};

static void tell_step(struct analysis *analysis, struct buffer *text,
                      const struct deadlock_step *step)
{
    const struct lock_wait *wait = &step->stuck->wait;
    const struct lock_hold *blocker = &step->stuck->blockers.items[step->next_blocker - 1];
    AUTO_FREE char *waiter = thread_label(analysis, step->stuck->thread);
    AUTO_FREE char *holder = thread_label(analysis, blocker->user->thread);
    AUTO_FREE char *site = site_label(wait->site);

    if (wait->lock->kind == LOCK_JOIN) {
        buffer_printf(text, " %s waits in %s for %s to end.", waiter, site, holder);
    } else {
        AUTO_FREE char *name = lock_name(analysis, wait->lock, wait->since);

        buffer_printf(text, " %s waits in %s for %s, which %s holds.", waiter, site, name,
                      blocker->user->thread == step->stuck->thread ? "it already" : holder);
    }
}

static void name_deadlock(struct analysis *analysis, const struct deadlock_step *circle,
                          size_t count, uint32_t number)
{
    AUTO_BUFFER struct buffer text = {0};
    bool is_selected = false;

    for (size_t i = 0; i < count; i++) {
        circle[i].stuck->deadlock = number;
        is_selected |= circle[i].stuck->wait.is_selected;
    }
    if (!is_selected || analysis->locks->deadlocks.count == MOST_DEADLOCKS_TOLD)
        return;
    buffer_append_string(&text, "DEADLOCK:");
    for (size_t i = 0; i < MIN(count, MOST_THREADS_TOLD); i++)
        tell_step(analysis, &text, &circle[i]);
    if (count > MOST_THREADS_TOLD)
        buffer_printf(&text, " The deadlock goes on through %zu more threads.",
                      count - MOST_THREADS_TOLD);
    *VECTOR_ADD(&analysis->locks->deadlocks) = buffer_take(&text);
}

/* A search in depth, with a path of its own because a chain may be as long as there are threads. */
static void find_deadlocks(struct analysis *analysis)
{
    const size_t searched = SIZE_MAX;
    struct lock_usage *locks = analysis->locks;
    /* For each wait, its place on the path plus one. */
    AUTO_FREE size_t *places = allocate(locks->stuck.count, sizeof *places);
    AUTO_FREE struct deadlock_step *path = allocate(locks->stuck.count, sizeof *path);
    uint32_t found = 0;

    for (size_t first = 0, depth = 0; first < locks->stuck.count; first++) {
        if (places[first])
            continue;
        path[0] = (struct deadlock_step){&locks->stuck.items[first], 0};
        for (places[first] = depth = 1; depth;) {
            struct deadlock_step *step = &path[depth - 1];
            const struct stuck_wait *stuck = step->stuck;

            if (stuck->wait.has_deadline || step->next_blocker == stuck->blockers.count) {
                places[stuck - locks->stuck.items] = searched;
                depth--;
                continue;
            }

            const size_t next = stuck->blockers.items[step->next_blocker++].user->stuck_index;
            if (!next || places[next - 1] == searched || locks->stuck.items[next - 1].deadlock ||
                (places[next - 1] == depth && stuck->wait.lock->is_recursive))
                continue;
            if (places[next - 1]) {
                name_deadlock(analysis, &path[places[next - 1] - 1], depth - places[next - 1] + 1,
                              ++found);
            } else {
                path[depth] = (struct deadlock_step){&locks->stuck.items[next - 1], 0};
                places[next - 1] = ++depth;
            }
        }
    }
}

/* A hung program has no later events, so this is known only from what was noted beside them. */
static int64_t end_of_recording(const struct analysis *analysis, const struct traced_thread *thread,
                                int64_t packets_end)
{
    const int64_t saved = (int64_t)map_get(&analysis->saves.running_until, thread->pid);
    const int64_t stopped =
        thread->life ? (int64_t)map_get(&analysis->names.ends, thread->life->run) : 0;
    const int64_t end = stopped ?: saved ?: MAX(packets_end, analysis->now);

    return MAX(thread->last_seen, MIN(end, analysis->range_end));
}

void locks_finish(struct analysis *analysis, int64_t packets_end)
{
    struct lock_usage *locks = analysis->locks;

    /* Finding a holder may add a user. */
    for (size_t i = 0; i < locks->users.count; i++) {
        struct lock_user *user = locks->users.items[i];

        if (user->wait.lock)
            list_stuck(analysis, user, end_of_recording(analysis, user->thread, packets_end));
    }
    find_deadlocks(analysis);
}
