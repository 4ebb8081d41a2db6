/* The table `calls`, and one for each span, with a column for each of its fields. */
#include "analysis/observer.h"
#include "views/rows/fields.h"
#include "views/rows/thread_columns.h"
#include "views/text/append.h"
#include "views/text/json.h"

enum call_row_value {
    CALL_ID = FIRST_OTHER_VALUE,
    CALL_PARENT,
    CALL_KIND,
    CALL_NAME,
    CALL_BEGIN,
    CALL_END,
    CALL_DURATION,
    CALL_SELF,
    CALL_FIELDS,
    CALL_SOURCE,
    CALL_REMARK,
};

static const struct own_column call_columns[] = {
    {CALL_ID, {"id", .type = ROW_INTEGER}},
    {CALL_PARENT, {"parent_id", .type = ROW_INTEGER}},
    {CALL_KIND, {"kind", ROW_TEXT, .is_coarse = true}},
    {CALL_NAME, {"name", ROW_TEXT, .is_coarse = true}},
    {CALL_BEGIN, {"begin", .type = ROW_INTEGER}},
    {CALL_END, {"end", .type = ROW_INTEGER}},
    {CALL_DURATION, {"duration", .type = ROW_INTEGER}},
    {CALL_SELF, {"self", .type = ROW_INTEGER}},
    THREAD_COLUMNS,
    {CALL_FIELDS, {"fields", .type = ROW_JSON}},
    {CALL_SOURCE, {"source", ROW_TEXT, .is_coarse = true}},
    {CALL_REMARK, {"remark", ROW_TEXT, .is_coarse = true}},
    {0},
};

/* Many spans have a field `id`, so here the call's own has another name. */
static const struct own_column before_fields[] = {
    {CALL_ID, {"call_id", .type = ROW_INTEGER}},
    {CALL_PARENT, {"parent_id", .type = ROW_INTEGER}},
    {CALL_BEGIN, {"begin", .type = ROW_INTEGER}},
    {CALL_END, {"end", .type = ROW_INTEGER}},
    {CALL_DURATION, {"duration", .type = ROW_INTEGER}},
    {CALL_SELF, {"self", .type = ROW_INTEGER}},
    {0},
};

static const struct own_column after_fields[] = {
    THREAD_COLUMNS,
    {CALL_FIELDS, {"fields", ROW_JSON, .is_hidden = true}},
    {CALL_REMARK, {"remark", ROW_TEXT, .is_hidden = true, .is_coarse = true}},
    {0},
};

struct call_reading {
    struct row_scan *scan;
    struct analysis *analysis;
    struct field_bindings bindings;
    VECTOR(struct row_cell) names; /* by activity; a number where its calls are not wanted */
    struct map first_stretches; /* from the id of a fiber's call to the complement of its begin */

    const struct slice *slice;
    int64_t begin;
};

static struct row_cell fields_cell(const struct slice *slice, struct buffer *json)
{
    struct call_field_walk walk = {.slice = slice};

    append_string(json, "{");
    for (struct call_field each; call_fields_next(&walk, &each);)
        append_field_member(json, each.field, each.value, each.is_changed ? "_end" : "");
    json_close(json, "}");
    return buffer_cell(json);
}

static struct row_cell span_field_cell(struct call_reading *reading, size_t column,
                                       struct buffer *scratch)
{
    const struct row_table *table = reading->scan->table;
    const struct ctf_event *halves[] = {reading->slice->begin_event, reading->slice->end_event};

    for (size_t i = table->origins.items[column].part == PART_END_PAYLOAD; i < 2; i++) {
        const struct field *field =
            halves[i] ? field_bindings_of(&reading->bindings, table, halves[i]->class)[column]
                      : NULL;

        if (field)
            return field_cell(reading->scan, column, field, halves[i], scratch);
    }
    return (struct row_cell){0};
}

static struct row_cell call_cell(struct row_scan *scan, const void *record, size_t column,
                                 struct buffer *scratch)
{
    struct call_reading *reading = (struct call_reading *)record;
    const struct slice *slice = reading->slice;
    const int own = scan->table->origins.items[column].own;

    switch (own) {
    case 0:
        return span_field_cell(reading, column, scratch);
    case CALL_ID:
        return id_cell(slice->id);
    case CALL_PARENT:
        return id_cell(slice->parent_id);
    case CALL_KIND:
        return name_cell(call_kind(slice));
    case CALL_NAME:
        return reading->names.items[slice->activity->index];
    case CALL_BEGIN:
        return integer_cell(reading->begin);
    case CALL_END:
        return integer_cell(slice->end);
    case CALL_DURATION:
        /* A part of a call would make percentiles too low. */
        return slice->is_whole ? integer_cell((int64_t)slice->duration) : (struct row_cell){0};
    case CALL_SELF:
        return integer_cell((int64_t)slice->self);
    case CALL_FIELDS:
        return fields_cell(slice, scratch);
    case CALL_SOURCE:
        return name_cell(slice->activity->source);
    case CALL_REMARK:
        return name_cell(call_remark(slice));
    default:
        return thread_cell(reading->analysis, slice->thread, own);
    }
}

