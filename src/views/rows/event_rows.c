/* The tables that are read straight from the events: `events`, one for each name, and the like. */
#include "analysis/selection/event_choice.h"
#include "analysis/symbols/stacks.h"
#include "ctf/reader/narrow.h"
#include "views/rows/fields.h"
#include "views/text/json.h"
#include "views/text/name_finder.h"

#include <sillage/event.h>
#include <sys/param.h>

enum {
    MOST_READER_WARNINGS = 100,
    /* A row's key is its place in its file, in bits, and the file's number above that. */
    KEY_FILE_SHIFT = 43,
};

enum event_value {
    EVENT_TIME = 1,
    EVENT_NAME,
    EVENT_HOST,
    EVENT_LEVEL,
    EVENT_CPU,
    EVENT_PID,
    EVENT_TID,
    EVENT_PROCESS,
    EVENT_THREAD,
    EVENT_FIELDS,
    EVENT_CONTEXT,
    EVENT_STACK,
};

static const struct own_column time_column[] = {{EVENT_TIME, {"time", .type = ROW_INTEGER}}, {0}};

static const struct own_column event_columns[] = {
    {EVENT_NAME, {"name", ROW_TEXT, .is_coarse = true}},
    {EVENT_PID, {"pid", ROW_INTEGER, .is_coarse = true}},
    {EVENT_TID, {"tid", ROW_INTEGER, .is_coarse = true}},
    {EVENT_THREAD, {"thread", ROW_TEXT, .is_coarse = true}},
    {EVENT_CPU, {"cpu", ROW_INTEGER, .is_coarse = true}},
    {EVENT_FIELDS, {"fields", .type = ROW_JSON}},
    {EVENT_CONTEXT, {"context", ROW_JSON, .is_hidden = true}},
    {EVENT_PROCESS, {"process", ROW_TEXT, .is_hidden = true, .is_coarse = true}},
    {EVENT_HOST, {"host", ROW_TEXT, .is_hidden = true, .is_coarse = true}},
    {EVENT_LEVEL, {"level", ROW_INTEGER, .is_hidden = true, .is_coarse = true}},
    {EVENT_STACK, {"stack", ROW_TEXT, .is_hidden = true}},
    /* The name has this title in an export. */
    {EVENT_NAME, {"event", ROW_TEXT, .is_hidden = true, .is_coarse = true}},
    {0},
};

/* What a scan knows of the events of one class. */
struct class_reading {
    const struct field **fields; /* by column; NULL if the scan wants none of these events */
    const struct field *stack;
    struct row_cell name, host;
};

struct event_reading {
    struct row_scan *scan;
    struct reader *reader;
    struct class_reading *classes;
    struct field_bindings bindings;
    struct name_finder names;
    struct modules modules; /* read only for the names of stacks */
    uint64_t lost_events, lost_packets, losses;
    bool begins_late;

    /* The event at hand. */
    const struct ctf_event *event;
    const struct class_reading *class;
};

static struct row_cell payload_cell(const struct ctf_event *event, struct buffer *json)
{
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];

    buffer_append_string(json, "{");
    for (size_t i = 0; payload && i < payload->member_count; i++)
        append_field_member(json, &payload->members[i], event_value(event, &payload->members[i]),
                            "");
    json_close(json, "}");
    return buffer_cell(json);
}

