#include "analysis/call_runs.h"
#include "analysis/calls.h"
#include "analysis/heap.h"
#include "analysis/locks/lock_usage.h"
#include "analysis/ros2/ros2.h"
#include "analysis/runs.h"
#include "analysis/sampling/sampling.h"
#include "analysis/scheduling.h"
#include "analysis/selection/event_choice.h"
#include "analysis/spans/event_pairs.h"
#include "analysis/spans/spans.h"
#include "analysis/threads.h"
#include "analysis/unfinished.h"
#include "base/hash.h"
#include "shared/sample_events.h"

#include <sys/param.h>

enum {
    MOST_WARNINGS = 100,
};

static void cut(struct analysis *analysis, bool is_kernel)
{
    if (is_kernel)
        scheduling_cut(analysis);
    else
        process_cut(analysis, NULL);
}

/*
 * A trace tells only between which two packets' ends events were lost, and not of which threads.
 * So no call of any thread is paired across either of those moments.
 */
static void on_loss(void *context, const struct loss *loss)
{
    struct analysis *analysis = context;
    bool is_kernel = is_kernel_trace(loss->stream->trace);
    const bool is_in_range = !loss->has_time || loss->end >= analysis->range_begin;

    if (loss->has_time && loss->begin > analysis->range_end)
        return;
    if (is_in_range) {
        analysis->lost_events += loss->events;
        analysis->lost_packets += loss->packets;
        analysis->losses++;
    }
    /* The sampler's own events tell what its losses broke off. */
    const bool is_sampled = sampling_owns_trace(analysis, loss->stream->trace);
    analysis->pairing.lacks_beginnings |= !is_kernel && !is_sampled;
    if (!is_sampled)
        cut(analysis, is_kernel);
    if (!loss->has_time)
        return;
    *VECTOR_ADD(&analysis->gaps) =
        (struct gap){loss->begin, loss->end, is_kernel, is_in_range, is_sampled};
    analysis->next_gap_end = MIN(analysis->next_gap_end, loss->end);
    if (analysis->observer && is_in_range && analysis->has_begun)
        analysis->observer->on_loss(analysis->observer->context, loss->begin, loss->end);
}

static void pass_gaps(struct analysis *analysis, int64_t time)
{
    analysis->next_gap_end = INT64_MAX;
    for (size_t i = analysis->gaps.count; i-- > 0;) {
        struct gap gap = analysis->gaps.items[i];

        /* An event at the very end of a packet may be on either side of the gap. */
        if (gap.end <= time && !gap.is_sampled)
            cut(analysis, gap.is_kernel);
        if (gap.end < time)
            VECTOR_REMOVE(&analysis->gaps, i);
        else
            analysis->next_gap_end = MIN(analysis->next_gap_end, gap.end);
    }
}

static uint64_t channel_key(const struct ctf_stream *stream)
{
    return hash_pair(stream->trace->index, stream->class_id);
}

/* The map holds a time's distance from INT64_MIN, so a channel that it lacks was always whole. */
static int64_t whole_since(const struct analysis *analysis, const struct ctf_stream *stream)
{
    return (int64_t)(map_get(&analysis->whole_since, channel_key(stream)) + INT64_MIN);
}

/*
 * In a snapshot, each CPU's buffer reaches back to another moment. Until all of a channel's have
 * begun, a thread that moved between CPUs has gaps that nothing shows, so its events can't be
 * paired.
 */
static void on_late_start(void *context, const struct ctf_stream *stream, int64_t begin)
{
    struct analysis *analysis = context;

    if (begin > whole_since(analysis, stream))
        map_set(&analysis->whole_since, channel_key(stream), (uint64_t)begin - INT64_MIN);
    analysis->all_whole_since = MAX(analysis->all_whole_since, begin);
    analysis->pairing.lacks_beginnings |=
        !is_kernel_trace(stream->trace) && !sampling_owns_trace(analysis, stream->trace);
}

