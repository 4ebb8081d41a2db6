/* A trace in Perfetto's own format, written as it is read. */
#include "analysis/heap.h"
#include "analysis/sampling/sampling.h"
#include "analysis/spans/flows.h"
#include "views/export/export.h"
#include "views/export/tracks.h"
#include "views/tables.h"
#include "views/text/call_fields.h"

#include <math.h>

enum {
    BATCH_BYTES = 1 << 16
};

struct pftrace {
    struct findings findings;
    FILE *out;
    struct packet_writer writer;
    struct track_set tracks;
    struct map served; /* the ids of open spans that have a flow */
};

static void pftrace_free(struct pftrace *trace)
{
    map_free(&trace->served);
    tracks_free(&trace->tracks);
    packet_writer_free(&trace->writer);
    findings_free(&trace->findings);
}

static void flush(struct pftrace *trace)
{
    fwrite(trace->writer.out.data, 1, trace->writer.out.size, trace->out);
    trace->writer.out.size = 0;
}

/* Each of the observer's functions starts with this. */
static struct track_set *tracks_of(struct pftrace *trace)
{
    if (trace->writer.out.size >= BATCH_BYTES)
        flush(trace);
    trace->tracks.analysis = trace->findings.analysis;
    return &trace->tracks;
}

static Wire__Event new_event(Wire__Event__Kind kind, uint64_t track)
{
    Wire__Event event = WIRE__EVENT__INIT;

    event.kind = kind;
    event.track = track;
    return event;
}

/* A viewer from before events had stacks shows the text. */
static void note_stack(struct pftrace *trace, const struct ctf_event *source, Wire__Event *event)
{
    struct analysis *analysis = trace->findings.analysis;
    const struct field *field = source ? analysis->infos[source->class->index].stack : NULL;
    const struct named_stack *stack =
        field ? stack_named(&analysis->activities.modules, event_value(source, field)->integer)
              : NULL;

    if (!stack)
        return;
    event->has_stack = true;
    event->stack = packets_stack(&trace->writer, stack);
    packets_note_text(&trace->writer, "sillage_stack",
                      pool_adopt(&trace->writer.texts, stack_text(stack, STACK_SEPARATOR)));
}

static void add_instant(struct pftrace *trace, Wire__Event *event, const struct ctf_event *source)
{
    const struct field *payload = source->class->scopes[SCOPE_PAYLOAD];

    for (size_t i = 0; payload && i < payload->member_count; i++)
        packets_note_field(&trace->writer, &payload->members[i],
                           event_value(source, &payload->members[i]), "");
    note_stack(trace, source, event);
    packets_add_event(&trace->writer, &trace->writer.out, trace->findings.analysis->now, event,
                      source->class->name);
}

static void on_lone_event(void *context, const struct traced_thread *thread,
                          const struct class_info *info, const struct ctf_event *source)
{
    Wire__Event event =
        new_event(WIRE__EVENT__KIND__INSTANT, track_of_thread(tracks_of(context), thread, NULL));

    (void)info;
    add_instant(context, &event, source);
}

static void add_counter(struct pftrace *trace, const struct traced_thread *thread,
                        const struct class_info *info, const struct value *value)
{
    Wire__Event event =
        new_event(WIRE__EVENT__KIND__COUNTER,
                  track_of_counter(tracks_of(trace), thread, info->event->name, false));
    const bool is_real = info->counter->kind == FIELD_REAL;

    event.integer = (int64_t)value->integer;
    event.real = is_real ? value->real : (double)value->integer;
    event.has_real = is_real || (!info->counter->is_signed && event.integer < 0);
    event.has_integer = !event.has_real;
    if (isfinite(event.real))
        packets_add_event(&trace->writer, &trace->writer.out, trace->findings.analysis->now, &event,
                          NULL);
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *source)
{
    struct pftrace *trace = context;

    if (info->counter)
        add_counter(trace, thread, info, event_value(source, info->counter));
    else if (!info->becomes_slice && info->handle != on_flow &&
             !sampling_owns_trace(trace->findings.analysis, source->class->trace))
        on_lone_event(trace, thread, info, source);
}

