#include "views/tables.h"

#include "base/buffer.h"
#include "base/units.h"

#define BY_KEY "by"
#define LATENCY_COLUMNS                                                     \
    {"median", "Median", COLUMN_DURATION}, {"p99", "99%", COLUMN_DURATION}, \
    {                                                                       \
        "max", "Max", COLUMN_DURATION                                       \
    }
#define CALL_COLUMNS                                                        \
    {"self", "Self", COLUMN_DURATION}, {"total", "Total", COLUMN_DURATION}, \
        {"calls", "Calls", COLUMN_COUNT}, LATENCY_COLUMNS
#define STACK_COLUMN                        \
    {                                       \
        "stack", "Called from", COLUMN_TEXT \
    }
#define HOLDER_STACK_COLUMN                               \
    {                                                     \
        "holder_stack", "Holder called from", COLUMN_TEXT \
    }
#define PATH_COLUMNS \
    {"name", "Function", COLUMN_TEXT}, {"source", "Source", COLUMN_TEXT}, STACK_COLUMN
#define LATENCY_CELLS(histogram) \
    percentile(histogram, 50), percentile(histogram, 99), percentile(histogram, 100)

static union table_cell percentile(const struct histogram *histogram, unsigned percent)
{
    return (union table_cell)NUMBER(histogram->count ? histogram_percentile(histogram, percent)
                                                     : NO_NUMBER);
}

static void add_event(struct analysis *analysis, struct table *table, const struct activity *event)
{
    double seconds = analysis_duration(analysis) / 1e9;

    ADD_ROW(table, NUMBER(event->count),
            NUMBER(seconds > 0 ? (uint64_t)(event->count / seconds + 0.5) : NO_NUMBER),
            TEXT(event->name));
}

static void add_call(struct analysis *analysis, struct table *table, const struct activity *call)
{
    /* Spans that overlapped others are the long ones, so the rest would give a wrong picture. */
    const struct histogram *durations = call->ambiguous ? &(struct histogram){0} : &call->durations;

    (void)analysis;
    ADD_ROW(table, NUMBER(call->self), NUMBER(call->total), NUMBER(call->count),
            LATENCY_CELLS(durations), TEXT(call->name), TEXT(call->source));
}

static void add_open(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(open, &analysis->open) {
        const char *doubt = open->beginning == BEGINNING_DOUBTFUL ? ", unless it ended unseen" : "";

        ADD_ROW(table, TEXT(table_keep(table, thread_label(analysis, open->thread))),
                NUMBER(open->duration),
                TEXT(table_keep(table, format_string("%s%s", open->kind, doubt))),
                TEXT(open->activity->name))
            ->instance = (struct instance){open->thread, open->begin, open->duration};
    }
}

static void add_syscall(struct analysis *analysis, struct table *table, const struct activity *call)
{
    (void)analysis;
    ADD_ROW(table, NUMBER(call->total), NUMBER(call->count), NUMBER(call->errors),
            LATENCY_CELLS(&call->durations), TEXT(call->name));
}

static void add_message(struct analysis *analysis, struct table *table,
                        const struct activity *message)
{
    (void)analysis;
    ADD_ROW(table, NUMBER(message->count), LATENCY_CELLS(&message->durations), TEXT(message->name));
}

static void add_threads(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->threads) {
        const struct traced_thread *thread = *each;

        if ((thread->switches || thread->on_cpu || thread->blocked || thread->runnable) &&
            thread_was_followed(analysis, thread))
            ADD_ROW(table, NUMBER(thread->on_cpu), NUMBER(thread->blocked),
                    NUMBER(thread->runnable), NUMBER(thread->switches),
                    TEXT(table_keep(table, thread_label(analysis, thread))))
                ->instance.thread = thread;
    }
}

static void add_wake_ups(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->threads) {
        const struct traced_thread *thread = *each;

        if (!thread->wake_ups.count || !thread_was_followed(analysis, thread))
            continue;

        struct table_row *row =
            ADD_ROW(table, NUMBER(thread->wake_ups.count), LATENCY_CELLS(&thread->wake_ups),
                    TEXT(table_keep(table, thread_label(analysis, thread))));
        row->durations = &thread->wake_ups;
        row->instance.thread = thread;
    }
}

static void add_stalls(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(stall, &analysis->stalls)
        ADD_ROW(table, NUMBER(stall->total), NUMBER(stall->count), NUMBER(stall->longest),
                TEXT(stall->activity->name), TEXT(stall->reason->name))
            ->activity = stall->activity;
}

