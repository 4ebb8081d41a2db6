/*
 * The report as one HTML page: the files of page/, and the data that their script shows. Each part
 * of the data has a limit, here or where it is collected, and together they stay under 10 MB.
 */
#include "analysis/timeline/plots.h"
#include "analysis/timeline/samples.h"
#include "analysis/timeline/timeline.h"
#include "views/json.h"
#include "views/text/json.h"

#include <inttypes.h>
#include <sys/param.h>

#define DATA_MARK "@DATA@"

static const unsigned char page_bytes[] = {
#include "page.inc"
    0};

enum {
    LONGEST_TEXT = 300,
    MOST_NAMES_SIZE = 1000000,
    MOST_THREADS_SIZE = 200000,
    MOST_TABLE_SIZE = 100000,
    MOST_TABLE_ROWS = 500,
    MOST_FLAME_NODES = 10000,
    MOST_HISTOGRAMS = 300,
    MOST_CAVEATS = 100,
    BUCKETS_PER_BAR = 8,
};

/* Texts that the data refers to by their place. The first stands for those that found no room. */
struct dictionary {
    json_object *texts;
    size_t size; /* in the page */
    struct map places;
};

struct html_page {
    struct findings findings;
    struct timeline timeline;
    struct plots plots;
    struct samples samples;
    struct dictionary names, threads;
};

static void page_free(struct html_page *page)
{
    findings_free(&page->findings);
    timeline_free(&page->timeline);
    plots_free(&page->plots);
    samples_free(&page->samples);
    map_free(&page->names.places);
    map_free(&page->threads.places);
}

/* The data lies in a script element, which only a `<` could end. */
static char *quote(const char *text, size_t most)
{
    AUTO_FREE char *json = json_quote(text, most);
    struct buffer safe = {0};

    for (char *rest = json; rest;) {
        buffer_append_string(&safe, strsep(&rest, "<"));
        buffer_append_string(&safe, rest ? "\\u003c" : "");
    }
    return buffer_take(&safe);
}

static json_object *short_text(const char *text)
{
    return text ? json_verbatim(quote(text, LONGEST_TEXT)) : NULL;
}

static unsigned place_in(struct dictionary *dictionary, size_t most_size, uint64_t key,
                         const char *text)
{
    if (!map_get(&dictionary->places, key) && dictionary->size < most_size) {
        char *json = quote(text, LONGEST_TEXT);

        dictionary->size += strlen(json) + 1;
        json_object_array_add(dictionary->texts, json_verbatim(json));
        map_set(&dictionary->places, key, dictionary->places.count + 1);
    }
    return map_get(&dictionary->places, key);
}

static unsigned name_place(struct html_page *page, const struct activity *activity)
{
    return place_in(&page->names, MOST_NAMES_SIZE, activity->index, activity->name);
}

static unsigned thread_place(struct html_page *page, const struct traced_thread *thread)
{
    AUTO_FREE char *label = thread_label(page->findings.analysis, thread);

    return place_in(&page->threads, MOST_THREADS_SIZE, thread->tid, label);
}

static char *describe_fields(struct html_page *page, const struct traced_thread *thread,
                             const struct class_info *info, const struct ctf_event *event)
{
    struct analysis *analysis = page->findings.analysis;
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];
    AUTO_BUFFER struct buffer text = {0};

    if (info->function)
        buffer_printf(&text, "%s  ",
                      activity_at(&analysis->activities, ACTIVITY_FUNCTION, thread->pid,
                                  event_value(event, info->function)->integer, analysis->now)
                          ->name);
    for (size_t i = 0; payload && i < payload->member_count; i++) {
        const struct field *field = &payload->members[i];

        buffer_printf(&text, "%s%s = ", i ? ", " : "", field->name);
        if (field->kind == FIELD_INTEGER && field->base == 16 && !field->is_signed)
            buffer_printf(&text, "0x%" PRIx64, event_value(event, field)->integer);
        else
            json_append_value(&text, field, event_value(event, field));
    }
    buffer_append_string(&text, "");
    return quote(text.data, LONGEST_TEXT);
}

