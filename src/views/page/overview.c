#include "views/page/overview.h"

#include "analysis/sampling/sampling.h"
#include "views/text/brief.h"

#include <inttypes.h>
#include <sys/param.h>

#define DATA_MARK "@DATA@"

static const unsigned char page_bytes[] = {
#include "page/page.inc"
    0};

enum {
    MOST_CAVEATS = 100,
    BUCKETS_PER_BAR = 8,
    MOST_BARS = 48,
};

void page_write(FILE *out, const char *data)
{
    const char *text = (const char *)page_bytes, *mark = strstr(text, DATA_MARK);

    fprintf(out, "%.*s%s%s", (int)(mark - text), text, data ?: "null", mark + strlen(DATA_MARK));
}

static json_object *short_text(const char *text)
{
    return page_text(text, LONGEST_PAGE_TEXT);
}

/* Adds to a list, and gives the bytes that this took. */
static size_t add_sized(json_object *list, json_object *item)
{
    char *text = copy_string(json_text_of(item));

    json_object_put(item);
    json_object_array_add(list, json_verbatim(text));
    return strlen(text) + 1;
}

static json_object *row_of(struct page_texts *texts, const struct table *table,
                           const struct table_row *row)
{
    const union table_cell *cell = row->cells;
    json_object *cells = json_object_new_array();

    for (const struct table_column *column = table->columns; column->key; column++, cell++) {
        if (column->type == COLUMN_TEXT)
            json_object_array_add(cells, page_text(cell->text, texts->longest_value));
        else if (column->type == COLUMN_TIME && cell->number != NO_NUMBER)
            json_object_array_add(cells, json_object_new_int64(page_time(texts, cell->number)));
        else
            json_object_array_add(cells, json_number(cell->number));
    }
    return JSON_ARRAY(cells,
                      row->activity ? json_number(page_activity(texts, row->activity)) : NULL,
                      page_instance(texts, &row->instance));
}

static json_object *table_of(struct page_texts *texts, const struct table *table,
                             const struct page_limits *limits)
{
    static const char *const types[] = {
        [COLUMN_TEXT] = "text", [COLUMN_COUNT] = "count", [COLUMN_DURATION] = "duration",
        [COLUMN_SIZE] = "size", [COLUMN_TIME] = "time",
    };
    json_object *columns = json_object_new_array(), *rows = json_object_new_array();

    for (const struct table_column *column = table->columns; column->key; column++)
        json_object_array_add(columns, JSON_OBJECT({"key", short_text(column->key)},
                                                   {"title", short_text(column->title)},
                                                   {"type", short_text(types[column->type])}));
    for (size_t at = 0, size = 0;
         at < MIN(table->rows.count, limits->table_rows) && size < limits->table_size; at++)
        size += add_sized(rows, row_of(texts, table, &table->rows.items[at]));
    return JSON_OBJECT({"key", short_text(table->key)}, {"title", short_text(table->title)},
                       {"rowCount", json_number(table->rows.count)}, {"columns", columns},
                       {"rows", rows});
}

static void add_branches(struct page_texts *texts, json_object *list, const struct node *nodes,
                         uint32_t parent, uint64_t threshold)
{
    for (uint32_t at = nodes[parent].child; at && nodes[at].total >= threshold;
         at = nodes[at].sibling) {
        add_sized(list, JSON_ARRAY(json_number(nodes[at].depth),
                                   json_number(page_activity(texts, nodes[at].activity)),
                                   json_number(nodes[at].calls), json_number(nodes[at].total),
                                   json_number(nodes[at].self)));
        add_branches(texts, list, nodes, at, threshold);
    }
}