static void add_site(struct analysis *analysis, struct table *table, const struct activity *site)
{
    (void)analysis;
    ADD_ROW(table, NUMBER(site->bytes), NUMBER(site->count), NUMBER(site->live_bytes),
            TEXT(site->name), TEXT(site->source));
}

/* A table has a row for each activity of one kind, or else fills itself. */
struct table_layout {
    const char *key, *title;
    struct table_column columns[MOST_COLUMNS]; /* the first gives the usual order */
    enum activity_kind kind;
    void (*add_activity)(struct analysis *analysis, struct table *table,
                         const struct activity *activity);
    table_filler *fill;
    bool is_listing;
};

/* In the order in which they are shown. */
static const struct table_layout layouts[] = {
    {"events",
     "Events",
     {{"count", "Count", COLUMN_COUNT},
      {"rate", "Per second", COLUMN_COUNT},
      {"name", "Event", COLUMN_TEXT}},
     ACTIVITY_EVENT,
     .add_activity = add_event},
    {"spans",
     "Spans",
     {CALL_COLUMNS, {"name", "Span", COLUMN_TEXT}},
     ACTIVITY_SPAN,
     .add_activity = add_call},
    {"slowest",
     "Slowest spans",
     {{"duration", "Took", COLUMN_DURATION},
      {"begin", "Began at", COLUMN_TIME},
      {"thread", "Thread", COLUMN_TEXT},
      {"name", "Span", COLUMN_TEXT},
      {"fields", "Fields", COLUMN_TEXT}},
     .fill = add_slowest,
     .is_listing = true},
    {"messages",
     "From publishing to the callback",
     {{"count", "Messages", COLUMN_COUNT}, LATENCY_COLUMNS, {"name", "Callback", COLUMN_TEXT}},
     ACTIVITY_MESSAGE,
     .add_activity = add_message},
    {"functions",
     "Functions",
     {CALL_COLUMNS, {"name", "Function", COLUMN_TEXT}, {"source", "Source", COLUMN_TEXT}},
     ACTIVITY_FUNCTION,
     .add_activity = add_call},
    {"samples",
     "On the CPU",
     {{"self", "Self", COLUMN_DURATION},
      {"percent", "%", COLUMN_COUNT},
      {"total", "Total", COLUMN_DURATION},
      {"name", "Function", COLUMN_TEXT},
      {"source", "Source", COLUMN_TEXT}},
     .fill = add_samples},
    {"blocked",
     "Where threads waited",
     {{"total", "Blocked", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"call", "In", COLUMN_TEXT},
      PATH_COLUMNS},
     .fill = add_blocked},
    {"open",
     "Still open at the end",
     {{"thread", "Thread", COLUMN_TEXT},
      {"duration", "For at least", COLUMN_DURATION},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "Name", COLUMN_TEXT}},
     .fill = add_open},
    {"allocations",
     "Allocation sites",
     {{"bytes", "Allocated", COLUMN_SIZE},
      {"calls", "Calls", COLUMN_COUNT},
      {"unfreed", "Not freed", COLUMN_SIZE},
      {"name", "Function", COLUMN_TEXT},
      {"source", "Source", COLUMN_TEXT}},
     ACTIVITY_SITE,
     .add_activity = add_site},
    {"allocation_paths",
     "Paths that allocated the most",
     {{"bytes", "Allocated", COLUMN_SIZE}, {"calls", "Calls", COLUMN_COUNT}, PATH_COLUMNS},
     .fill = add_allocation_paths},
    {"heap",
     "The heap over time",
     {{"peak", "Peak", COLUMN_SIZE},
      {"time", "At", COLUMN_TIME},
      {"unfreed", "At the end", COLUMN_SIZE},
      {"duration", "Over", COLUMN_DURATION},
      {"name", "Process", COLUMN_TEXT},
      {"chart", "From first to last", COLUMN_TEXT}},
     .fill = add_heaps,
     .is_listing = true},
    {"heap_steps",
     "The largest heap, step by step",
     {{"time", "From", COLUMN_TIME},
      {"bytes", "Held at most", COLUMN_SIZE},
      {"name", "Process", COLUMN_TEXT}},
     .fill = add_heap_steps,
     .is_listing = true},
    {"peak",
     "Who held the heap at its peak",
     {{"bytes", "Held", COLUMN_SIZE}, {"blocks", "Blocks", COLUMN_COUNT}, PATH_COLUMNS},
     .fill = add_peak},
    {"leaks",
     "Never freed",
     {{"unfreed", "Not freed", COLUMN_SIZE}, {"blocks", "Blocks", COLUMN_COUNT}, PATH_COLUMNS},
     .fill = add_leaks},
    {"locks",
     "Contended locks",
     {{"total", "Waited", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"calls", "Taken", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "Lock", COLUMN_TEXT},
      {"source", "Longest wait in", COLUMN_TEXT},
      {"holder", "Held by", COLUMN_TEXT},
      STACK_COLUMN,
      HOLDER_STACK_COLUMN},
     .fill = add_locks},
    {"conditions",
     "Waits for something to happen",
     {{"total", "Waited", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "For", COLUMN_TEXT},
      {"source", "Longest wait in", COLUMN_TEXT},
      STACK_COLUMN},
     .fill = add_conditions},
    {"stuck",
     "Waits that never ended",
     {{"total", "Waited", COLUMN_DURATION},
      {"cycle", "Cycle", COLUMN_COUNT},
      {"thread", "Thread", COLUMN_TEXT},
      {"kind", "Kind", COLUMN_TEXT},
      {"name", "For", COLUMN_TEXT},
      {"source", "In", COLUMN_TEXT},
      {"holder", "Held by", COLUMN_TEXT},
      STACK_COLUMN,
      HOLDER_STACK_COLUMN},
     .fill = add_stuck},
    {"syscalls",
     "System calls",
     {{"total", "Total", COLUMN_DURATION},
      {"calls", "Calls", COLUMN_COUNT},
      {"errors", "Errors", COLUMN_COUNT},
      LATENCY_COLUMNS,
      {"name", "System call", COLUMN_TEXT}},
     ACTIVITY_SYSCALL,
     .add_activity = add_syscall},
    {"threads",
     "Time on and off the CPU",
     {{"running", "On CPU", COLUMN_DURATION},
      {"blocked", "Blocked", COLUMN_DURATION},
      {"runnable", "Runnable", COLUMN_DURATION},
      {"switches", "Switches", COLUMN_COUNT},
      {"name", "Thread", COLUMN_TEXT}},
     .fill = add_threads},
    {"wakeups",
     "Wake-up latency",
     {{"count", "Wake-ups", COLUMN_COUNT}, LATENCY_COLUMNS, {"name", "Thread", COLUMN_TEXT}},
     .fill = add_wake_ups},
    {"waits",
     "Why spans and functions waited",
     {{"total", "Off CPU", COLUMN_DURATION},
      {"waits", "Waits", COLUMN_COUNT},
      {"max", "Max", COLUMN_DURATION},
      {"name", "In", COLUMN_TEXT},
      {"reason", "Reason", COLUMN_TEXT}},
     .fill = add_stalls},
    {"processes",
     "Processes",
     {{"events", "Events", COLUMN_COUNT},
      {"threads", "Threads", COLUMN_COUNT},
      {"begin", "First seen", COLUMN_TIME},
      {"duration", "For", COLUMN_DURATION},
      {"name", "Process", COLUMN_TEXT}},
     .fill = add_processes,
     .is_listing = true},
};

