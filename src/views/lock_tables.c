/* The rows of the report's tables of locks, of conditions, and of waits that never ended. */
#include "analysis/locks/lock_usage.h"
#include "views/stack_cell.h"

static const char *const kind_names[] = {
    [LOCK_MUTEX] = "mutex",         [LOCK_READ_WRITE] = "rwlock",   [LOCK_SPIN] = "spinlock",
    [LOCK_SEMAPHORE] = "semaphore", [LOCK_CONDITION] = "condition", [LOCK_BARRIER] = "barrier",
    [LOCK_JOIN] = "join",           [LOCK_ONCE] = "once",           [LOCK_FUTEX] = "futex",
};

static union table_cell site_cell(struct table *table, const struct activity *site)
{
    return (union table_cell)TEXT(site ? table_keep(table, site_label(site)) : NULL);
}

/* What was waited for: a variable, or the thread that was joined. */
static union table_cell name_cell(struct analysis *analysis, struct table *table,
                                  const struct lock *lock, const struct lock_wait_summary *wait)
{
    if (lock->kind != LOCK_JOIN)
        return (union table_cell)TEXT(table_keep(table, lock_name(analysis, lock, wait->since)));
    return (union table_cell)TEXT(
        wait->joined ? table_keep(table, thread_label(analysis, wait->joined)) : "a thread");
}

static struct instance longest_wait(const struct lock *lock)
{
    return (struct instance){lock->longest.waiter, lock->longest.since, lock->longest.duration};
}

void add_locks(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->locks->all) {
        const struct lock *lock = *each;

        if (lock->waits && !is_condition(lock->kind))
            ADD_ROW(table, NUMBER(lock->waited), NUMBER(lock->waits), NUMBER(lock->acquired),
                    NUMBER(lock->longest.duration), TEXT(kind_names[lock->kind]),
                    name_cell(analysis, table, lock, &lock->longest),
                    site_cell(table, lock->longest.site),
                    site_cell(table, lock->longest.holder_site),
                    stack_cell(analysis, table, lock->longest.stack),
                    stack_cell(analysis, table, lock->longest.holder_stack))
                ->instance = longest_wait(lock);
    }
}

void add_conditions(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->locks->all) {
        const struct lock *lock = *each;

        if (lock->waits && is_condition(lock->kind))
            ADD_ROW(table, NUMBER(lock->waited), NUMBER(lock->waits),
                    NUMBER(lock->longest.duration), TEXT(kind_names[lock->kind]),
                    name_cell(analysis, table, lock, &lock->longest),
                    site_cell(table, lock->longest.site),
                    stack_cell(analysis, table, lock->longest.stack))
                ->instance = longest_wait(lock);
    }
}

static char *describe_blockers(const struct analysis *analysis, const struct stuck_wait *stuck)
{
    if (!stuck->blockers.count || stuck->wait.lock->kind == LOCK_JOIN)
        return NULL;

    const struct lock_hold *first = &stuck->blockers.items[0];
    AUTO_FREE char *thread = thread_label(analysis, first->user->thread);
    AUTO_FREE char *site = first->site ? site_label(first->site) : NULL;

    return format_string("%s%s%s%s", thread, site ? " in " : "", site ?: "",
                         stuck->blockers.count > 1 ? " and other readers" : "");
}

void add_stuck(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(stuck, &analysis->locks->stuck) {
        const struct lock_wait *wait = &stuck->wait;
        const struct lock_wait_summary summary = {.since = wait->since, .joined = wait->other};

        /* A wait that goes on past the range is only cut short. */
        if (wait->is_selected &&
            (stuck->deadlock || !(wait->is_doubtful || analysis->is_past_range)))
            ADD_ROW(table, NUMBER(stuck->duration), NUMBER(stuck->deadlock ?: NO_NUMBER),
                    TEXT(table_keep(table, thread_label(analysis, stuck->thread))),
                    TEXT(kind_names[wait->lock->kind]),
                    name_cell(analysis, table, wait->lock, &summary), site_cell(table, wait->site),
                    TEXT(table_keep(table, describe_blockers(analysis, stuck))),
                    stack_cell(analysis, table, wait->stack),
                    stack_cell(analysis, table,
                               stuck->blockers.count ? stuck->blockers.items[0].stack : STACK_NONE))
                ->instance = (struct instance){stuck->thread, wait->since, stuck->duration};
    }
}
