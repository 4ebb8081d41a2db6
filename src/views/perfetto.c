/* A trace in the trace-event JSON that Perfetto's viewer opens, written as it is read. */
#include "analysis/sampling/sampling.h"
#include "views/tables.h"
#include "views/text/call_fields.h"
#include "views/text/json.h"

#include <inttypes.h>
#include <math.h>

enum {
    BATCH_SIZE = 1 << 16,
    /* Above any id that Linux gives. CPUs are shown as the threads of this process. */
    CPU_PROCESS = 1 << 23,
    /* A viewer may read numbers as doubles, which are exact up to here. */
    EXACT_BITS = 53,
};

struct exporter {
    struct findings findings;
    FILE *out;
    struct buffer json;
    uint64_t apart_count;
};

static void exporter_free(struct exporter *exporter)
{
    buffer_free(&exporter->json);
    findings_free(&exporter->findings);
}

static void put_microseconds(struct buffer *json, const char *key, uint64_t nanoseconds)
{
    buffer_printf(json, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
                  (unsigned)(nanoseconds % 1000));
}

static void open_item(struct exporter *exporter, char phase, const char *name, uint32_t pid,
                      uint32_t tid)
{
    if (exporter->json.size >= BATCH_SIZE) {
        fwrite(exporter->json.data, 1, exporter->json.size - 1, exporter->out);
        exporter->json.size = 0;
        buffer_append_string(&exporter->json, ",");
    }
    buffer_printf(&exporter->json, "\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"name\":", phase, pid,
                  tid);
    json_append_string(&exporter->json, name);
}

static void put_time(struct exporter *exporter, int64_t time)
{
    int64_t begin = exporter->findings.analysis->start;

    put_microseconds(&exporter->json, "ts", time > begin ? (uint64_t)time - begin : 0);
}

static bool is_too_large(const struct field *field, const struct value *value)
{
    bool is_negative = field->is_signed && (int64_t)value->integer < 0;

    return field->kind == FIELD_INTEGER && !field->labels &&
           (is_negative ? -value->integer : value->integer) >> EXACT_BITS;
}

static void put_member(struct buffer *json, const struct call_field *each)
{
    const char *quote = is_too_large(each->field, each->value) ? "\"" : "";

    json_append_string(json, each->field->name);
    json->size--;
    buffer_printf(json, "%s\":%s", each->is_changed ? "_end" : "", quote);
    json_append_value(json, each->field, each->value);
    buffer_printf(json, "%s,", quote);
}

static void put_arguments(struct buffer *json, const struct slice *slice)
{
    struct call_field_walk walk = {.slice = slice};

    buffer_append_string(json, ",\"args\":{");
    for (struct call_field each; call_fields_next(&walk, &each);)
        put_member(json, &each);
    if (call_remark(slice))
        buffer_printf(json, "\"sillage_remark\":\"%s\"", call_remark(slice));
    json_close(json, "}");
}

static void put_counter(struct exporter *exporter, const struct traced_thread *thread,
                        const struct class_info *info, const struct ctf_event *event)
{
    const struct value *value = event_value(event, info->counter);

    if (info->counter->kind == FIELD_REAL && !isfinite(value->real))
        return;
    open_item(exporter, 'C', info->event->name, thread->pid, thread->tid);
    put_time(exporter, exporter->findings.analysis->now);
    buffer_append_string(&exporter->json, ",\"args\":{\"value\":");
    json_append_value(&exporter->json, info->counter, value);
    buffer_append_string(&exporter->json, "}},");
}

static void put_instant(void *context, const struct traced_thread *thread,
                        const struct class_info *info, const struct ctf_event *event)
{
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];
    struct exporter *exporter = context;

    open_item(exporter, 'i', info->event->name, thread->pid, thread->tid);
    put_time(exporter, exporter->findings.analysis->now);
    buffer_append_string(&exporter->json, ",\"args\":{");
    for (size_t i = 0; payload && i < payload->member_count; i++)
        put_member(&exporter->json,
                   &(struct call_field){&payload->members[i],
                                        .value = event_value(event, &payload->members[i])});
    json_close(&exporter->json, "}");
    buffer_append_string(&exporter->json, ",\"s\":\"t\"},");
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct exporter *exporter = context;

    if (info->counter) {
        put_counter(exporter, thread, info, event);
    } else if (!info->becomes_slice &&
               !sampling_owns_trace(exporter->findings.analysis, event->class->trace)) {
        put_instant(exporter, thread, info, event);
    }
}