static int find_column(const struct table_column *columns, const char *key)
{
    for (int i = 0; key && columns[i].key; i++)
        if (strcmp(columns[i].key, key) == 0)
            return i;
    return -1;
}

struct error *report_check_sort(const char *key)
{
    AUTO_BUFFER struct buffer keys = {0};

    for (const struct table_layout *layout = layouts; layout < layouts + COUNT_OF(layouts);
         layout++) {
        if (!key || strcmp(key, BY_KEY) == 0 || find_column(layout->columns, key) >= 0)
            return NULL;
        for (const struct table_column *column = layout->columns; column->key; column++) {
            AUTO_FREE char *word = format_string(" %s,", column->key);

            if (!keys.size || !strstr(keys.data, word))
                buffer_append_string(&keys, word);
        }
    }
    return error_remedy(error_new("No table has a column `%s` to sort by", key),
                        "The columns are%.*s.", (int)keys.size - 1, keys.data);
}

struct order {
    const struct table_column *columns;
    int first;
};

static int compare_cells(const struct table_column *column, union table_cell a, union table_cell b)
{
    if (column->type == COLUMN_TEXT)
        return strcmp(a.text ?: "", b.text ?: "");
    if (column->type == COLUMN_TIME)
        return (a.number > b.number) - (a.number < b.number);
    /* The greatest first. Adding one takes NO_NUMBER to the end. */
    return (a.number + 1 < b.number + 1) - (a.number + 1 > b.number + 1);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const union table_cell *a = left, *b = right;
    int result = compare_cells(&order->columns[order->first], a[order->first], b[order->first]);

    for (int i = 0; !result && order->columns[i].key; i++)
        result = compare_cells(&order->columns[i], a[i], b[i]);
    return result;
}

