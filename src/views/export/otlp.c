/*
 * Spans in OpenTelemetry's JSON. A span with no parent starts a trace, as OTLP calls one request's
 * spans, and one that works for an asynchronous span is that one's child.
 */
#include "analysis/observer.h"
#include "analysis/spans/flows.h"
#include "base/hash.h"
#include "base/units.h"
#include "views/export/collector.h"
#include "views/export/export.h"
#include "views/text/append.h"
#include "views/text/brief.h"
#include "views/text/call_fields.h"
#include "views/text/json.h"

#include <inttypes.h>
#include <sys/queue.h>

enum {
    REQUEST_BYTES = 1 << 20,
    /* With these, a request stays far below the 20 MiB that a collector takes. */
    MOST_SPAN_BYTES = 1 << 20,
    MOST_LINKS = 128,
    MOST_WAITING_BYTES = 64 << 20,
    EVENTS_BETWEEN_CHECKS = 4096,
};

/* A span ends before its parent does, and must wait until the root, which names its trace. */
struct waiting_span {
    STAILQ_ENTRY(waiting_span) next;
    struct otlp_process *process;
    size_t size;
    char json[]; /* without its opening brace and its trace's id */
};

/* What is known of a span that has not ended yet. */
struct span_family {
    STAILQ_HEAD(, waiting_span) descendants;
    VECTOR(uint64_t) served;
    /* Its descendants could wait no longer, so it must be their root. */
    bool is_made_root;
};

struct otlp_process {
    const struct traced_thread *thread;
    char *host;
    struct buffer spans; /* for the next request */
};

struct otlp_export {
    struct analysis *analysis;
    FILE *out;
    struct collector *collector; /* in place of `out` */
    struct error *error;
    uint64_t seed, span_count, sent_count;

    struct map families; /* by id */
    size_t waiting_bytes;
    struct map processes;                /* by pid */
    VECTOR(struct otlp_process *) ready; /* that have spans for the next request */
    size_t ready_bytes;
};

static void open_attribute(struct buffer *json, const char *name, const char *suffix,
                           const char *type)
{
    append_string(json, "{\"key\":");
    json_append_string(json, name);
    json->size--;
    buffer_printf(json, "%s\",\"value\":{\"%sValue\":", suffix, type);
}

static void add_text(struct buffer *json, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    open_attribute(json, name, "", "string");
    json_append_string(json, text);
    append_string(json, "}},");
}

static void add_id(struct buffer *json, const char *name, uint32_t id)
{
    if (!id)
        return;
    open_attribute(json, name, "", "int");
    buffer_printf(json, "\"%" PRIu32 "\"}},", id);
}

static void add_field(struct buffer *json, const struct call_field *each)
{
    const struct field *field = each->field;
    const char *label = field_label(field, each->value);
    const char *suffix = each->is_changed ? "_end" : "";
    AUTO_BUFFER struct buffer text = {0};

    if (field->kind == FIELD_REAL || field->kind == FIELD_TEXT) {
        open_attribute(json, field->name, suffix, field->kind == FIELD_REAL ? "double" : "string");
        json_append_value(json, field, each->value);
    } else {
        const bool is_integer = field->kind == FIELD_INTEGER && !label;

        if (label)
            append_string(&text, label);
        else if (is_integer)
            append_decimal(&text, each->value->integer, field->is_signed);
        else
            json_append_value(&text, field, each->value);
        /* OTLP's integers are signed. */
        open_attribute(json, field->name, suffix,
                       is_integer && (field->is_signed || each->value->integer <= INT64_MAX)
                           ? "int"
                           : "string");
        json_append_text(json, text.data, text.size);
    }
    append_string(json, "}},");
}

/* The same trace gives the same ids again, and another trace gives others. */
static uint64_t span_id(const struct otlp_export *export, uint64_t id)
{
    return hash_pair(export->seed, id) ?: 1;
}

static void add_trace_id(const struct otlp_export *export, struct buffer *json, uint64_t root)
{
    buffer_printf(json, "{\"traceId\":\"%016" PRIx64 "%016" PRIx64 "\",",
                  hash_pair(~export->seed, root), span_id(export, root));
}

static void add_resource(const struct otlp_export *export, struct buffer *json,
                         const struct otlp_process *process)
{
    const char *program = process_name_of(export->analysis, process->thread);
    const char *service = getenv("OTEL_SERVICE_NAME");

    append_string(json, "{\"resource\":{\"attributes\":[");
    add_text(json, "service.name",
             service && *service ? service
             : *program          ? program
                                 : "unknown_service");
    add_text(json, "host.name", process->host);
    add_text(json, "process.executable.name", program);
    add_id(json, "process.pid", process->thread->knows_pid ? process->thread->own_pid : 0);
    json_close(json, "]},\"scopeSpans\":[{\"scope\":{\"name\":\"sillage\",\"version\":"
                     "\"" SILLAGE_RELEASE "\"},\"spans\":[");
    append_bytes(json, process->spans.data, process->spans.size);
    json_close(json, "]}]},");
}

