#include "analysis/spans/save_cause.h"

#include "analysis/threads.h"

static int64_t integer_entry(const struct opened_trace *trace, const char *name)
{
    const struct env_entry *entry = trace_env(trace, name);

    return entry && !entry->text ? entry->integer : 0;
}

struct save_cause *save_causes_of_span(const struct save_causes *saves, const struct activity *span)
{
    return map_get_pointer(&saves->by_span, span->index);
}

static void read_cause(struct analysis *analysis, const struct opened_trace *trace, uint64_t origin,
                       bool is_whole_trace)
{
    struct save_causes *saves = &analysis->saves;
    const char *name = trace_env_text(trace, "sillage_cause_span");
    struct save_cause cause = {
        .begin = integer_entry(trace, "sillage_cause_begin"),
        .end = integer_entry(trace, "sillage_cause_end"),
        .has_ended = integer_entry(trace, "sillage_cause_ended"),
        .may_be_restored = is_whole_trace,
    };

    if (!name || cause.begin <= 0 || cause.end < cause.begin)
        return;
    origin += task_namespace_key(integer_entry(trace, "sillage_cause_pid_ns"),
                                 integer_entry(trace, "sillage_snapshot_pid_ns"));
    cause.span = activity_named(&analysis->activities, ACTIVITY_SPAN, name);
    cause.thread = thread_in(analysis, origin, integer_entry(trace, "sillage_cause_tid"));
    cause.next_of_span = save_causes_of_span(saves, cause.span);
    if (!cause.thread)
        return;
    /* Each user's trace in a snapshot tells of the same cause. */
    for (const struct save_cause *other = cause.next_of_span; other; other = other->next_of_span) {
        if (other->begin == cause.begin)
            return;
    }
    cause.thread->has_own_events = cause.thread->knows_pid = true;
    cause.thread->own_pid = integer_entry(trace, "sillage_cause_pid");
    cause.thread->pid = task_number(task_ids_of(analysis), origin, cause.thread->own_pid);

    struct save_cause *kept = *VECTOR_ADD(&saves->causes) = NEW(struct save_cause);
    *kept = cause;
    map_set_pointer(&saves->by_span, cause.span->index, kept);
}

static void note_running(struct analysis *analysis, uint64_t origin, uint32_t id, int64_t time)
{
    const uint32_t pid = task_number(task_ids_of(analysis), origin, id);

    if (time > (int64_t)map_get(&analysis->saves.running_until, pid))
        map_set(&analysis->saves.running_until, pid, time);
}

static void read_running(struct analysis *analysis, const struct opened_trace *trace,
                         uint64_t origin)
{
    const char *at = trace_env_text(trace, "sillage_snapshot_running");
    char *end;

    for (uint32_t id; at && (id = strtoul(at, &end, 10)); at = end)
        note_running(analysis, origin, id, integer_entry(trace, "sillage_snapshot_time"));
    if (!trace_env_text(trace, "sillage_cause_span"))
        note_running(analysis, origin, integer_entry(trace, "sillage_cause_pid"),
                     integer_entry(trace, "sillage_cause_end"));
}

void save_causes_read(struct analysis *analysis, const struct reader *reader, bool is_whole_trace)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct opened_trace *trace = reader_trace(reader, i);
        const uint64_t origin = task_place_of(task_ids_of(analysis), trace);

        read_running(analysis, trace, origin);
        read_cause(analysis, trace, origin, is_whole_trace);
    }
}

void save_causes_free(struct save_causes *saves)
{
    VECTOR_FOR_EACH(cause, &saves->causes)
        free(*cause);
    VECTOR_FREE(&saves->causes);
    map_free(&saves->by_span);
    map_free(&saves->running_until);
}