static inline __attribute__((always_inline)) struct row_cell
event_cell(struct row_scan *scan, const void *record, size_t column, struct buffer *scratch)
{
    struct event_reading *reading = (struct event_reading *)record;
    const struct ctf_event *event = reading->event;
    const struct field *field = reading->class->fields[column];

    if (field)
        return field_cell(scan, column, field, event, scratch);
    switch ((enum event_value)scan->table->origins.items[column].own) {
    case EVENT_TIME:
        return event->class->has_time ? integer_cell(event->time) : (struct row_cell){0};
    case EVENT_NAME:
        return reading->class->name;
    case EVENT_HOST:
        return reading->class->host;
    case EVENT_LEVEL:
        return event->class->level < 0 ? (struct row_cell){0} : integer_cell(event->class->level);
    case EVENT_PROCESS:
        return name_cell(name_finder_find(&reading->names, event).process);
    case EVENT_THREAD:
        return name_cell(name_finder_find(&reading->names, event).thread);
    case EVENT_FIELDS:
        return payload_cell(event, scratch);
    case EVENT_CONTEXT:
        json_append_context(scratch, event);
        return buffer_cell(scratch);
    case EVENT_STACK:
        field = reading->class->stack;
        return field ? numbered_stack_cell(&reading->modules, event_value(event, field)->integer,
                                           scratch)
                     : (struct row_cell){0};
    default:
        return (struct row_cell){0};
    }
}

/* The context that has one of the table's own values in this class, if any. */
static const struct field *context_for(enum event_value value, const struct event_class *class)
{
    switch (value) {
    case EVENT_CPU:
        return field_if(event_class_context(class, "cpu_id"), FIELD_INTEGER);
    case EVENT_PID:
        return event_class_pid(class);
    case EVENT_TID:
        return event_class_tid(class);
    case EVENT_THREAD:
        return field_if(event_class_context(class, "procname"), FIELD_TEXT);
    default:
        return NULL;
    }
}

static bool uses_value(const struct row_scan *scan, enum event_value value)
{
    for (size_t i = 0; i < scan->table->origins.count; i++) {
        if (scan->table->origins.items[i].own == (int)value && row_scan_uses(scan, i))
            return true;
    }
    return false;
}

static void prepare_class(struct event_reading *reading, const struct event_class *class)
{
    const struct row_table *table = reading->scan->table;
    const struct field **fields = field_bindings_make(&reading->bindings, table, class);

    for (size_t i = 0; i < table->origins.count; i++)
        fields[i] = fields[i] ?: context_for(table->origins.items[i].own, class);
    reading->classes[class->index] =
        (struct class_reading){fields, event_class_stack(class), name_cell(class->name),
                               name_cell(trace_env_text(class->trace, "hostname"))};
}

/* Tells the reader which events and fields it need not decode. */
static void narrow_reader(struct event_reading *reading)
{
    const struct row_scan *scan = reading->scan;
    const size_t class_count = reader_class_count(reading->reader);
    const bool uses_all = uses_value(scan, EVENT_FIELDS) || uses_value(scan, EVENT_CONTEXT) ||
                          uses_value(scan, EVENT_STACK);
    AUTO_FREE bool *is_wanted = allocate(class_count, sizeof *is_wanted);
    AUTO_FREE const struct field **used = allocate(scan->table->columns.count + 1, sizeof *used);

    for (size_t i = 0; i < class_count; i++) {
        const struct field **fields = reading->classes[i].fields;
        size_t count = 0;

        is_wanted[i] = fields;
        for (size_t column = 0; fields && column < scan->table->columns.count; column++) {
            if (fields[column] && row_scan_uses(scan, column))
                used[count++] = fields[column];
        }
        if (fields && reading->names.tids && reading->names.tids[i])
            used[count++] = reading->names.tids[i];
        if (!fields || !uses_all)
            reader_narrow_fields(reading->reader, i, used, count);
    }
    reader_narrow_streams(reading->reader, is_wanted);
}

static void on_loss(void *context, const struct loss *loss)
{
    struct event_reading *reading = context;

    reading->lost_events += loss->events;
    reading->lost_packets += loss->packets;
    reading->losses++;
}

static void on_late_start(void *context, const struct ctf_stream *stream, int64_t begin)
{
    (void)stream, (void)begin;
    ((struct event_reading *)context)->begins_late = true;
}