static void send_request(struct otlp_export *export)
{
    AUTO_BUFFER struct buffer json = {0};

    append_string(&json, "{\"resourceSpans\":[");
    VECTOR_FOR_EACH(process, &export->ready) {
        add_resource(export, &json, *process);
        buffer_free(&(*process)->spans);
    }
    json_close(&json, "]}\n");
    export->ready.count = export->ready_bytes = 0;
    if (export->out)
        fwrite(json.data, 1, json.size, export->out);
    else if (!export->error && !(export->error = collector_post(export->collector, &json)))
        export->sent_count = export->span_count;
}

static void release_family(struct otlp_export *export, struct span_family *family, uint64_t root)
{
    for (struct waiting_span *span; (span = STAILQ_FIRST(&family->descendants)); free(span)) {
        struct buffer *spans = &span->process->spans;

        STAILQ_REMOVE_HEAD(&family->descendants, next);
        if (!spans->size)
            *VECTOR_ADD(&export->ready) = span->process;
        add_trace_id(export, spans, root);
        append_bytes(spans, span->json, span->size);
        export->span_count++;
        export->waiting_bytes -= span->size;
        if ((export->ready_bytes += span->size) >= REQUEST_BYTES)
            send_request(export);
    }
}

static struct span_family *family_of(struct otlp_export *export, uint64_t id)
{
    struct span_family *family = map_get_pointer(&export->families, id);

    if (!family) {
        map_set_pointer(&export->families, id, family = NEW(struct span_family));
        STAILQ_INIT(&family->descendants);
    }
    return family;
}

static void family_free(struct span_family *family)
{
    VECTOR_FREE(&family->served);
    free(family);
}

static void release_all(struct otlp_export *export)
{
    for (size_t i = 0; i < export->families.capacity; i++) {
        struct span_family *family = (void *)(uintptr_t) export->families.entries[i].value;

        if (family && !STAILQ_EMPTY(&family->descendants)) {
            family->is_made_root = true;
            release_family(export, family, export->families.entries[i].key);
        }
    }
}

static struct otlp_process *process_of(struct otlp_export *export, const struct slice *slice)
{
    struct otlp_process *process = map_get_pointer(&export->processes, slice->thread->pid);

    if (!process) {
        map_set_pointer(&export->processes, slice->thread->pid, process = NEW(struct otlp_process));
        process->thread = slice->thread;
    }
    if (!process->host && slice->begin_event)
        process->host = copy_string(trace_env_text(slice->begin_event->class->trace, "hostname"));
    return process;
}

static void add_attributes(const struct otlp_export *export, struct buffer *json,
                           const struct slice *slice)
{
    struct call_field_walk walk = {.slice = slice};
    unsigned dropped = 0;

    append_string(json, "\"attributes\":[");
    for (struct call_field each; call_fields_next(&walk, &each);) {
        const size_t size = json->size;

        add_field(json, &each);
        if (json->size > MOST_SPAN_BYTES) {
            json->size = size;
            dropped++;
        }
    }
    add_id(json, "thread.id", slice->thread->own_tid);
    add_text(json, "thread.name", thread_name_of(export->analysis, slice->thread));
    add_text(json, "sillage.remark", call_remark(slice));
    json_close(json, "],");
    if (dropped)
        buffer_printf(json, "\"droppedAttributesCount\":%u,", dropped);
}

/* An asynchronous span has no parent, so it is the root of its own trace. */
static void add_links(const struct otlp_export *export, struct buffer *json,
                      const struct span_family *family, uint64_t parent)
{
    if (family->served.count <= (parent != 0))
        return;
    append_string(json, "\"links\":[");
    VECTOR_FOR_EACH(served, &family->served) {
        if (*served != parent) {
            add_trace_id(export, json, *served);
            buffer_printf(json, "\"spanId\":\"%016" PRIx64 "\"},", span_id(export, *served));
        }
    }
    json_close(json, "],");
}

