/*
 * The report as one HTML page: the files of page/, and the data that their script shows. Each part
 * of the data has a limit, here or where it is collected, and together they stay under 10 MB.
 */
#include "analysis/plots.h"
#include "analysis/samples.h"
#include "analysis/timeline.h"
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
    struct buffer json;
    struct map places;
};

struct html_page {
    struct findings findings;
    struct timeline timeline;
    struct plots plots;
    struct samples samples;
    struct dictionary names, threads;
    struct buffer json;
};

static void page_free(struct html_page *page)
{
    findings_free(&page->findings);
    timeline_free(&page->timeline);
    plots_free(&page->plots);
    samples_free(&page->samples);
    buffer_free(&page->names.json);
    buffer_free(&page->threads.json);
    map_free(&page->names.places);
    map_free(&page->threads.places);
    buffer_free(&page->json);
}

/* The data lies in a script element, which only a `<` could end. */
static void put_text(struct buffer *out, const char *text, size_t most)
{
    AUTO_BUFFER struct buffer json = {0};

    json_put_text(&json, text, most);
    for (size_t i = 0; i < json.size; i++) {
        if (json.data[i] == '<')
            buffer_append_string(out, "\\u003c");
        else
            buffer_append(out, &json.data[i], 1);
    }
}

static unsigned place_in(struct dictionary *dictionary, size_t most_size, uint64_t key,
                         const char *text)
{
    if (!map_get(&dictionary->places, key) && dictionary->json.size < most_size) {
        buffer_append_string(&dictionary->json, ",");
        put_text(&dictionary->json, text, LONGEST_TEXT);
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
                             const struct meaning *meaning, const struct ctf_event *event)
{
    struct analysis *analysis = page->findings.analysis;
    const struct field *payload = event->class->scopes[SCOPE_PAYLOAD];
    AUTO_BUFFER struct buffer text = {0}, json = {0};

    if (meaning->function)
        buffer_printf(&text, "%s  ",
                      activity_at(&analysis->activities, ACTIVITY_FUNCTION, thread->pid,
                                  event_value(event, meaning->function)->integer, analysis->now)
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
    put_text(&json, text.data, LONGEST_TEXT);
    return buffer_take(&json);
}

static double number_of(const struct field *field, const struct value *value)
{
    if (field->kind == FIELD_REAL)
        return value->real;
    return field->is_signed ? (double)(int64_t)value->integer : (double)value->integer;
}

static void on_event(void *context, const struct traced_thread *thread,
                     const struct meaning *meaning, const struct ctf_event *event)
{
    struct html_page *page = context;
    int64_t now = page->findings.analysis->now;

    if (meaning->counter)
        plots_add(&page->plots, meaning->event, now,
                  number_of(meaning->counter, event_value(event, meaning->counter)));
    if (!meaning->is_bookkeeping)
        timeline_add(&page->timeline,
                     &(struct slice){TRACK_EVENTS, thread, 0, meaning->event, now, .end = now});
    if (samples_want(&page->samples, meaning->event))
        samples_add(&page->samples,
                    (struct sample){now, thread, meaning->event,
                                    .fields = describe_fields(page, thread, meaning, event)});
}

static void on_slice(void *context, const struct slice *slice)
{
    timeline_add(&((struct html_page *)context)->timeline, slice);
}

static void on_loss(void *context, int64_t begin, int64_t end)
{
    timeline_add_loss(&((struct html_page *)context)->timeline, begin, end);
}

static int64_t elapsed(const struct html_page *page, int64_t time)
{
    return (int64_t)((uint64_t)time - page->findings.analysis->start);
}

static void put_summary(struct html_page *page, const char *title)
{
    const struct analysis *analysis = page->findings.analysis;
    const string_vector *caveats = &page->findings.caveats;

    buffer_append_string(&page->json, "\"title\":");
    put_text(&page->json, title, LONGEST_TEXT);
    buffer_printf(
        &page->json,
        ",\"duration\":%" PRIu64 ",\"eventCount\":%" PRIu64 ",\"hasLoss\":%d,\"caveats\":[",
        (uint64_t)analysis->end - analysis->start, analysis->event_count, analysis->losses != 0);
    for (size_t i = 0; i < caveats->count && i < MOST_CAVEATS; i++) {
        put_text(&page->json, caveats->items[i], 2 * LONGEST_TEXT);
        buffer_append_string(&page->json, ",");
    }
    json_close(&page->json, "],");
}

static void put_table(struct buffer *json, const struct table *table)
{
    static const char *const types[] = {
        [COLUMN_TEXT] = "text",
        [COLUMN_COUNT] = "count",
        [COLUMN_DURATION] = "duration",
        [COLUMN_SIZE] = "size",
    };
    size_t most_size = json->size + MOST_TABLE_SIZE;

    buffer_printf(json, "{\"key\":\"%s\",\"title\":\"%s\",\"rowCount\":%zu,\"columns\":[",
                  table->key, table->title, table->rows.count);
    for (const struct table_column *column = table->columns; column->key; column++)
        buffer_printf(json, "{\"title\":\"%s\",\"type\":\"%s\"},", column->title,
                      types[column->type]);
    json_close(json, "],\"rows\":[");
    for (size_t row = 0; row < MIN(table->rows.count, MOST_TABLE_ROWS) && json->size < most_size;
         row++) {
        buffer_append_string(json, "[");
        for (int i = 0; table->columns[i].key; i++) {
            union table_cell cell = table->rows.items[row].cells[i];

            if (table->columns[i].type == COLUMN_TEXT)
                put_text(json, cell.text, LONGEST_TEXT);
            else
                json_put_number(json, cell.number);
            buffer_append_string(json, ",");
        }
        json_close(json, "],");
    }
    json_close(json, "]},");
}

static void put_branches(struct html_page *page, uint32_t parent, uint64_t threshold)
{
    const struct node *nodes = page->findings.analysis->tree.nodes.items;

    for (uint32_t at = nodes[parent].child; at && nodes[at].total >= threshold;
         at = nodes[at].sibling) {
        buffer_printf(&page->json, "[%d,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 "],", nodes[at].depth,
                      name_place(page, nodes[at].activity), nodes[at].calls, nodes[at].total,
                      nodes[at].self);
        put_branches(page, at, threshold);
    }
}

static void put_trees(struct html_page *page)
{
    const struct tree *tree = &page->findings.analysis->tree;
    uint64_t threshold = tree_threshold(tree, MOST_FLAME_NODES);

    buffer_printf(&page->json, "\"treeThreshold\":%" PRIu64 ",\"trees\":[", threshold);
    for (uint32_t root = 0; root < ROOT_COUNT; root++) {
        buffer_printf(&page->json, "{\"title\":\"All %s\",\"total\":%" PRIu64 ",\"nodes\":[",
                      root == SPAN_ROOT ? "spans" : "functions", tree->nodes.items[root].total);
        put_branches(page, root, threshold);
        json_close(&page->json, "]},");
    }
    json_close(&page->json, "],");
}

static void put_histogram(struct html_page *page, const struct activity *activity)
{
    const struct histogram *histogram = &activity->durations;
    uint32_t end = histogram->first + histogram->size;
    uint32_t step = MAX(BUCKETS_PER_BAR, histogram->size / 48 + 1);

    buffer_printf(&page->json, "{\"name\":%u,\"marks\":[%" PRIu64 ",%" PRIu64 "],\"edges\":[",
                  name_place(page, activity), histogram_percentile(histogram, 50),
                  histogram_percentile(histogram, 99));
    for (uint32_t bar = histogram->first; bar < end; bar += step)
        buffer_printf(&page->json, "%" PRIu64 ",", MAX(histogram_floor(bar), histogram->least));
    buffer_printf(&page->json, "%" PRIu64 "],\"counts\":[", histogram->most);
    for (uint32_t bar = histogram->first; bar < end; bar += step) {
        uint64_t count = 0;

        for (uint32_t bucket = bar; bucket < MIN(bar + step, end); bucket++)
            count += histogram->buckets[bucket - histogram->first];
        buffer_printf(&page->json, "%" PRIu64 ",", count);
    }
    json_close(&page->json, "]},");
}

/* One call has no distribution to show, so those go last. */
static int compare_interest(const void *left, const void *right)
{
    const struct activity *a = *(struct activity *const *)left;
    const struct activity *b = *(struct activity *const *)right;

    return (b->durations.count > 1) - (a->durations.count > 1)
               ?: (a->total < b->total) - (a->total > b->total);
}

static void put_histograms(struct html_page *page)
{
    VECTOR(const struct activity *) timed = {0};

    VECTOR_FOR_EACH(activity, &page->findings.analysis->activities.all)
        if ((*activity)->durations.count && !(*activity)->ambiguous)
            *VECTOR_ADD(&timed) = *activity;
    if (timed.count)
        qsort(timed.items, timed.count, sizeof *timed.items, compare_interest);
    buffer_printf(&page->json, "\"histogramCount\":%zu,\"histograms\":[", timed.count);
    for (size_t i = 0; i < timed.count && i < MOST_HISTOGRAMS; i++)
        put_histogram(page, timed.items[i]);
    json_close(&page->json, "],");
    VECTOR_FREE(&timed);
}

static void put_plots(struct html_page *page)
{
    buffer_append_string(&page->json, "\"plots\":[");
    VECTOR_FOR_EACH(plot, &page->plots.all) {
        buffer_printf(&page->json, "{\"name\":%u,\"resolution\":%" PRIu64 ",\"points\":[",
                      name_place(page, plot->counter), plot->resolution);
        VECTOR_FOR_EACH(point, &plot->points)
            buffer_printf(&page->json, "[%" PRId64 ",%.9g,%.9g,%.9g],", elapsed(page, point->time),
                          point->least, point->most, point->last);
        json_close(&page->json, "]},");
    }
    json_close(&page->json, "],");
}

static void put_timeline_row(struct html_page *page, const struct timeline_row *row)
{
    static const char *const tracks[] = {
        [TRACK_FUNCTIONS] = "functions", [TRACK_SPANS] = "spans", [TRACK_SYSCALLS] = "system calls",
        [TRACK_STATE] = "state",         [TRACK_CPU] = "CPU",     [TRACK_EVENTS] = "events",
    };
    int64_t last_begin = page->findings.analysis->start;

    buffer_printf(&page->json, "{\"track\":\"%s\",\"level\":%u,\"thread\":", tracks[row->track],
                  row->level);
    json_put_number(&page->json, row->thread ? thread_place(page, row->thread) : NO_NUMBER);
    buffer_append_string(&page->json, ",\"blocks\":[");
    VECTOR_FOR_EACH(block, &row->blocks) {
        uint64_t length = block->end - block->begin;

        buffer_printf(&page->json, "%" PRId64 ",%" PRIu64 ",%u,%" PRIu64 ",%.0f,",
                      block->begin - last_begin, length, name_place(page, block->activity),
                      block->count, block->count > 1 && length ? 100.0 * block->busy / length : 0);
        last_begin = block->begin;
    }
    json_close(&page->json, "]},");
}

static void put_timeline(struct html_page *page)
{
    struct timeline *timeline = &page->timeline;

    timeline_sort(timeline);
    buffer_printf(&page->json,
                  "\"timeline\":{\"resolution\":%" PRIu64 ",\"leftOut\":%" PRIu64
                  ",\"plotsLeftOut\":%d,\"losses\":[",
                  timeline->resolution, timeline->left_out, page->plots.overflowed);
    VECTOR_FOR_EACH(loss, &timeline->losses.blocks)
        buffer_printf(&page->json, "[%" PRId64 ",%" PRId64 "],", elapsed(page, loss->begin),
                      elapsed(page, loss->end));
    json_close(&page->json, "],\"rows\":[");
    VECTOR_FOR_EACH(row, &timeline->rows)
        if (!row->thread || row->track == TRACK_EVENTS ||
            thread_was_followed(page->findings.analysis, row->thread))
            put_timeline_row(page, row);
    json_close(&page->json, "]},");
}

static void put_log(struct html_page *page)
{
    buffer_append_string(&page->json, "\"log\":[");
    VECTOR_FOR_EACH(sample, &page->samples.all)
        buffer_printf(&page->json, "[%" PRId64 ",%u,%u,%s],", elapsed(page, sample->time),
                      thread_place(page, sample->thread), name_place(page, sample->event),
                      sample->fields);
    json_close(&page->json, "],");
}

static void put_data(struct html_page *page, const char *title)
{
    buffer_append_string(&page->json, "{");
    put_summary(page, title);
    buffer_append_string(&page->json, "\"tables\":[");
    VECTOR_FOR_EACH(table, &page->findings.tables)
        put_table(&page->json, table);
    json_close(&page->json, "],");
    put_plots(page);
    put_histograms(page);
    put_trees(page);
    put_timeline(page);
    put_log(page);
    buffer_printf(&page->json, "\"names\":[\"(name left out)\"%s],", page->names.json.data ?: "");
    buffer_printf(&page->json, "\"threads\":[\"(other threads)\"%s]}",
                  page->threads.json.data ?: "");
}

struct error *report_as_page(const struct report_request *request, FILE *out)
{
    __attribute__((cleanup(page_free))) struct html_page page = {0};
    const struct observer observer = {&page, on_event, on_slice, .on_loss = on_loss};
    const char *text = (const char *)page_bytes, *mark = strstr(text, DATA_MARK);

    TRY(findings_gather(request, &observer, &page.findings));

    AUTO_FREE char *path = realpath(request->paths->items[0], NULL);
    put_data(&page, path ? basename(path) : request->paths->items[0]);
    fprintf(out, "%.*s%s%s", (int)(mark - text), text, page.json.data, mark + strlen(DATA_MARK));
    return NULL;
}