static void on_warning(void *context, struct error *warning)
{
    string_vector *caveats = &((struct event_reading *)context)->scan->caveats;

    if (caveats->count < MOST_READER_WARNINGS)
        *VECTOR_ADD(caveats) = format_string("%s.%s%s", warning->cause, warning->remedy ? " " : "",
                                             warning->remedy ?: "");
    error_free(warning);
}

static struct reader_options options_for(struct event_reading *reading)
{
    const struct row_scan *scan = reading->scan;
    const struct reader_options *asked = &scan->catalog->request->reading;
    struct reader_options options = {.has_range = true,
                                     .begin = asked->has_range ? asked->begin : INT64_MIN,
                                     .end = asked->has_range ? asked->end : INT64_MAX,
                                     .context = reading,
                                     .on_loss = on_loss,
                                     .on_late_start = on_late_start,
                                     .on_warning = on_warning};

    VECTOR_FOR_EACH(condition, &scan->conditions) {
        const struct row_cell value = condition->value;
        const bool is_real = value.type == CELL_REAL && value.real > -9e18 && value.real < 9e18;

        if (!scan->table->follows_time || condition->column ||
            (value.type != CELL_INTEGER && !is_real))
            continue;
        if (!(condition->outcomes & IF_BELOW))
            options.begin = MAX(options.begin, is_real ? (int64_t)value.real - 1 : value.integer);
        if (!(condition->outcomes & IF_ABOVE))
            options.end = MIN(options.end, is_real ? (int64_t)value.real + 1 : value.integer);
    }
    return options;
}

static struct error *give_events(struct event_reading *reading)
{
    struct row_scan *scan = reading->scan;
    struct event_choice *choice = scan->catalog->request->choice;
    int64_t latest = INT64_MIN;

    for (const struct ctf_event *event;
         !scan->is_stopped && (event = event_choice_next(choice, reading->reader));) {
        scan->events_read++;
        reading->class = &reading->classes[event->class->index];
        reading->event = event;
        if (!reading->class->fields || !row_scan_admits(scan, event_cell, reading))
            continue;
        if (event->time < latest && scan->must_be_in_order)
            return error_remedy(error_new("The time goes back in %s", event->stream->path),
                                "Write +time in place of time, so that the rows are sorted.");
        latest = event->time;

        const struct event_place place = reader_place(reading->reader);
        row_scan_give(scan, (int64_t)((uint64_t)place.file_index << KEY_FILE_SHIFT ^ place.end_bit),
                      event_cell, reading);
    }
    row_scan_tell_of_loss(scan, reading->lost_events, reading->lost_packets, reading->losses);
    if (reading->begins_late)
        *VECTOR_ADD(&scan->caveats) = copy_string(
            "The trace begins in mid-run: older events were overwritten, or are in another chunk.");
    return reader_take_error(reading->reader);
}

static void event_reading_free(struct event_reading *reading)
{
    free(reading->classes);
    field_bindings_free(&reading->bindings);
    name_finder_free(&reading->names);
    modules_free(&reading->modules);
    reader_close(reading->reader);
}

static struct error *read_classes(struct row_scan *scan, const char *model_uri)
{
    __attribute__((cleanup(event_reading_free))) struct event_reading reading = {.scan = scan};
    const struct reader_options options = options_for(&reading);

    TRY(reader_open(scan->catalog->request->paths, &options, &reading.reader));
    if (uses_value(scan, EVENT_PROCESS) || uses_value(scan, EVENT_THREAD))
        name_finder_start(&reading.names, reading.reader);
    if (uses_value(scan, EVENT_STACK))
        TRY(modules_read(scan->catalog->request->paths, &reading.modules));
    reading.classes = allocate(reader_class_count(reading.reader), sizeof *reading.classes);
    for (size_t i = 0; i < reader_class_count(reading.reader); i++) {
        const struct event_class *class = reader_class(reading.reader, i);

        if ((!model_uri || model_uri_is(class->model_uri, model_uri)) &&
            row_scan_wants_name(scan, class->name))
            prepare_class(&reading, class);
    }
    /* A choice looks at events and fields that are in no row. */
    if (!scan->catalog->request->choice)
        narrow_reader(&reading);
    return give_events(&reading);
}