static bool is_wanted(struct call_reading *reading, const struct activity *activity)
{
    while (reading->names.count <= activity->index)
        (void)VECTOR_ADD(&reading->names);

    struct row_cell *name = &reading->names.items[activity->index];
    if (name->type == CELL_NULL)
        *name = row_scan_wants_name(reading->scan, activity->name) &&
                        (!reading->scan->table->subject || activity->kind == ACTIVITY_SPAN)
                    ? text_cell(activity->name, strlen(activity->name))
                    : integer_cell(0);
    return name->type == CELL_TEXT;
}

static void on_slice(void *context, const struct slice *slice)
{
    struct call_reading *reading = context;

    if (!call_kind(slice) || !is_wanted(reading, slice->activity))
        return;

    const uint64_t first = map_get(&reading->first_stretches, slice->id);
    if (slice->is_continued) {
        map_set(&reading->first_stretches, slice->id, first ?: ~(uint64_t)slice->begin);
        return;
    }
    if (first)
        map_remove(&reading->first_stretches, slice->id);
    reading->slice = slice;
    reading->begin = first ? (int64_t)~first : slice->begin;
    if (row_scan_admits(reading->scan, call_cell, reading))
        row_scan_give(reading->scan, (int64_t)slice->id, call_cell, reading);
}

static bool may_want_functions(const struct row_scan *scan)
{
    VECTOR_FOR_EACH(condition, &scan->conditions) {
        if (scan->table->origins.items[condition->column].own == CALL_KIND &&
            !row_condition_admits(condition,
                                  name_cell(call_kind(&(struct slice){.track = TRACK_FUNCTIONS}))))
            return false;
    }
    return !scan->table->subject;
}

static struct error *read_calls(struct row_scan *scan)
{
    struct call_reading reading = {.scan = scan};
    const struct observer observer = {.context = &reading,
                                      .on_slice = on_slice,
                                      .on_call = may_want_functions(scan) ? NULL : ignore_call};
    struct error *error = row_scan_observe(scan, &observer, &reading.analysis);

    analysis_free(reading.analysis);
    field_bindings_free(&reading.bindings);
    VECTOR_FREE(&reading.names);
    map_free(&reading.first_stretches);
    return error;
}

void call_rows_add(struct row_catalog *catalog)
{
    row_table_add_own(
        row_catalog_add(catalog, (struct row_table){"calls", "Spans, functions and system calls",
                                                    .read = read_calls, .name_value = CALL_NAME}),
        call_columns, NULL);
}

/* One end of a span. */
struct span_end_class {
    char *span;
    bool begins;
    const struct event_class *class;
};

typedef VECTOR(struct span_end_class) span_end_classes;

static int compare_ends(const void *left_end, const void *right_end)
{
    const struct span_end_class *left = left_end, *right = right_end;

    return strcmp(left->span, right->span)
               ?: right->begins - left->begins
               ?: left->class->index < right->class->index ? -1
                                                           : 1;
}

static void add_span(struct row_catalog *catalog, const struct span_end_class *ends, size_t count)
{
    struct row_table *table = row_catalog_add(
        catalog, (struct row_table){ends->span, "A span", ends->span, .read = read_calls});

    row_table_add_own(table, before_fields, NULL);
    for (const struct span_end_class *end = ends; end < ends + count; end++) {
        const struct field *payload = end->class->scopes[SCOPE_PAYLOAD];

        for (size_t i = 0; payload && i < payload->member_count; i++) {
            const struct field *field = &payload->members[i];

            if (!is_call_field(field))
                continue;
            row_table_add_field(table, PART_PAYLOAD, field);
            if (!end->begins && event_class_field(ends->class, field->name))
                row_table_add_field(table, PART_END_PAYLOAD, field);
        }
    }
    row_table_add_own(table, after_fields, "call");
}

static void note_ends(const event_pairs *pairs, const struct event_class *class,
                      span_end_classes *ends)
{
    const struct span_role role = span_role_of(class->model_uri);

    for (size_t i = 0; pairs && i < pairs->count; i++) {
        const struct event_pair *pair = &pairs->items[i];
        const bool begins = strcmp(pair->begin, class->name) == 0;

        if (begins || strcmp(pair->end, class->name) == 0)
            *VECTOR_ADD(ends) = (struct span_end_class){copy_string(pair->name), begins, class};
    }
    if (role.kind != SPAN_NONE)
        *VECTOR_ADD(ends) = (struct span_end_class){
            copy_bytes(class->name, span_name_length(class->name)), role.begins, class};
}

void call_rows_add_named(struct row_catalog *catalog)
{
    span_end_classes ends = {0};

    for (size_t i = 0; i < reader_class_count(catalog->reader); i++)
        note_ends(catalog->request->pairs, reader_class(catalog->reader, i), &ends);
    if (ends.count)
        qsort(ends.items, ends.count, sizeof *ends.items, compare_ends);
    for (size_t first = 0, end = 0; first < ends.count; first = end) {
        while (end < ends.count && strcmp(ends.items[first].span, ends.items[end].span) == 0)
            end++;
        add_span(catalog, &ends.items[first], end - first);
    }
    VECTOR_FOR_EACH(end, &ends)
        free(end->span);
    VECTOR_FREE(&ends);
}