static double number_of(const struct field *field, const struct value *value)
{
    if (field->kind == FIELD_REAL)
        return value->real;
    return field->is_signed ? (double)(int64_t)value->integer : (double)value->integer;
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct class_info *info, const struct ctf_event *event)
{
    struct html_page *page = context;
    int64_t now = page->findings.analysis->now;

    if (info->counter)
        plots_add(&page->plots, info->event, now,
                  number_of(info->counter, event_value(event, info->counter)));
    if (!info->is_bookkeeping)
        timeline_add(&page->timeline,
                     &(struct slice){TRACK_EVENTS, thread, 0, info->event, now, .end = now});
    if (samples_want(&page->samples, info->event))
        samples_add(&page->samples,
                    (struct sample){now, thread, info->event,
                                    .fields = describe_fields(page, thread, info, event)});
}

static void on_slice(void *context, const struct slice *slice)
{
    timeline_add(&((struct html_page *)context)->timeline, slice);
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    timeline_add_loss(&((struct html_page *)context)->timeline, begin, end);
}

static json_object *array_of(json_object *const *items, size_t count)
{
    json_object *array = json_object_new_array_ext(count);

    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, items[i]);
    return array;
}

#define JSON_ARRAY(...) \
    array_of((json_object *[]){__VA_ARGS__}, COUNT_OF(((json_object *[]){__VA_ARGS__})))

static int64_t elapsed(const struct html_page *page, int64_t time)
{
    return (int64_t)((uint64_t)time - page->findings.analysis->start);
}

static json_object *caveats_of(const string_vector *caveats)
{
    json_object *list = json_object_new_array();

    for (size_t i = 0; i < caveats->count && i < MOST_CAVEATS; i++)
        json_object_array_add(list, json_verbatim(quote(caveats->items[i], 2 * LONGEST_TEXT)));
    return list;
}

static json_object *table_of(const struct table *table)
{
    static const char *const types[] = {
        [COLUMN_TEXT] = "text", [COLUMN_COUNT] = "count", [COLUMN_DURATION] = "duration",
        [COLUMN_SIZE] = "size", [COLUMN_TIME] = "count",
    };
    json_object *columns = json_object_new_array(), *rows = json_object_new_array();
    json_object *json = JSON_OBJECT(
        {"key", short_text(table->key)}, {"title", short_text(table->title)},
        {"rowCount", json_number(table->rows.count)}, {"columns", columns}, {"rows", rows});

    for (const struct table_column *column = table->columns; column->key; column++)
        json_object_array_add(columns, JSON_OBJECT({"title", short_text(column->title)},
                                                   {"type", short_text(types[column->type])}));
    for (size_t at = 0, size = strlen(json_text_of(json)) - strlen("]}");
         at < MIN(table->rows.count, MOST_TABLE_ROWS) && size < MOST_TABLE_SIZE; at++) {
        const union table_cell *cell = table->rows.items[at].cells;
        json_object *row = json_object_new_array();

        for (const struct table_column *column = table->columns; column->key; column++, cell++)
            json_object_array_add(row, column->type == COLUMN_TEXT ? short_text(cell->text)
                                                                   : json_number(cell->number));
        size += strlen(json_text_of(row)) + 1;
        json_object_array_add(rows, row);
    }
    return json;
}

static void add_branches(struct html_page *page, json_object *list, uint32_t parent,
                         uint64_t threshold)
{
    const struct node *nodes = page->findings.analysis->tree.nodes.items;

    for (uint32_t at = nodes[parent].child; at && nodes[at].total >= threshold;
         at = nodes[at].sibling) {
        json_object_array_add(list,
                              JSON_ARRAY(json_number(nodes[at].depth),
                                         json_number(name_place(page, nodes[at].activity)),
                                         json_number(nodes[at].calls), json_number(nodes[at].total),
                                         json_number(nodes[at].self)));
        add_branches(page, list, at, threshold);
    }
}

static json_object *tree_of(struct html_page *page, uint32_t root, uint64_t threshold)
{
    json_object *nodes = json_object_new_array();

    add_branches(page, nodes, root, threshold);
    return JSON_OBJECT(
        {"title", short_text(root == SPAN_ROOT ? "All spans" : "All functions")},
        {"total", json_number(page->findings.analysis->tree.nodes.items[root].total)},
        {"nodes", nodes});
}

