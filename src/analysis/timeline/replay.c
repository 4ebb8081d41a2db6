#include "analysis/timeline/replay.h"

#include "analysis/calls.h"
#include "analysis/ros2/graph.h"
#include "analysis/sampling/sampling.h"
#include "analysis/scheduling.h"
#include "analysis/threads.h"
#include "analysis/unfinished.h"
#include "ctf/reader/seek.h"

#include <sys/param.h>

bool replay_needs_event(const struct class_info *info)
{
    event_handler *handle = info->handle;

    /* The sampler repeats its settings for the sake of snapshots. */
    if (info->is_sampled)
        return !info->count;
    return handle == on_ros2_node || handle == on_ros2_endpoint || handle == on_ros2_timer ||
           handle == on_ros2_link || handle == on_ros2_symbol;
}

struct error *replay_prepare(const struct trace_index *index, struct analysis *analysis)
{
    INDEX_ARRAY(struct index_thread) threads;

    analysis->wants_examples = false;
    analysis_read(analysis, 0);
    INDEX_VIEW(&threads, index, index->header->threads);
    VECTOR_FOR_EACH(known, &threads) {
        struct traced_thread *thread = thread_in(analysis, known->origin, known->own_tid);

        if (thread)
            memcpy(thread->name, known->name, sizeof thread->name - 1);
    }
    for (size_t segment = 0; segment < index->levels[0].count; segment++) {
        if (!index->levels[0].items[segment].has_definitions)
            continue;
        TRY(replay_seek(index, analysis, segment));
        TRY(replay_read(index, analysis, segment, NULL));
    }
    return NULL;
}

void replay_cut(struct analysis *analysis, const struct observer *observer)
{
    analysis->observer = observer;
    process_cut(analysis, NULL);
    analysis->observer = NULL;
}

/* What happened to a thread in the part that is passed over must not be taken as news. */
static void forget_threads(struct analysis *analysis)
{
    replay_cut(analysis, NULL);
    scheduling_cut(analysis);
    sampling_forget_states(analysis);
    VECTOR_FOR_EACH(each, &analysis->threads) {
        struct traced_thread *thread = *each;

        thread->life = NULL;
        thread->has_looked_for_life = thread->knows_pid = thread->calls->is_fiber = false;
        thread->span_levels = thread->own_depth = 0;
        thread->calls->running_since = 0;
    }
}

static void restore(const struct trace_index *index, struct analysis *analysis,
                    const struct index_tile *segment)
{
    INDEX_ARRAY(struct gap) gaps;
    INDEX_ARRAY(struct index_runner) cpus;

    INDEX_VIEW(&gaps, index, segment->gaps);
    analysis->gaps.count = 0;
    analysis->next_gap_end = INT64_MAX;
    VECTOR_FOR_EACH(gap, &gaps) {
        *VECTOR_ADD(&analysis->gaps) = *gap;
        analysis->next_gap_end = MIN(analysis->next_gap_end, gap->end);
    }
    INDEX_VIEW(&cpus, index, segment->cpus);
    analysis->cpus.count = 0;
    VECTOR_FOR_EACH(runner, &cpus)
        *VECTOR_ADD(&analysis->cpus) = (struct cpu){
            runner->own_tid ? thread_in(analysis, runner->origin, runner->own_tid) : NULL,
            segment->begin};
}

struct error *replay_seek(const struct trace_index *index, struct analysis *analysis, size_t number)
{
    const struct index_tile *segment = &index->levels[0].items[number];
    const stream_marks marks = {(void *)(index->bytes + segment->marks.offset),
                                .count = segment->marks.size / sizeof *marks.items};

    forget_threads(analysis);
    TRY(reader_seek(analysis->reader, &marks));
    analysis->next_event = reader_next(analysis->reader);
    analysis->now = MAX(segment->begin, analysis->begin);
    analysis->pairing.lacks_beginnings |= number > 0;
    restore(index, analysis, segment);
    return NULL;
}

struct error *replay_read(const struct trace_index *index, struct analysis *analysis, size_t number,
                          const struct observer *observer)
{
    const uint64_t expected = index->levels[0].items[number].event_count;

    analysis->observer = observer;

    const uint64_t count = analysis_read(analysis, expected);

    analysis->observer = NULL;
    TRY(reader_take_error(analysis->reader));
    if (count != expected)
        return error_remedy(error_new("The trace has been moved or replaced since it was opened"),
                            "Run `sillage ui` again.");
    return NULL;
}