static struct table_row *add_activity(struct analysis *analysis, struct table *table,
                                      const struct table_layout *layout,
                                      const struct activity *activity)
{
    layout->add_activity(analysis, table, activity);

    struct table_row *row = &table->rows.items[table->rows.count - 1];
    row->activity = activity;
    row->durations =
        activity->durations.count && !activity->ambiguous ? &activity->durations : NULL;
    if (activity->slowest)
        row->instance = activity->slowest->items[0].instance;
    return row;
}

static void add_splits(struct findings *findings, struct table *table,
                       const struct table_layout *layout)
{
    size_t added = 0;

    table->columns = table->own_columns = copy_bytes(layout->columns, sizeof layout->columns);
    while (table->columns[added].key)
        added++;
    table->own_columns[added] = (struct table_column){BY_KEY, findings->splits.field, COLUMN_TEXT};
    VECTOR_FOR_EACH(each, &findings->splits.all) {
        if ((*each)->share.kind != layout->kind)
            continue;

        struct table_row *row = add_activity(findings->analysis, table, layout, &(*each)->share);
        row->activity = (*each)->whole;
        row->cells[added].text = (*each)->value;
    }
}

static void fill_table(struct findings *findings, struct table *table,
                       const struct table_layout *layout)
{
    struct analysis *analysis = findings->analysis;

    if (layout->fill) {
        layout->fill(analysis, table);
    } else if (splits_divide(&findings->splits, layout->kind)) {
        add_splits(findings, table, layout);
    } else {
        VECTOR_FOR_EACH(activity, &analysis->activities.all) {
            if ((*activity)->kind == layout->kind && (*activity)->count)
                add_activity(analysis, table, layout, *activity);
        }
    }
}

void findings_from(const struct report_request *request, struct findings *findings)
{
    for (const struct table_layout *layout = layouts; layout < layouts + COUNT_OF(layouts);
         layout++) {
        struct table table = {layout->key, layout->title, layout->columns, layout->is_listing,
                              .most_rows = request->most_rows};

        fill_table(findings, &table, layout);
        if (!table.rows.count)
            continue;

        const int sorted_by = find_column(table.columns, request->sort);
        qsort_r(table.rows.items, table.rows.count, sizeof(struct table_row), compare_rows,
                &(struct order){table.columns, sorted_by < 0 ? 0 : sorted_by});
        *VECTOR_ADD(&findings->tables) = table;
    }
    /* Last, because naming a mutex may find that symbols are missing. */
    analysis_caveats(findings->analysis, &findings->caveats);
    if (findings->splits.overflowed)
        *VECTOR_ADD(&findings->caveats) =
            format_string("After the first %s rows of --by, new values are counted as (others).",
                          show_count(MOST_SPLITS).text);
}

struct error *findings_gather(const struct report_request *request, const struct observer *observer,
                              struct findings *findings)
{
    TRY(analysis_open(&request->analysis, observer, &findings->analysis));
    if (request->by)
        TRY(splits_start(&findings->splits, request->by, findings->analysis));
    analysis_read(findings->analysis, UINT64_MAX);
    TRY(analysis_finish(findings->analysis));
    if (request->by)
        splits_finish(&findings->splits);
    findings_from(request, findings);
    return NULL;
}

void findings_warn(const struct findings *findings)
{
    VECTOR_FOR_EACH(caveat, &findings->caveats)
        error_print(&(struct error){.cause = *caveat}, "Warning");
}

void findings_free(struct findings *findings)
{
    VECTOR_FOR_EACH(table, &findings->tables) {
        VECTOR_FREE(&table->rows);
        string_vector_free(&table->texts);
        free(table->own_columns);
    }
    splits_free(&findings->splits);
    VECTOR_FREE(&findings->tables);
    string_vector_free(&findings->caveats);
    if (findings->analysis)
        analysis_free(findings->analysis);
}