/* The viewer gives each such pair a row of its own, since a thread's slices must nest. */
static void put_apart(struct exporter *exporter, const struct slice *slice)
{
    exporter->apart_count++;
    for (const char *phase = "be"; *phase; phase++) {
        open_item(exporter, *phase, slice->activity->name, slice->thread->pid, slice->thread->tid);
        put_time(exporter, *phase == 'b' ? slice->begin : slice->end);
        buffer_printf(&exporter->json, ",\"cat\":\"span\",\"id\":\"0x%" PRIx64 "\"",
                      exporter->apart_count);
        if (*phase == 'b')
            put_arguments(&exporter->json, slice);
        buffer_append_string(&exporter->json, "},");
    }
}

static void on_slice(void *context, const struct slice *slice)
{
    static const char *const categories[] = {
        [TRACK_FUNCTIONS] = "function", [TRACK_SPANS] = "span", [TRACK_SYSCALLS] = "syscall",
        [TRACK_STATE] = "wait",         [TRACK_CPU] = "cpu",
    };
    struct exporter *exporter = context;
    const struct traced_thread *thread = slice->thread;
    bool is_cpu = slice->track == TRACK_CPU;

    /* A thread's slices must nest. Its waits do, and its runs show on the CPUs. */
    if (slice->track == TRACK_STATE &&
        (slice->activity->kind != ACTIVITY_WAIT || !thread->has_own_events))
        return;
    if (slice->is_apart) {
        put_apart(exporter, slice);
        return;
    }

    open_item(exporter, 'X', slice->activity->name, is_cpu ? CPU_PROCESS : thread->pid,
              is_cpu ? CPU_PROCESS + slice->level : thread->tid);
    put_time(exporter, slice->begin);
    put_microseconds(&exporter->json, "dur", slice->end - slice->begin);
    buffer_printf(&exporter->json, ",\"cat\":\"%s\"", categories[slice->track]);
    if (slice->begin_event)
        put_arguments(&exporter->json, slice);
    buffer_append_string(&exporter->json, "},");
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    struct exporter *exporter = context;

    (void)begin;
    open_item(exporter, 'i', "events were lost before this", 0, 0);
    put_time(exporter, end);
    buffer_append_string(&exporter->json, ",\"s\":\"g\"},");
}

static void put_name(struct exporter *exporter, const char *what, uint32_t pid, uint32_t tid,
                     const char *name)
{
    open_item(exporter, 'M', what, pid, tid);
    buffer_append_string(&exporter->json, ",\"args\":{\"name\":");
    json_append_string(&exporter->json, name);
    buffer_append_string(&exporter->json, "}},");
}

static void put_names(struct exporter *exporter)
{
    const struct analysis *analysis = exporter->findings.analysis;
    struct map named_processes = {0};

    VECTOR_FOR_EACH(each, &analysis->threads) {
        const struct traced_thread *thread = *each;
        const struct traced_thread *first = map_get_pointer(&analysis->threads_by_tid, thread->pid);

        if (!thread_was_followed(analysis, thread))
            continue;
        if (*thread->name)
            put_name(exporter, "thread_name", thread->pid, thread->tid, thread->name);
        if (first && *first->name && !map_get(&named_processes, thread->pid)) {
            map_set(&named_processes, thread->pid, true);
            put_name(exporter, "process_name", thread->pid, first->tid, first->name);
        }
    }
    map_free(&named_processes);
    for (uint32_t cpu = 0; cpu < analysis->cpus.count; cpu++) {
        AUTO_FREE char *name = format_string("CPU %u", cpu);

        put_name(exporter, "thread_name", CPU_PROCESS, CPU_PROCESS + cpu, name);
    }
    if (analysis->cpus.count)
        put_name(exporter, "process_name", CPU_PROCESS, CPU_PROCESS, "CPUs");
}

struct error *report_as_perfetto(const struct report_request *request, FILE *out)
{
    __attribute__((cleanup(exporter_free))) struct exporter exporter = {.out = out};
    const struct observer observer = {&exporter, on_event, on_slice, on_loss,
                                      .on_lone_end = put_instant};

    buffer_append_string(&exporter.json, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    TRY(findings_gather(request, &observer, &exporter.findings));
    findings_warn(&exporter.findings);
    put_names(&exporter);
    json_close(&exporter.json, "\n]}\n");
    fwrite(exporter.json.data, 1, exporter.json.size, out);
    return NULL;
}
