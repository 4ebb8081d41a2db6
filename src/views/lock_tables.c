#include "analysis/lock_usage.h"
#include "base/units.h"

static const char *const kind_names[] = {
    [LOCK_MUTEX] = "mutex",         [LOCK_READ_WRITE] = "rwlock",   [LOCK_SPIN] = "spinlock",
    [LOCK_SEMAPHORE] = "semaphore", [LOCK_CONDITION] = "condition", [LOCK_BARRIER] = "barrier",
    [LOCK_JOIN] = "join",           [LOCK_ONCE] = "once",           [LOCK_FUTEX] = "futex",
};

char *lock_name(struct analysis *analysis, const struct lock *lock, int64_t time)
{
    return variable_name(&analysis->activities, lock->pid, lock->address, time);
}

char *site_label(const struct activity *site)
{
    return site->source ? format_string("%s (%s)", site->name, site->source)
                        : copy_string(site->name);
}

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

static void add_locks(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->locks->all) {
        const struct lock *lock = *each;

        if (lock->waits && !is_condition(lock->kind))
            ADD_ROW(table, NUMBER(lock->waited), NUMBER(lock->waits), NUMBER(lock->acquired),
                    NUMBER(lock->longest.duration), TEXT(kind_names[lock->kind]),
                    name_cell(analysis, table, lock, &lock->longest),
                    site_cell(table, lock->longest.site),
                    site_cell(table, lock->longest.holder_site));
    }
}

static void add_conditions(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->locks->all) {
        const struct lock *lock = *each;

        if (lock->waits && is_condition(lock->kind))
            ADD_ROW(table, NUMBER(lock->waited), NUMBER(lock->waits),
                    NUMBER(lock->longest.duration), TEXT(kind_names[lock->kind]),
                    name_cell(analysis, table, lock, &lock->longest),
                    site_cell(table, lock->longest.site));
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

static void add_stuck(struct analysis *analysis, struct table *table)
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
                    TEXT(table_keep(table, describe_blockers(analysis, stuck))));
    }
}

const struct table_layout lock_tables[] = {
    {"locks",
     "Contended locks",
     {{"total", "Waited", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"calls", "Taken", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "Lock", COLUMN_TEXT},
      {"source", "Longest wait in", COLUMN_TEXT},
      {"holder", "Held by", COLUMN_TEXT}},
     .fill = add_locks},
    {"conditions",
     "Waits for something to happen",
     {{"total", "Waited", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "For", COLUMN_TEXT},
      {"source", "Longest wait in", COLUMN_TEXT}},
     .fill = add_conditions},
    {"stuck",
     "Waits that never ended",
     {{"total", "Waited", COLUMN_DURATION},
      {"cycle", "Cycle", COLUMN_COUNT},
      {"thread", "Thread", COLUMN_TEXT},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "For", COLUMN_TEXT},
      {"source", "In", COLUMN_TEXT},
      {"holder", "Held by", COLUMN_TEXT}},
     .fill = add_stuck},
    {0},
};

void locks_caveats(const struct analysis *analysis, string_vector *caveats)
{
    VECTOR_FOR_EACH(deadlock, &analysis->locks->deadlocks)
        *VECTOR_ADD(caveats) = copy_string(*deadlock);
    if (analysis->locks->overflowed)
        *VECTOR_ADD(caveats) =
            format_string("Only the first %s locks, and as many conditions, are followed.",
                          show_count(MOST_LOCKS).text);
}