static json_object *trees_of(struct page_texts *texts, const struct analysis *analysis,
                             size_t most_nodes)
{
    const struct {
        const char *title, *unit;
        const struct tree *tree;
        uint32_t root;
    } sources[] = {
        {"Functions", "calls", &analysis->tree, FUNCTION_ROOT},
        {"Spans", "calls", &analysis->tree, SPAN_ROOT},
        {"On the CPU", "samples", &analysis->sampling->on_cpu, 0},
        {"Blocked", "waits", &analysis->sampling->off_cpu, 0},
    };
    json_object *trees = json_object_new_array();

    for (const __typeof__(*sources) *source = sources; source < sources + COUNT_OF(sources);
         source++) {
        const struct tree *tree = source->tree;

        if (!tree->nodes.count || !tree->nodes.items[source->root].total)
            continue;

        const uint64_t threshold = tree_threshold(tree, most_nodes);
        json_object *nodes = json_object_new_array();

        add_branches(texts, nodes, tree->nodes.items, source->root, threshold);
        json_object_array_add(
            trees,
            JSON_OBJECT({"title", short_text(source->title)}, {"unit", short_text(source->unit)},
                        {"total", json_number(tree->nodes.items[source->root].total)},
                        {"threshold", json_number(threshold)}, {"nodes", nodes}));
    }
    return trees;
}

static json_object *slowest_of(struct page_texts *texts, const struct slowest *slowest)
{
    json_object *list = json_object_new_array();

    for (size_t i = 0; slowest && i < slowest->count; i++) {
        const struct slow_instance *slow = &slowest->items[i];
        AUTO_FREE char *fields = brief_fields(&slow->begin_event.event, &slow->end_event.event);

        json_object_array_add(
            list, JSON_ARRAY(page_instance(texts, &slow->instance), short_text(fields)));
    }
    return list;
}

static json_object *histogram_of(struct page_texts *texts, const struct analysis *analysis,
                                 const struct activity *activity)
{
    const struct histogram *histogram = &activity->durations;
    const uint32_t first = histogram_bucket(histogram->least);
    const uint32_t end = histogram_bucket(histogram->most) + 1;
    const uint32_t step =
        MAX(MIN(BUCKETS_PER_BAR, (end - first) / 16), (end - first) / MOST_BARS + 1);
    json_object *bars = json_object_new_array();

    for (uint32_t bar = first; bar < end; bar += step) {
        const uint32_t bar_end = MIN(bar + step, end);
        const uint64_t least = MAX(histogram_floor(bar), histogram->least);
        const uint64_t most = bar_end == end ? histogram->most : histogram_floor(bar_end) - 1;
        uint64_t count = 0;

        for (uint32_t bucket = bar; bucket < bar_end; bucket++)
            count += histogram->buckets[bucket - histogram->first];
        json_object_array_add(
            bars,
            JSON_ARRAY(json_number(least), json_number(count),
                       page_instance(texts, instances_example(analysis, activity, least, most))));
    }
    return JSON_OBJECT({"name", json_number(page_activity(texts, activity))},
                       {"isSpan", json_number(activity->kind == ACTIVITY_SPAN)},
                       {"count", json_number(histogram->count)},
                       {"median", json_number(histogram_percentile(histogram, 50))},
                       {"p99", json_number(histogram_percentile(histogram, 99))},
                       {"max", json_number(histogram->most)}, {"bars", bars},
                       {"slowest", slowest_of(texts, activity->slowest)});
}

/* Spans are what their author cares for. One call has no distribution to show, so those go last. */
static int compare_interest(const void *left, const void *right)
{
    const struct activity *a = *(struct activity *const *)left;
    const struct activity *b = *(struct activity *const *)right;

    return (b->durations.count > 1) - (a->durations.count > 1)
               ?: (b->kind == ACTIVITY_SPAN) - (a->kind == ACTIVITY_SPAN)
               ?: (a->total < b->total) - (a->total > b->total);
}

static void add_histograms(struct page_texts *texts, const struct analysis *analysis,
                           size_t most_size, json_object *data)
{
    VECTOR(const struct activity *) timed = {0};
    json_object *list = json_object_new_array();

    VECTOR_FOR_EACH(activity, &analysis->activities.all)
        if ((*activity)->durations.count && !(*activity)->ambiguous)
            *VECTOR_ADD(&timed) = *activity;
    if (timed.count)
        qsort(timed.items, timed.count, sizeof *timed.items, compare_interest);
    for (size_t i = 0, size = 0; i < timed.count && size < most_size; i++)
        size += add_sized(list, histogram_of(texts, analysis, timed.items[i]));
    json_object_object_add(data, "histogramCount", json_number(timed.count));
    json_object_object_add(data, "histograms", list);
    VECTOR_FREE(&timed);
}