static json_object *histogram_of(struct html_page *page, const struct activity *activity)
{
    const struct histogram *histogram = &activity->durations;
    uint32_t end = histogram->first + histogram->size;
    uint32_t step = MAX(BUCKETS_PER_BAR, histogram->size / 48 + 1);
    json_object *edges = json_object_new_array(), *counts = json_object_new_array();

    for (uint32_t bar = histogram->first; bar < end; bar += step) {
        uint64_t count = 0;

        for (uint32_t bucket = bar; bucket < MIN(bar + step, end); bucket++)
            count += histogram->buckets[bucket - histogram->first];
        json_object_array_add(edges, json_number(MAX(histogram_floor(bar), histogram->least)));
        json_object_array_add(counts, json_number(count));
    }
    json_object_array_add(edges, json_number(histogram->most));
    return JSON_OBJECT({"name", json_number(name_place(page, activity))},
                       {"marks", JSON_ARRAY(json_number(histogram_percentile(histogram, 50)),
                                            json_number(histogram_percentile(histogram, 99)))},
                       {"edges", edges}, {"counts", counts});
}

/* One call has no distribution to show, so those go last. */
static int compare_interest(const void *left, const void *right)
{
    const struct activity *a = *(struct activity *const *)left;
    const struct activity *b = *(struct activity *const *)right;

    return (b->durations.count > 1) - (a->durations.count > 1)
               ?: (a->total < b->total) - (a->total > b->total);
}

static void add_histograms(struct html_page *page, json_object *data)
{
    VECTOR(const struct activity *) timed = {0};
    json_object *list = json_object_new_array();

    VECTOR_FOR_EACH(activity, &page->findings.analysis->activities.all)
        if ((*activity)->durations.count && !(*activity)->ambiguous)
            *VECTOR_ADD(&timed) = *activity;
    if (timed.count)
        qsort(timed.items, timed.count, sizeof *timed.items, compare_interest);
    for (size_t i = 0; i < timed.count && i < MOST_HISTOGRAMS; i++)
        json_object_array_add(list, histogram_of(page, timed.items[i]));
    json_object_object_add(data, "histogramCount", json_number(timed.count));
    json_object_object_add(data, "histograms", list);
    VECTOR_FREE(&timed);
}

/* json-c's seventeen digits would only make the page larger. */
static json_object *rounded(double number)
{
    return json_verbatim(format_string("%.9g", number));
}

static json_object *plots_of(struct html_page *page)
{
    json_object *list = json_object_new_array();

    VECTOR_FOR_EACH(plot, &page->plots.all) {
        json_object *points = json_object_new_array();

        VECTOR_FOR_EACH(point, &plot->points)
            json_object_array_add(points,
                                  JSON_ARRAY(json_object_new_int64(elapsed(page, point->time)),
                                             rounded(point->least), rounded(point->most),
                                             rounded(point->last)));
        json_object_array_add(
            list, JSON_OBJECT({"name", json_number(name_place(page, plot->counter))},
                              {"resolution", json_number(plot->resolution)}, {"points", points}));
    }
    return list;
}

/* The blocks and the log grow with the events, so they are written as text/json.h explains. */
static json_object *timeline_row_of(struct html_page *page, const struct timeline_row *row)
{
    static const char *const tracks[] = {
        [TRACK_FUNCTIONS] = "functions", [TRACK_SPANS] = "spans", [TRACK_SYSCALLS] = "system calls",
        [TRACK_STATE] = "state",         [TRACK_CPU] = "CPU",     [TRACK_EVENTS] = "events",
    };
    int64_t last_begin = page->findings.analysis->start;
    struct buffer blocks = {0};

    buffer_append_string(&blocks, "[");
    VECTOR_FOR_EACH(block, &row->blocks) {
        uint64_t length = block->end - block->begin;

        buffer_printf(&blocks, "%" PRId64 ",%" PRIu64 ",%u,%" PRIu64 ",%.0f,",
                      block->begin - last_begin, length, name_place(page, block->activity),
                      block->count, block->count > 1 && length ? 100.0 * block->busy / length : 0);
        last_begin = block->begin;
    }
    json_close(&blocks, "]");
    return JSON_OBJECT(
        {"track", short_text(tracks[row->track])}, {"level", json_number(row->level)},
        {"thread", row->thread ? json_number(thread_place(page, row->thread)) : NULL},
        {"blocks", json_verbatim(buffer_take(&blocks))});
}

