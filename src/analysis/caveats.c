/* What must be said before any total is shown. */
#include "analysis/analysis.h"
#include "analysis/heap.h"
#include "analysis/locks/lock_usage.h"
#include "analysis/ros2/ros2.h"
#include "analysis/sampling/sampling.h"
#include "base/units.h"
#include "ctf/folder_names.h"

#define SAY(...) (*VECTOR_ADD(caveats) = format_string(__VA_ARGS__))

static void say_error(string_vector *caveats, const struct error *error)
{
    SAY("%s.%s%s", error->cause, error->remedy ? " " : "", error->remedy ?: "");
}

static void say_loss(const struct analysis *analysis, string_vector *caveats)
{
    if (analysis->lost_events)
        SAY("LOST: %s events (%.1f%% of all) were discarded, so counts and totals are too low. "
            "Record with larger buffers, or fewer events.",
            show_count(analysis->lost_events).text,
            100.0 * analysis->lost_events /
                ((double)analysis->lost_events + analysis->event_count));
    if (analysis->lost_packets)
        SAY("LOST: %s packets were overwritten or dropped, with an unknown number of events.",
            show_count(analysis->lost_packets).text);
    if (analysis->losses && !analysis->lost_events && !analysis->lost_packets)
        SAY("LOST: the trace says that events may be missing, but not how many.");
    if (analysis->whole_since.count)
        SAY("The trace begins in mid-run: older events were overwritten, or are in another chunk.");
    if (analysis->events_before_all_cpus)
        SAY("The first %s events are only counted, because other CPUs' buffers begin after them.",
            show_count(analysis->events_before_all_cpus).text);
}

static void say_pairing(const struct analysis *analysis, string_vector *caveats)
{
    VECTOR_FOR_EACH(activity, &analysis->activities.all) {
        if ((*activity)->ambiguous)
            SAY("%s is ambiguous: %s of its spans were open beside a namesake, and no field tells "
                "which end is whose. Its median, 99th percentile and maximum are left out. Give "
                "both halves a field `id`, name such a field in --pair, or rebuild a program that "
                "uses sillage_span().",
                (*activity)->name, show_count((*activity)->ambiguous).text);
    }
    if (analysis->unfinished_calls)
        SAY("Calls or spans with no recorded end: %s. Their known part is in the totals, but not "
            "in the percentiles.",
            show_count(analysis->unfinished_calls).text);
    if (analysis->unstarted_calls)
        SAY("Calls or spans with no recorded beginning, which are left out: %s.",
            show_count(analysis->unstarted_calls).text);
    if (analysis->calls_cut_to_range)
        SAY("Calls or spans that are cut to --begin and --end: %s. That part is in the totals, but "
            "not in the percentiles.",
            show_count(analysis->calls_cut_to_range).text);
    if (analysis->restored_causes)
        SAY("The span that caused the save began before the events that were kept. Its times are "
            "the trigger's, and its self time includes any spans inside it.");
    if (analysis->tracer_waits)
        SAY("Threads waited for room in the tracer's buffers for %s in all (waits: %s). That time "
            "is left out of the durations of calls and spans.",
            show_duration(analysis->tracer_wait_time).text,
            show_count(analysis->tracer_waits).text);
}

static void say_limits(const struct analysis *analysis, string_vector *caveats)
{
    if (analysis->events_past_thread_limit)
        SAY("Only the first %s threads are followed. The %s events of others are only counted.",
            show_count(MOST_THREADS).text, show_count(analysis->events_past_thread_limit).text);
    if (analysis->activities.overflowed)
        SAY("Names after the first %s are counted together as (others).",
            show_count(MOST_ACTIVITIES).text);
    if (analysis->open.count >= MOST_LISTED_OPEN)
        SAY("Only %s of the calls and spans that were still open are listed.",
            show_count(MOST_LISTED_OPEN).text);
    if (analysis->tree.overflowed)
        SAY("The call tree holds %s paths, %s deep. There, the time of others goes to their "
            "callers. The tables are whole.",
            show_count(MOST_NODES).text, show_count(MOST_TREE_DEPTH).text);
}

static void say_stacks(const struct stack_names *stacks, string_vector *caveats)
{
    VECTOR_FOR_EACH(error, &stacks->missing_symbols)
        say_error(caveats, *error);
    if (stacks->met_full_table)
        SAY("Some events have no stack, because there were too many different ones. Record with "
            "larger buffers, which hold more.");
    if (stacks->met_undefined)
        SAY("The trace lacks the frames of some stacks. Copy it with its hidden files, such "
            "as " CTF_STACK_LIST ".");
}

static bool say_calls_left_out(const struct recorded_limits *limits, string_vector *caveats)
{
    if (limits->has_late_entries)
        SAY("WRONG: the times of functions are too short, because `record --min-duration` has not "
            "finished this trace, and its entries are not yet where their calls began.");
    if (limits->least_duration)
        SAY("Calls shorter than %s were left out, so counts, totals and percentiles are of the "
            "longer ones. A call that never returned is missing too, unless a call inside it ended "
            "after that long.",
            show_duration(limits->least_duration).text);
    if (limits->most_depth)
        SAY("Calls more than %s deep were left out, and are not counted.",
            show_count(limits->most_depth).text);
    if (limits->needs_root)
        SAY("Only the calls below the functions that --below named were recorded.");
    if (limits->least_duration || limits->most_depth || limits->is_by_name)
        SAY("A function's self time includes that of its calls that were not recorded.");
    return limits->least_duration || limits->needs_root || limits->is_by_name;
}

static bool lacks_function_calls(const struct analysis *analysis)
{
    return analysis->activities.modules.has_function_hooks && !analysis->unstarted_calls &&
           !analysis->tree.nodes.items[FUNCTION_ROOT].child && !analysis->selects;
}

void analysis_caveats(const struct analysis *analysis, string_vector *caveats)
{
    say_loss(analysis, caveats);
    VECTOR_FOR_EACH(warning, &analysis->warnings)
        say_error(caveats, *warning);
    if (!say_calls_left_out(&analysis->activities.modules.call_limits, caveats) &&
        lacks_function_calls(analysis))
        SAY("Function tracing was on, but no call was recorded. `sillage record --functions` says "
            "what it could patch, and a session needs -finstrument-functions.");
    if (analysis->lacks_thread_ids)
        SAY("The events do not name their threads, so times are right only for a program with one. "
            "Before tracing, run: sillage add-context -u -t vpid -t vtid");
    if (analysis->activities.has_unknown_address)
        SAY("The trace does not say which file some addresses belong to. Enable the events "
            "lttng_ust_statedump:* and lttng_ust_lib:*, and run `sillage regenerate statedump` "
            "before a snapshot.");
    VECTOR_FOR_EACH(error, &analysis->activities.missing_symbols)
        say_error(caveats, *error);
    say_stacks(&analysis->activities.modules.stacks, caveats);
    say_pairing(analysis, caveats);
    ros2_caveats(analysis, caveats);
    sampling_caveats(analysis, caveats);
    heap_caveats(analysis, caveats);
    VECTOR_FOR_EACH(deadlock, &analysis->locks->deadlocks)
        SAY("%s", *deadlock);
    if (analysis->locks->overflowed)
        SAY("Only the first %s locks, and as many conditions, are followed.",
            show_count(MOST_LOCKS).text);
    say_limits(analysis, caveats);
}