json_object *page_findings(struct page_texts *texts, const struct findings *findings,
                           const struct page_limits *limits)
{
    json_object *caveats = json_object_new_array(), *tables = json_object_new_array();
    json_object *data = JSON_OBJECT({"eventCount", json_number(findings->analysis->event_count)},
                                    {"hasLoss", json_number(findings->analysis->losses != 0)},
                                    {"caveats", caveats}, {"tables", tables});

    for (size_t i = 0; i < MIN(findings->caveats.count, MOST_CAVEATS); i++)
        json_object_array_add(caveats,
                              page_text(findings->caveats.items[i], 2 * LONGEST_PAGE_TEXT));
    VECTOR_FOR_EACH(table, &findings->tables)
        json_object_array_add(tables, table_of(texts, table, limits));
    add_histograms(texts, findings->analysis, limits->histograms_size, data);
    json_object_object_add(data, "trees", trees_of(texts, findings->analysis, limits->flame_nodes));
    return data;
}

bool page_shows_row(const struct analysis *analysis, const struct timeline_row *row)
{
    return row->track == TRACK_CPU || row->track == TRACK_EVENTS || row->track >= TRACK_HEAP ||
           thread_was_followed(analysis, map_get_pointer(&analysis->threads_by_tid, row->tid));
}

static json_object *rows_of(const struct analysis *analysis, const struct timeline_outline *outline)
{
    static const char *const tracks[] = {
        [TRACK_FUNCTIONS] = "functions", [TRACK_SPANS] = "spans", [TRACK_SYSCALLS] = "system calls",
        [TRACK_STATE] = "state",         [TRACK_CPU] = "CPU",     [TRACK_EVENTS] = "events",
        [TRACK_COUNTER] = "counter",     [TRACK_HEAP] = "heap",   [TRACK_WAITS] = "waits",
    };
    json_object *rows = json_object_new_array();

    VECTOR_FOR_EACH(row, &outline->rows) {
        const char *label = NULL;

        if (!page_shows_row(analysis, row))
            continue;
        if (row->track == TRACK_COUNTER)
            label = analysis->activities.all.items[row->level]->name;
        else if (row->track == TRACK_HEAP)
            label = analysis->heap->heaps.items[row->level]->label;
        add_sized(rows, JSON_ARRAY(json_number(row - outline->rows.items),
                                   short_text(tracks[row->track]), json_number(row->tid),
                                   label ? short_text(label) : json_number(row->level)));
    }
    return rows;
}

/* Those with events of their own come first, in case there is no room for all. */
static json_object *threads_of(const struct analysis *analysis, size_t most_size)
{
    json_object *threads = json_object_new_array();
    size_t size = 0;

    for (int has_own_events = 1; has_own_events >= 0; has_own_events--) {
        VECTOR_FOR_EACH(each, &analysis->threads) {
            const struct traced_thread *thread = *each;

            if (thread->has_own_events != has_own_events || size >= most_size)
                continue;

            AUTO_FREE char *label = thread_label(analysis, thread);
            size += add_sized(threads,
                              JSON_ARRAY(json_number(thread->tid), short_text(label),
                                         json_number(thread->pid), json_number(has_own_events)));
        }
    }
    return threads;
}

json_object *page_overview(struct page_texts *texts, const struct findings *findings,
                           const struct page_limits *limits, const struct timeline_outline *outline,
                           const char *path)
{
    const struct analysis *analysis = findings->analysis;
    json_object *data = page_findings(texts, findings, limits), *losses = json_object_new_array();
    AUTO_FREE char *resolved = realpath(path, NULL);
    AUTO_FREE char *start = format_string("%" PRId64, texts->start);

    VECTOR_FOR_EACH(loss, &outline->losses)
        add_sized(losses, JSON_ARRAY(json_object_new_int64(page_time(texts, loss->begin)),
                                     json_object_new_int64(page_time(texts, loss->end))));
    json_object_object_add(data, "title", short_text(basename(resolved ?: path)));
    json_object_object_add(data, "start", short_text(start));
    json_object_object_add(data, "duration", json_number(page_time(texts, analysis->end)));
    json_object_object_add(data, "threads", threads_of(analysis, limits->threads_size));
    json_object_object_add(data, "rows", rows_of(analysis, outline));
    json_object_object_add(data, "losses", losses);
    json_object_object_add(data, "leftOut", json_number(outline->left_out));
    return data;
}