static json_object *log_of(struct html_page *page)
{
    struct buffer log = {0};

    buffer_append_string(&log, "[");
    VECTOR_FOR_EACH(sample, &page->samples.all)
        buffer_printf(&log, "[%" PRId64 ",%u,%u,%s],", elapsed(page, sample->time),
                      thread_place(page, sample->thread), name_place(page, sample->event),
                      sample->fields);
    json_close(&log, "]");
    return json_verbatim(buffer_take(&log));
}

static json_object *timeline_of(struct html_page *page)
{
    struct timeline *timeline = &page->timeline;
    json_object *losses = json_object_new_array(), *rows = json_object_new_array();

    timeline_sort(timeline);
    VECTOR_FOR_EACH(loss, &timeline->losses.blocks)
        json_object_array_add(losses, JSON_ARRAY(json_object_new_int64(elapsed(page, loss->begin)),
                                                 json_object_new_int64(elapsed(page, loss->end))));
    VECTOR_FOR_EACH(row, &timeline->rows)
        if (!row->thread || row->track == TRACK_EVENTS ||
            thread_was_followed(page->findings.analysis, row->thread))
            json_object_array_add(rows, timeline_row_of(page, row));
    return JSON_OBJECT({"resolution", json_number(timeline->resolution)},
                       {"leftOut", json_number(timeline->left_out)},
                       {"plotsLeftOut", json_number(page->plots.overflowed)}, {"losses", losses},
                       {"rows", rows});
}

/* Parts take their names from the dictionaries in this order, so the log's are left out first. */
static json_object *data_of(struct html_page *page, const char *title)
{
    const struct analysis *analysis = page->findings.analysis;
    const uint64_t threshold = tree_threshold(&analysis->tree, MOST_FLAME_NODES);
    json_object *tables = json_object_new_array(), *trees = json_object_new_array();

    page->names.texts = JSON_ARRAY(short_text("(name left out)"));
    page->threads.texts = JSON_ARRAY(short_text("(other threads)"));

    json_object *data = JSON_OBJECT(
        {"title", short_text(title)},
        {"duration", json_number((uint64_t)analysis->end - analysis->start)},
        {"eventCount", json_number(analysis->event_count)},
        {"hasLoss", json_number(analysis->losses != 0)},
        {"caveats", caveats_of(&page->findings.caveats)}, {"tables", tables},
        {"plots", plots_of(page)}, {"treeThreshold", json_number(threshold)}, {"trees", trees},
        {"names", page->names.texts}, {"threads", page->threads.texts});
    VECTOR_FOR_EACH(table, &page->findings.tables)
        json_object_array_add(tables, table_of(table));
    add_histograms(page, data);
    for (uint32_t root = 0; root < ROOT_COUNT; root++)
        json_object_array_add(trees, tree_of(page, root, threshold));
    json_object_object_add(data, "timeline", timeline_of(page));
    json_object_object_add(data, "log", log_of(page));
    return data;
}

struct error *report_as_page(const struct report_request *request, FILE *out)
{
    __attribute__((cleanup(page_free))) struct html_page page = {0};
    const struct observer observer = {&page, on_event, on_slice, .on_loss = on_loss};
    const char *text = (const char *)page_bytes, *mark = strstr(text, DATA_MARK);

    TRY(findings_gather(request, &observer, &page.findings));

    AUTO_FREE char *path = realpath(request->analysis.paths->items[0], NULL);
    AUTO(json_object_put)
    json_object *data = data_of(&page, path ? basename(path) : request->analysis.paths->items[0]);
    fprintf(out, "%.*s%s%s", (int)(mark - text), text, json_text_of(data),
            mark + strlen(DATA_MARK));
    return NULL;
}
