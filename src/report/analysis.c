#include "report/handlers.h"
#include "report/heap.h"
#include "report/locks.h"

#include <sys/param.h>

enum {
    MOST_WARNINGS = 100
};

static void cut(struct analysis *analysis, bool is_kernel)
{
    if (is_kernel) {
        scheduling_cut(analysis);
        return;
    }
    VECTOR_FOR_EACH(thread, &analysis->threads)
        calls_cut(analysis, *thread);
}

/*
 * A trace tells only between which two packets' ends events were lost, and not of which threads.
 * So no call of any thread is paired across either of those moments.
 */
static void on_loss(void *context, const struct loss *loss)
{
    struct analysis *analysis = context;
    bool is_kernel = is_kernel_trace(loss->stream->trace);

    analysis->lost_events += loss->events;
    analysis->lost_packets += loss->packets;
    analysis->losses++;
    cut(analysis, is_kernel);
    if (!loss->has_time)
        return;
    *VECTOR_ADD(&analysis->gaps) = (struct gap){loss->end, is_kernel};
    analysis->next_gap_end = MIN(analysis->next_gap_end, loss->end);
    if (analysis->observer)
        analysis->observer->on_loss(analysis->observer->context, loss->begin, loss->end);
}

static void pass_gaps(struct analysis *analysis)
{
    analysis->next_gap_end = INT64_MAX;
    for (size_t i = analysis->gaps.count; i-- > 0;) {
        struct gap gap = analysis->gaps.items[i];

        /* An event at the very end of a packet may be on either side of the gap. */
        if (gap.end <= analysis->now)
            cut(analysis, gap.is_kernel);
        if (gap.end < analysis->now)
            VECTOR_REMOVE(&analysis->gaps, i);
        else
            analysis->next_gap_end = MIN(analysis->next_gap_end, gap.end);
    }
}

static void on_late_start(void *context, const struct stream *stream, int64_t begin)
{
    horizons_add(&((struct analysis *)context)->horizons, stream, begin);
}

static inline bool is_before_horizon(struct analysis *analysis, const struct meaning *meaning,
                                     const struct event *event)
{
    return event->time < analysis->horizons.latest && meaning->handle != on_process_name &&
           event->time < horizon_of(&analysis->horizons, event->stream);
}

static void on_warning(void *context, struct error *warning)
{
    struct analysis *analysis = context;

    if (analysis->warnings.count < MOST_WARNINGS)
        *VECTOR_ADD(&analysis->warnings) = warning;
    else
        error_free(warning);
}

/* `last` is the thread of the event before, which is usually this one's too. */
static inline struct thread *thread_of(struct analysis *analysis, const struct meaning *meaning,
                                       const struct event *event, struct thread *last)
{
    uint32_t tid = 0;

    if (meaning->tid) {
        tid = event_value(event, meaning->tid)->integer;
    } else if (meaning->is_kernel) {
        const struct cpu *cpu = cpu_of(analysis, meaning, event);

        tid = cpu && cpu->thread ? cpu->thread->tid : 0;
    }
    return last && last->tid == tid ? last : thread_with_id(analysis, tid);
}

static inline void update_thread(struct analysis *analysis, struct thread *thread,
                                 const struct meaning *meaning, const struct event *event)
{
    if (meaning->pid) {
        uint32_t pid = event_value(event, meaning->pid)->integer;

        /* The id has gone to a thread of another process. */
        if (pid != thread->pid && thread->knows_pid && thread->tid)
            calls_cut(analysis, thread);
        thread->pid = pid;
        thread->knows_pid = true;
    }
    if (meaning->thread_name)
        thread_rename(thread, event_value(event, meaning->thread_name));
    if (!thread->has_own_events && (!meaning->is_kernel || meaning->subject))
        analysis->has_own_events = thread->has_own_events = true;
}

static void read_events(struct analysis *analysis, struct reader *reader, struct meaning *meanings)
{
    const struct observer *observer = analysis->observer;
    const struct event *event = reader_next(reader);
    struct thread *thread = NULL;

    analysis->begin = analysis->now = event ? event->time : 0;
    for (; event; event = reader_next(reader)) {
        struct meaning *meaning = &meanings[event->class->index];

        /* Durations stay positive even in a trace whose clock steps back, or leaps centuries. */
        if (event->time > analysis->now && (uint64_t)event->time - analysis->begin <= INT64_MAX)
            analysis->now = event->time;
        if (analysis->now >= analysis->next_gap_end)
            pass_gaps(analysis);
        meaning->count++;
        thread = thread_of(analysis, meaning, event, thread);
        if (!thread) {
            analysis->events_past_thread_limit++;
            continue;
        }
        update_thread(analysis, thread, meaning, event);
        if (observer)
            observer->on_event(observer->context, thread, meaning, event);
        if (meaning->handle && is_before_horizon(analysis, meaning, event))
            analysis->events_before_horizon++;
        else if (meaning->handle)
            meaning->handle(analysis, thread, meaning, event);
        thread->last_seen = analysis->now;
    }
}

struct error *analysis_run(const struct report_request *request, const struct observer *observer,
                           struct analysis **result)
{
    struct analysis *analysis = *result = NEW(struct analysis);
    const struct reader_options options = {
        .has_range = request->reading.has_range,
        .begin = request->reading.begin,
        .end = request->reading.end,
        .context = analysis,
        .on_loss = on_loss,
        .on_late_start = on_late_start,
        .on_warning = on_warning,
    };
    AUTO(reader_close) struct reader *reader = NULL;

    analysis->observer = observer;
    analysis->next_gap_end = INT64_MAX;
    analysis->horizons.latest = INT64_MIN;
    analysis->activities.extractor = request->extractor;
    analysis->heap = heap_usage_new();
    analysis->locks = lock_usage_new();
    tree_start(&analysis->tree);
    TRY(modules_read(request->paths, &analysis->activities.modules));
    TRY(reader_open(request->paths, &options, &reader));

    size_t class_count = reader_class_count(reader);
    AUTO_FREE struct meaning *meanings = allocate(class_count, sizeof *meanings);
    for (size_t i = 0; i < class_count; i++)
        meaning_of_class(analysis, reader_class(reader, i), &meanings[i]);

    read_events(analysis, reader, meanings);
    TRY(reader_take_error(reader));

    for (size_t i = 0; i < class_count; i++) {
        meanings[i].event->count += meanings[i].count;
        analysis->event_count += meanings[i].count;
    }
    locks_finish(analysis);
    cut(analysis, true);
    cut(analysis, false);
    tree_finish(&analysis->tree);
    return NULL;
}

void analysis_free(struct analysis *analysis)
{
    VECTOR_FOR_EACH(warning, &analysis->warnings)
        error_free(*warning);
    VECTOR_FOR_EACH(thread, &analysis->threads)
        thread_free(*thread);
    VECTOR_FREE(&analysis->gaps);
    VECTOR_FREE(&analysis->warnings);
    VECTOR_FREE(&analysis->threads);
    VECTOR_FREE(&analysis->cpus);
    VECTOR_FREE(&analysis->stalls);
    map_free(&analysis->threads_by_tid);
    heap_usage_free(analysis->heap);
    lock_usage_free(analysis->locks);
    map_free(&analysis->stalls_by_pair);
    horizons_free(&analysis->horizons);
    tree_free(&analysis->tree);
    activities_free(&analysis->activities);
    free(analysis);
}