static struct waiting_span *make_span(struct otlp_export *export, const struct slice *slice,
                                      const struct span_family *family, uint64_t parent)
{
    AUTO_BUFFER struct buffer json = {0};

    buffer_printf(&json, "\"spanId\":\"%016" PRIx64 "\",", span_id(export, slice->id));
    if (parent)
        buffer_printf(&json, "\"parentSpanId\":\"%016" PRIx64 "\",", span_id(export, parent));
    append_string(&json, "\"name\":");
    json_append_string(&json, slice->activity->name);
    buffer_printf(&json,
                  ",\"kind\":1,\"startTimeUnixNano\":\"%" PRId64 "\",\"endTimeUnixNano\":\"%" PRId64
                  "\",",
                  slice->begin > 0 ? slice->begin : 0, slice->end > 0 ? slice->end : 0);
    add_attributes(export, &json, slice);
    add_links(export, &json, family, parent);
    json_close(&json, "},");

    struct waiting_span *span = allocate(1, sizeof *span + json.size);
    span->process = process_of(export, slice);
    span->size = json.size;
    memcpy(span->json, json.data, json.size);
    export->waiting_bytes += json.size;
    return span;
}

static void add_span(void *context, const struct slice *slice)
{
    struct otlp_export *export = context;

    if (slice->track != TRACK_SPANS)
        return;

    struct span_family *family = family_of(export, slice->id);
    const bool serves = family->served.count && !family->is_made_root;
    const uint64_t parent = serves                 ? family->served.items[0]
                            : family->is_made_root ? 0
                                                   : slice->parent_id;
    struct waiting_span *span = make_span(export, slice, family, parent);

    STAILQ_INSERT_HEAD(&family->descendants, span, next);
    if (serves || !parent) {
        release_family(export, family, parent ?: slice->id);
    } else {
        struct span_family *parents = family_of(export, parent);

        STAILQ_CONCAT(&parents->descendants, &family->descendants);
    }
    map_remove(&export->families, slice->id);
    family_free(family);
    if (export->waiting_bytes > MOST_WAITING_BYTES)
        release_all(export);
}

static void note_flow(void *context, const struct flow *flow)
{
    if (!flow->worker_id || !flow->served_id)
        return;

    struct span_family *family = family_of(context, flow->worker_id);
    VECTOR_FOR_EACH(served, &family->served) {
        if (*served == flow->served_id)
            return;
    }
    if (family->served.count <= MOST_LINKS)
        *VECTOR_ADD(&family->served) = flow->served_id;
}

static void export_free(struct otlp_export *export)
{
    for (size_t i = 0; i < export->families.capacity; i++) {
        if (export->families.entries[i].value)
            family_free((void *)(uintptr_t) export->families.entries[i].value);
    }
    for (size_t i = 0; i < export->processes.capacity; i++) {
        AUTO_FREE struct otlp_process *process =
            (void *)(uintptr_t) export->processes.entries[i].value;

        free(process ? process->host : NULL);
    }
    map_free(&export->families);
    map_free(&export->processes);
    VECTOR_FREE(&export->ready);
    error_free(export->error);
    analysis_free(export->analysis);
}

static struct error *export_spans(struct otlp_export *export, const struct report_request *request)
{
    const struct observer observer = observer_completed((struct observer){
        .context = export, .on_slice = add_span, .on_flow = note_flow, .on_call = ignore_call});
    AUTO_STRINGS string_vector caveats = {0};

    TRY(analysis_open(&request->analysis, &observer, &export->analysis));
    /* Spans are numbered from the start of what is read. */
    export->seed = hash_pair(trace_run(reader_trace(export->analysis->reader, 0)),
                             export->analysis->range_begin);
    analysis_read(export->analysis, 1);
    export->seed = hash_pair(export->seed, export->analysis->begin);
    while (!export->error && analysis_read(export->analysis, EVENTS_BETWEEN_CHECKS))
        continue;

    AUTO(error_free)
    struct error *damage = export->error ? NULL : analysis_finish(export->analysis);
    release_all(export);
    if (export->ready.count)
        send_request(export);
    if (export->error && export->sent_count)
        return error_prefix(TAKE(export->error), "After %s spans",
                            show_count(export->sent_count).text);
    TRY(TAKE(export->error) ?: TAKE(damage));
    analysis_caveats(export->analysis, &caveats);
    VECTOR_FOR_EACH(caveat, &caveats)
        error_print(&(struct error){.cause = *caveat}, "Warning");
    if (export->span_count)
        return NULL;
    return error_remedy(
        error_new("There are no spans to export"),
        "Add sillage_span() to the program, or pair two of its events with --pair.");
}

struct error *report_as_otlp(const struct report_request *request, FILE *out)
{
    __attribute__((cleanup(export_free))) struct otlp_export export = {.out = out};

    return export_spans(&export, request);
}

struct error *report_to_collector(const struct report_request *request, const char *address)
{
    AUTO(collector_close) struct collector *collector = NULL;

    TRY(collector_open(address, &collector));

    __attribute__((cleanup(export_free))) struct otlp_export export = {.collector = collector};
    TRY(export_spans(&export, request));
    TRY(collector_finish(collector, export.span_count));
    fprintf(stderr, "Sent %s spans\n", show_count(export.span_count).text);
    return NULL;
}