/* The arrow leads from the span that is served to a mark in each span that works for it. */
static void add_flow(void *context, const struct flow *flow)
{
    struct pftrace *trace = context;
    Wire__Event event = new_event(WIRE__EVENT__KIND__INSTANT,
                                  track_of_thread(tracks_of(trace), flow->thread, "Spans"));
    uint64_t id = flow->served_id;

    event.flows = &id;
    event.n_flows = id != 0;
    if (id)
        map_set(&trace->served, id, true);
    add_instant(trace, &event, flow->event);
}

static void add_heap(void *context, const struct process_heap *heap, int64_t time)
{
    struct pftrace *trace = context;
    const struct traced_thread *first =
        map_get_pointer(&trace->findings.analysis->threads_by_tid, heap->pid);
    const struct traced_thread unseen = {.tid = heap->pid, .pid = heap->pid};
    Wire__Event event =
        new_event(WIRE__EVENT__KIND__COUNTER,
                  track_of_counter(tracks_of(trace), first ?: &unseen, "Heap", true));

    event.has_integer = true;
    event.integer = (int64_t)heap->live;
    packets_add_event(&trace->writer, &trace->writer.out, time, &event, NULL);
}

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct pftrace *trace = context;
    Wire__Sample packet = WIRE__SAMPLE__INIT;

    /* Perfetto gives all samples one weight, so a wait's would count as time on a CPU. */
    if (sample->is_wait)
        return;
    track_of_thread(tracks_of(trace), sample->thread, NULL);
    packet.pid = sample->thread->pid;
    packet.tid = sample->thread->tid;
    packet.stack = packets_path(&trace->writer, sample->tree, sample->node);
    packet.has_stack = packet.stack != 0;
    packets_add_sample(&trace->writer, sample->time, &packet);
}

static uint64_t track_for(struct track_set *tracks, const struct slice *slice)
{
    static const char *const names[] = {[TRACK_FUNCTIONS] = "Functions",
                                        [TRACK_SPANS] = "Spans",
                                        [TRACK_SYSCALLS] = "System calls",
                                        [TRACK_STATE] = "State"};

    if (slice->track == TRACK_CPU)
        return track_of_machine(tracks, "CPU", (int)slice->level);
    return slice->is_apart ? track_apart(tracks, slice)
                           : track_of_thread(tracks, slice->thread, names[slice->track]);
}

static void add_slice(void *context, const struct slice *slice)
{
    struct pftrace *trace = context;
    struct call_field_walk walk = {.slice = slice};
    uint64_t id = slice->id;

    if (slice->track == TRACK_STATE && !slice->thread->has_own_events &&
        trace->findings.analysis->has_own_events)
        return;

    Wire__Event event = new_event(WIRE__EVENT__KIND__BEGIN, track_for(tracks_of(trace), slice));
    for (struct call_field each; call_fields_next(&walk, &each);)
        packets_note_field(&trace->writer, each.field, each.value, each.is_changed ? "_end" : "");
    if (call_kind(slice) && call_remark(slice))
        packets_note_text(&trace->writer, "sillage_remark", call_remark(slice));
    note_stack(trace, slice->begin_event, &event);
    event.flows = &id;
    event.n_flows = slice->track == TRACK_SPANS && map_remove(&trace->served, id);
    tracks_add_slice(&trace->tracks, slice, &event);
}

static void add_loss(void *context, int64_t begin, int64_t end)
{
    struct pftrace *trace = context;
    Wire__Event event =
        new_event(WIRE__EVENT__KIND__INSTANT, track_of_machine(tracks_of(trace), "Losses", -1));

    (void)begin;
    packets_add_event(&trace->writer, &trace->writer.out, end, &event,
                      "events were lost before this");
}

struct error *report_as_pftrace(const struct report_request *request, FILE *out)
{
    __attribute__((cleanup(pftrace_free))) struct pftrace trace = {.out = out,
                                                                   .tracks.writer = &trace.writer};
    const struct observer observer = {.context = &trace,
                                      .on_event = on_event,
                                      .on_slice = add_slice,
                                      .on_loss = add_loss,
                                      .on_lone_end = on_lone_event,
                                      .on_flow = add_flow,
                                      .on_heap = add_heap,
                                      .on_sample = add_sample};

    if (isatty(fileno(out)))
        return error_remedy(error_new("This format is not text"),
                            "Name a file, as in: --output trace.pftrace");
    packet_writer_start(&trace.writer);
    TRY(findings_gather(request, &observer, &trace.findings));
    findings_warn(&trace.findings);
    tracks_finish(tracks_of(&trace));
    flush(&trace);
    return NULL;
}