static struct error *read_events(struct row_scan *scan)
{
    return read_classes(scan, NULL);
}

static struct error *read_counters(struct row_scan *scan)
{
    return read_classes(scan, SILLAGE_URI_COUNTER);
}

static struct row_table *add_table(struct row_catalog *catalog, struct row_table fresh)
{
    struct row_table *table = row_catalog_add(catalog, fresh);

    table->follows_time = true;
    table->name_value = EVENT_NAME;
    row_table_add_own(table, time_column, NULL);
    return table;
}

/* Adds the columns of `events` from the nth on, which are hidden unless they come before `end`. */
static void add_own_from(struct row_table *table, size_t nth, enum event_value end)
{
    bool is_shown = true;

    for (const struct own_column *own = event_columns + nth; own->own; own++) {
        struct row_column column = own->column;

        is_shown &= own->own != (int)end;
        column.is_hidden |= !is_shown;
        row_table_add(table, column, (struct row_origin){.own = own->own}, "event");
    }
}

void event_rows_add(struct row_catalog *catalog)
{
    struct row_table *events =
        add_table(catalog, (struct row_table){"events", "Every event", .read = read_events});
    struct row_table *counters = add_table(
        catalog, (struct row_table){"counters", "Each counter's values", .read = read_counters});

    row_table_add_own(events, event_columns, NULL);
    row_table_add(counters, event_columns[0].column, (struct row_origin){.own = EVENT_NAME}, NULL);
    row_table_add(counters, (struct row_column){.name = "value"},
                  (struct row_origin){PART_PAYLOAD, .field = "value"}, NULL);
    add_own_from(counters, 1, EVENT_CPU);
}

static int compare_classes(const void *left_class, const void *right_class)
{
    const struct event_class *left = *(void *const *)left_class;
    const struct event_class *right = *(void *const *)right_class;

    return strcmp(left->name, right->name) ?: left->index < right->index ? -1 : 1;
}

static void add_scope(struct row_table *table, const struct event_class *class, enum scope scope)
{
    for (size_t i = 0; class->scopes[scope] && i < class->scopes[scope]->member_count; i++) {
        const struct field *field = &class->scopes[scope]->members[i];

        if (scope == SCOPE_PAYLOAD || context_is_shown(class, scope, field))
            row_table_add_field(table, scope == SCOPE_PAYLOAD ? PART_PAYLOAD : PART_CONTEXT, field);
    }
}

/* Where names clash, a field keeps its own, and a context comes before the columns of `events`. */
static void add_named(struct row_catalog *catalog, const struct event_class **classes, size_t count)
{
    struct row_table *table =
        add_table(catalog, (struct row_table){classes[0]->name, "An event", classes[0]->name,
                                              .read = read_events});

    for (size_t i = 0; i < count; i++)
        add_scope(table, classes[i], SCOPE_PAYLOAD);
    for (size_t i = 0; i < count; i++) {
        for (enum scope scope = 0; scope < SCOPE_PAYLOAD; scope++)
            add_scope(table, classes[i], scope);
    }
    add_own_from(table, 0, EVENT_NAME);
}

void event_rows_add_named(struct row_catalog *catalog)
{
    const size_t count = reader_class_count(catalog->reader);
    AUTO_FREE const struct event_class **classes = allocate(count, sizeof *classes);

    for (size_t i = 0; i < count; i++)
        classes[i] = reader_class(catalog->reader, i);
    qsort(classes, count, sizeof *classes, compare_classes);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(classes[first]->name, classes[end]->name) == 0)
            end++;
        add_named(catalog, classes + first, end - first);
    }
}
