#include "analysis/unfinished.h"

#include "analysis/calls.h"
#include "analysis/locks/locks.h"
#include "analysis/spans/spans.h"

#include <sys/param.h>

bool count_partial(struct analysis *analysis, enum beginning beginning, bool is_selected,
                   bool has_end, uint64_t duration)
{
    if (analysis->is_before_range)
        return false;
    if (beginning == BEGINNING_DOUBTFUL) {
        analysis->unstarted_calls +=
            has_end && analysis->beginning == BEGINNING_KNOWN && analysis->is_selected;
        return false;
    }
    /* With no time in the range, it is what a process that ended earlier had left open. */
    if (!is_selected || (beginning == BEGINNING_BEFORE_RANGE && !duration))
        return false;
    if (has_end || analysis->is_past_range)
        analysis->calls_cut_to_range++;
    else
        analysis->unfinished_calls++;
    return true;
}

void thread_cut(struct analysis *analysis, struct traced_thread *thread)
{
    calls_end_unfinished(analysis, thread, thread->last_seen);
    spans_end_unfinished(analysis, thread, thread->last_seen);
    locks_forget_thread(analysis, thread);
}

void process_cut(struct analysis *analysis, const struct traced_thread *process)
{
    VECTOR_FOR_EACH(thread, &analysis->threads) {
        if (!process || (*thread)->pid == process->pid)
            thread_cut(analysis, *thread);
    }
    calls_end_fibers(analysis, process);
    spans_end_loose(analysis, process);
}

static int64_t process_last_seen(const struct analysis *analysis,
                                 const struct traced_thread *thread)
{
    const struct traced_thread *latest = map_get_pointer(&analysis->latest_threads, thread->pid);

    return MAX(latest->last_seen, thread->last_seen);
}

void list_open(struct analysis *analysis, struct still_open open, int64_t since)
{
    const int64_t until = process_last_seen(analysis, open.thread);

    if (analysis->open.count == MOST_LISTED_OPEN || analysis->is_past_range ||
        (open.beginning == BEGINNING_BEFORE_RANGE && until <= since))
        return;
    open.duration = until > since ? (uint64_t)until - since : 0;
    open.begin = since;
    *VECTOR_ADD(&analysis->open) = open;
}

/* From a snapshot, or from `record` if a signal ended the command. 0 if neither says. */
static int64_t known_to_run_until(const struct analysis *analysis,
                                  const struct traced_thread *thread)
{
    const int64_t killed_at =
        thread->life ? map_get(&analysis->names.killed, thread->life->run + thread->life->pid) : 0;

    if (thread->calls->is_leaving)
        return 0;
    return MAX(killed_at, (int64_t)map_get(&analysis->saves.running_until, thread->pid));
}

void unfinished_close(struct analysis *analysis)
{
    analysis->end = analysis->now;
    VECTOR_FOR_EACH(each, &analysis->threads) {
        struct traced_thread *thread = *each;
        const int64_t running_until = known_to_run_until(analysis, thread);
        const struct traced_thread *latest =
            map_get_pointer(&analysis->latest_threads, thread->pid);

        if (running_until)
            thread->last_seen = MAX(thread->last_seen, MIN(running_until, analysis->range_end));
        if (!latest || thread->last_seen > latest->last_seen)
            map_set_pointer(&analysis->latest_threads, thread->pid, thread);
        if (thread->span_levels || thread->calls->frames.count)
            analysis->end = MAX(analysis->end, thread->last_seen);
    }
    spans_list_open(analysis);
    calls_list_open(analysis);
    process_cut(analysis, NULL);
}

struct activity *innermost_activity(const struct traced_thread *thread)
{
    const struct call_frame *top = top_of(thread->calls);

    return spans_innermost(thread)
               ?: top && top->beginning != BEGINNING_DOUBTFUL ? top->activity
                                                              : NULL;
}

uint64_t innermost_id(const struct traced_thread *thread)
{
    const struct call_frame *top = top_of(thread->calls);

    return MAX(spans_innermost_id(thread), top ? top->id : 0);
}
