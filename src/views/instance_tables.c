/* The rows of the report's tables that list single things: the slowest spans, and processes. */
#include "views/tables.h"
#include "views/text/brief.h"

#include <sys/param.h>

static bool has_slowest(const struct activity *activity)
{
    return activity->kind == ACTIVITY_SPAN && activity->slowest && !activity->ambiguous;
}

void add_slowest(struct analysis *analysis, struct table *table)
{
    size_t span_count = 0;

    VECTOR_FOR_EACH(activity, &analysis->activities.all)
        span_count += has_slowest(*activity);
    /* The rows that are shown go to all spans, and not all to those that are long by nature. */
    const size_t each =
        table->most_rows && span_count ? MAX(table->most_rows / span_count, 1) : SLOWEST_KEPT;

    VECTOR_FOR_EACH(activity, &analysis->activities.all) {
        const struct slowest *slowest = has_slowest(*activity) ? (*activity)->slowest : NULL;

        for (size_t i = 0; slowest && i < MIN(slowest->count, each); i++) {
            const struct slow_instance *slow = &slowest->items[i];
            struct table_row *row =
                ADD_ROW(table, NUMBER(slow->instance.duration), NUMBER(slow->instance.begin),
                        TEXT(table_keep(table, thread_label(analysis, slow->instance.thread))),
                        TEXT((*activity)->name),
                        TEXT(table_keep(table, brief_fields(&slow->begin_event.event,
                                                            &slow->end_event.event))));

            row->activity = *activity;
            row->instance = slow->instance;
        }
    }
}

struct process_totals {
    const struct traced_thread *first;
    uint64_t events, threads;
    int64_t begin, end;
};

void add_processes(struct analysis *analysis, struct table *table)
{
    VECTOR(struct process_totals) processes = {0};
    struct map places = {0};

    VECTOR_FOR_EACH(each, &analysis->threads) {
        const struct traced_thread *thread = *each;

        if (!thread->knows_pid || !thread->pid || !thread->event_count ||
            !thread_was_followed(analysis, thread))
            continue;
        if (!map_get(&places, thread->pid)) {
            *VECTOR_ADD(&processes) = (struct process_totals){
                map_get_pointer(&analysis->threads_by_tid, thread->pid) ?: thread,
                .begin = INT64_MAX, .end = INT64_MIN};
            map_set(&places, thread->pid, processes.count);
        }

        struct process_totals *process = &processes.items[map_get(&places, thread->pid) - 1];
        if (!*process->first->name)
            process->first = thread;
        process->events += thread->event_count;
        process->threads += thread->tid != 0;
        process->begin = MIN(process->begin, thread->first_seen);
        process->end = MAX(process->end, MIN(thread->last_seen, analysis->now));
    }
    VECTOR_FOR_EACH(process, &processes) {
        struct traced_thread named = *process->first;

        named.tid = named.pid;
        named.own_tid = named.own_pid ?: named.own_tid;
        if (!*named.name)
            strcpy(named.name, "process");

        struct table_row *row =
            ADD_ROW(table, NUMBER(process->events), NUMBER(process->threads ?: NO_NUMBER),
                    NUMBER(process->begin), NUMBER(process->end - process->begin),
                    TEXT(table_keep(table, thread_label(analysis, &named))));
        row->instance = (struct instance){process->first, process->begin, 0};
    }
    VECTOR_FREE(&processes);
    map_free(&places);
}