static inline bool is_before_all_cpus(struct analysis *analysis, const struct class_info *info,
                                      const struct ctf_event *event)
{
    return event->time < analysis->all_whole_since && info->handle != on_process_name &&
           event->time < whole_since(analysis, event->stream);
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
static inline __attribute__((always_inline)) struct traced_thread *
thread_of(struct analysis *analysis, const struct class_info *info, const struct ctf_event *event,
          struct traced_thread *last)
{
    const uint64_t origin = task_origin_key(&info->origin, event);
    uint32_t tid = 0;

    if (info->tid) {
        tid = event_value(event, info->tid)->integer;
    } else if (info->is_kernel) {
        const struct cpu *cpu = cpu_of(analysis, info, event);

        tid = cpu && cpu->thread ? cpu->thread->own_tid : 0;
    }
    return last && last->own_tid == tid && last->origin == origin
               ? last
               : thread_in(analysis, origin, tid);
}

static inline __attribute__((always_inline)) void update_thread(struct analysis *analysis,
                                                                struct traced_thread *thread,
                                                                const struct class_info *info,
                                                                const struct ctf_event *event)
{
    const uint32_t pid = info->pid ? event_value(event, info->pid)->integer : 0;

    if (!info->is_kernel && !info->is_sampled &&
        (!thread->has_looked_for_life || (thread->life && event->time >= thread->life->until)))
        thread_look_up_life(analysis, thread, event);
    if (info->pid && (pid != thread->own_pid || !thread->knows_pid)) {
        /* The id has gone to a thread of another process. */
        if (thread->knows_pid && thread->tid)
            thread_cut(analysis, thread);
        thread->own_pid = pid;
        thread->pid = task_number(task_ids_of(analysis), thread->origin, pid);
        thread->knows_pid = true;
    }
    if (info->thread_name)
        thread_rename(thread, event_value(event, info->thread_name));
    if (!thread->has_own_events && (!info->is_kernel || info->subject))
        analysis->has_own_events = thread->has_own_events = true;
}

/* A signal handler that traces during a wait tells of the same time again. */
static void skip_wait(struct analysis *analysis, struct traced_thread *thread, uint64_t wait)
{
    const int64_t since = MAX(MAX(thread->last_seen, analysis->begin),
                              MAX(thread->calls->charged_until, analysis->range_begin));

    analysis->latest_wait = wait = MIN(wait, (uint64_t)MAX(analysis->now - since, 0));
    analysis->tracer_waits += wait > 0;
    analysis->tracer_wait_time += wait;
    thread->waited += wait;
    calls_skip_wait(thread, wait);
}

static inline __attribute__((always_inline)) void
take_event(struct analysis *analysis, struct traced_thread *thread, struct class_info *info,
           const struct ctf_event *event, bool is_plain)
{
    const struct observer *observer = analysis->observer;
    const bool is_doubtful = !is_plain && info->handle && is_before_all_cpus(analysis, info, event);
    const bool is_shown = is_plain || (analysis->is_selected && !analysis->is_before_range);

    update_thread(analysis, thread, info, event);
    analysis->latest_wait = 0;
    if (event_tracer_wait(event))
        skip_wait(analysis, thread, event_tracer_wait(event));
    if (observer && is_shown && !(observer->on_call && info->function))
        observer->on_event(observer->context, thread, info, event);
    analysis->events_before_all_cpus += is_doubtful && is_shown;
    analysis->beginning = is_doubtful                              ? BEGINNING_DOUBTFUL
                          : !is_plain && analysis->is_before_range ? BEGINNING_BEFORE_RANGE
                                                                   : BEGINNING_KNOWN;
    if (is_shown && !is_doubtful ? !!info->handle : info->follows_calls)
        info->handle(analysis, thread, info, event);
    if (is_shown && !thread->event_count++)
        thread->first_seen = analysis->now;
    if (!info->is_sampled)
        thread->last_seen = analysis->now;
}

/* What is open at the end of the range lasts until then, if its process is seen again. */
static void look_past_range(struct analysis *analysis, struct reader *reader,
                            const struct class_info *infos, const struct ctf_event *event)
{
    struct map awaited = {0};
    struct traced_thread *thread = NULL;

    analysis->is_past_range = true;
    if (!analysis->is_before_range || analysis->begin == analysis->range_begin)
        analysis->now = MAX(analysis->now, analysis->range_end);
    analysis->is_before_range = false;
    VECTOR_FOR_EACH(each, &analysis->threads) {
        if ((*each)->span_levels || (*each)->calls->frames.count || (*each)->own_depth)
            map_set(&awaited, (*each)->pid, true);
    }
    for (; event && awaited.count; event = reader_next(reader)) {
        thread = thread_of(analysis, &infos[event->class->index], event, thread);
        if (thread && map_remove(&awaited, thread->pid))
            map_set(&analysis->saves.running_until, thread->pid, INT64_MAX);
    }
    map_free(&awaited);
}

static void set_beginning(struct analysis *analysis, const struct ctf_event *first)
{
    const int64_t first_loss = analysis->gaps.count ? analysis->gaps.items[0].begin : 0;

    analysis->begin = MAX(first ? first->time : first_loss, analysis->range_begin);
    analysis->start = analysis->end = analysis->now = analysis->begin;
    VECTOR_FOR_EACH(cause, &analysis->saves.causes) {
        if ((*cause)->may_be_restored)
            analysis->start = MIN(analysis->start, (*cause)->begin);
    }
    /* A loss in a stream's first packet is found before there is a time to count from. */
    analysis->has_begun = true;
    VECTOR_FOR_EACH(gap, &analysis->gaps) {
        if (analysis->observer && gap->is_in_range)
            analysis->observer->on_loss(analysis->observer->context, gap->begin, gap->end);
    }
}

uint64_t analysis_read(struct analysis *analysis, uint64_t most)
{
    struct reader *reader = analysis->reader;
    const bool takes_all =
        !analysis->choice && analysis->range_begin == INT64_MIN && analysis->range_end == INT64_MAX;
    const bool takes_runs = !analysis->observer || analysis->observer->on_call;
    struct traced_thread *thread = NULL;
    uint64_t left = most;

    if (!analysis->has_begun)
        set_beginning(analysis, analysis->next_event = reader_next(reader));

    const struct ctf_event *event = analysis->next_event;
    while (left && event && event->time <= analysis->range_end) {
        struct class_info *info = &analysis->infos[event->class->index];
        struct trace_extent *extent = &analysis->extents[event->class->trace->index];

        left--;
        /* Durations stay positive even in a trace whose clock steps back, or leaps centuries. */
        if (event->time > analysis->now && (uint64_t)event->time - analysis->begin <= INT64_MAX)
            analysis->now = event->time;
        analysis->is_before_range = event->time < analysis->range_begin;
        if (event->time >= analysis->next_gap_end)
            pass_gaps(analysis, event->time);
        if (!extent->has_events)
            *extent = (struct trace_extent){analysis->now, .has_events = true};
        extent->last = analysis->now;
        analysis->is_selected = !analysis->choice || event_choice_admits(analysis->choice, event);
        thread = thread_of(analysis, info, event, thread);
        /* Most events count in full, and their copy of the code knows it. */
        if (takes_all && thread && event->time >= analysis->all_whole_since) {
            take_event(analysis, thread, info, event, true);
            info->count++;
            if (info->run_layout && takes_runs) {
                left -= call_runs_take(analysis, thread, info, left);
                extent->last = analysis->now;
            }
            event = reader_next(reader);
            continue;
        }
        if (thread)
            take_event(analysis, thread, info, event, false);
        else
            analysis->events_past_thread_limit++;
        info->count += analysis->is_selected && !analysis->is_before_range;
        event = reader_next(reader);
    }
    analysis->next_event = event;
    return most - left;
}

/* A call or a span that reaches into the range is known only from the events before it. */
static struct error *open_reader(const struct analysis_request *request,
                                 struct reader_options *options, struct reader **reader)
{
    TRY(reader_open(request->paths, options, reader));
    for (size_t i = 0; i < reader_class_count(*reader); i++) {
        const struct event_class *class = reader_class(*reader, i);

        if (span_role_of(class->model_uri).begins || class_matches(class, FUNCTION_ENTRY) ||
            class_matches(class, ROS2_CALLBACK_START) || class_matches(class, SAMPLE_PROVIDER ":*"))
            return NULL;
    }
    if (!request->reading.has_range || (request->pairs && request->pairs->count))
        return NULL;
    reader_close(TAKE(*reader));
    options->has_range = true;
    options->begin = request->reading.begin;
    options->end = request->reading.end;
    return reader_open(request->paths, options, reader);
}

struct error *analysis_open(const struct analysis_request *request, const struct observer *observer,
                            struct analysis **result)
{
    struct analysis *analysis = *result = NEW(struct analysis);
    struct reader_options options = {
        .context = analysis,
        .on_loss = on_loss,
        .on_late_start = on_late_start,
        .on_warning = on_warning,
    };

    analysis->observer = observer;
    analysis->wants_examples = request->wants_examples;
    analysis->choice = request->choice;
    analysis->selects = request->choice;
    analysis->range_begin = request->reading.has_range ? request->reading.begin : INT64_MIN;
    analysis->range_end = request->reading.has_range ? request->reading.end : INT64_MAX;
    analysis->next_gap_end = INT64_MAX;
    analysis->all_whole_since = INT64_MIN;
    analysis->heap = NEW(struct heap_usage);
    analysis->locks = NEW(struct lock_usage);
    analysis->sampling = sampling_new();
    tree_start(&analysis->tree);
    TRY(modules_read(request->paths, &analysis->activities.modules));
    TRY(open_reader(request, &options, &analysis->reader));

    struct reader *reader = analysis->reader;
    const size_t class_count = reader_class_count(reader);
    struct class_info *infos = analysis->infos = allocate(class_count, sizeof *infos);

    thread_names_read(reader, &analysis->names);
    analysis->extents = allocate(reader_trace_count(reader), sizeof *analysis->extents);
    for (size_t i = 0; i < class_count; i++)
        class_info_of(analysis, reader_class(reader, i), &infos[i]);
    spans_prepare(infos, class_count);
    ros2_prepare(analysis);
    sampling_prepare(analysis);
    save_causes_read(analysis, reader, !request->reading.has_range && !request->choice);
    if (request->pairs)
        TRY(event_pairs_bind(analysis, request->pairs));
    call_runs_prepare(analysis);
    return NULL;
}

static void count_events(struct analysis *analysis, const struct class_info *info)
{
    /* How many there were says only how the sampler works. */
    info->event->count += info->is_sampled ? 0 : info->count;
    analysis->event_count += info->count;
}

struct error *analysis_finish(struct analysis *analysis)
{
    struct reader *reader = analysis->reader;

    if (analysis->next_event && analysis->next_event->time > analysis->range_end)
        look_past_range(analysis, reader, analysis->infos, analysis->next_event);
    analysis->is_before_range = false;
    analysis->between_runs = runs_idle_time(reader, analysis->extents);
    sampling_finish(analysis);
    heap_finish(analysis);
    locks_finish(analysis, reader_end_time(reader));
    cut(analysis, true);
    unfinished_close(analysis);
    tree_finish(&analysis->tree);
    for (size_t i = 0; i < reader_class_count(reader); i++)
        count_events(analysis, &analysis->infos[i]);
    VECTOR_FOR_EACH(info, &analysis->second_infos)
        count_events(analysis, *info);
    return reader_take_error(reader);
}

struct error *analysis_run(const struct analysis_request *request, const struct observer *observer,
                           struct analysis **analysis)
{
    TRY(analysis_open(request, observer, analysis));
    analysis_read(*analysis, UINT64_MAX);
    return analysis_finish(*analysis);
}

static void free_infos(struct analysis *analysis)
{
    for (size_t i = 0; analysis->infos && i < reader_class_count(analysis->reader); i++)
        span_class_free(&analysis->infos[i].span);
    VECTOR_FOR_EACH(info, &analysis->second_infos) {
        span_class_free(&(*info)->span);
        free(*info);
    }
    VECTOR_FREE(&analysis->second_infos);
    free(analysis->infos);
}

void analysis_free(struct analysis *analysis)
{
    VECTOR_FOR_EACH(warning, &analysis->warnings)
        error_free(*warning);
    spans_free(analysis);
    calls_free_fibers(analysis);
    VECTOR_FOR_EACH(thread, &analysis->threads)
        thread_free(*thread);
    VECTOR_FREE(&analysis->examples);
    map_free(&analysis->examples_by_bucket);
    VECTOR_FREE(&analysis->gaps);
    VECTOR_FREE(&analysis->warnings);
    VECTOR_FREE(&analysis->threads);
    VECTOR_FREE(&analysis->cpus);
    VECTOR_FREE(&analysis->stalls);
    VECTOR_FREE(&analysis->open);
    map_free(&analysis->threads_by_tid);
    thread_names_free(&analysis->names);
    map_free(&analysis->latest_threads);
    span_pairing_free(&analysis->pairing);
    map_free(&analysis->served_spans);
    save_causes_free(&analysis->saves);
    heap_usage_free(analysis->heap);
    lock_usage_free(analysis->locks);
    sampling_free(analysis->sampling);
    map_free(&analysis->stalls_by_pair);
    map_free(&analysis->whole_since);
    tree_free(&analysis->tree);
    activities_free(&analysis->activities);
    call_runs_free(analysis->call_runs);
    ros2_free(analysis->ros2);
    free_infos(analysis);
    free(analysis->extents);
    reader_close(analysis->reader);
    free(analysis);
}
