/* The tables of what else the analysis observes: threads' states, samples, blocks, flows and
 * losses. */
#include "analysis/heap.h"
#include "analysis/observer.h"
#include "analysis/sampling/sampling.h"
#include "analysis/spans/flows.h"
#include "analysis/symbols/stacks.h"
#include "views/rows/scan.h"
#include "views/rows/thread_columns.h"

enum observed_value {
    OBSERVED_BEGIN = FIRST_OTHER_VALUE,
    OBSERVED_END,
    OBSERVED_DURATION,
    OBSERVED_NAME,
    OBSERVED_SOURCE,
    OBSERVED_STACK,
    OBSERVED_STATE,
    OBSERVED_FIRST_NUMBER,
    OBSERVED_SECOND_NUMBER,
};

/* What the rows of these tables are made of. */
struct observation {
    struct analysis *analysis;
    const struct traced_thread *thread;
    const struct activity *activity; /* or NULL */
    int64_t begin, end;
    bool is_open; /* so it has no end */
    const char *state;
    struct row_cell numbers[2];
    /* Its stack is a number of the trace's, or a path in a tree. */
    uint64_t stack;
    const struct tree *tree;
};

struct observed_reading {
    struct row_scan *scan;
    struct analysis *analysis;
};

static struct row_cell stack_cell(const struct observation *seen, struct buffer *scratch)
{
    if (!seen->tree)
        return numbered_stack_cell(&seen->analysis->activities.modules, seen->stack, scratch);

    const struct node *nodes = seen->tree->nodes.items;

    /* The tree's first level is the program. */
    for (const struct node *node = &nodes[seen->stack]; node->parent; node = &nodes[node->parent]) {
        buffer_append_string(scratch, scratch->size ? STACK_SEPARATOR : "");
        buffer_append_string(scratch, node->activity->name);
    }
    return buffer_cell(scratch);
}

static struct row_cell observed_cell(struct row_scan *scan, const void *record, size_t column,
                                     struct buffer *scratch)
{
    const struct observation *seen = record;
    const int own = scan->table->origins.items[column].own;

    switch (own) {
    case OBSERVED_BEGIN:
        return integer_cell(seen->begin);
    case OBSERVED_END:
        return seen->is_open ? (struct row_cell){0} : integer_cell(seen->end);
    case OBSERVED_DURATION:
        return seen->is_open ? (struct row_cell){0} : integer_cell(seen->end - seen->begin);
    case OBSERVED_NAME:
        return name_cell(seen->activity ? seen->activity->name : NULL);
    case OBSERVED_SOURCE:
        return name_cell(seen->activity ? seen->activity->source : NULL);
    case OBSERVED_STACK:
        return stack_cell(seen, scratch);
    case OBSERVED_STATE:
        return name_cell(seen->state);
    case OBSERVED_FIRST_NUMBER:
    case OBSERVED_SECOND_NUMBER:
        return seen->numbers[own - OBSERVED_FIRST_NUMBER];
    default:
        return thread_cell(seen->analysis, seen->thread, own);
    }
}

static void offer(void *context, struct observation seen)
{
    struct observed_reading *reading = context;

    seen.analysis = reading->analysis;
    row_scan_offer_next(reading->scan, observed_cell, &seen);
}

static struct error *observe(struct row_scan *scan, struct observer observer)
{
    struct observed_reading reading = {.scan = scan};

    observer.context = &reading;
    observer.on_call = ignore_call;

    struct error *error = row_scan_observe(scan, &observer, &reading.analysis);
    analysis_free(reading.analysis);
    return error;
}

static void on_state(void *context, const struct slice *slice)
{
    if (slice->track == TRACK_STATE)
        offer(context, (struct observation){.thread = slice->thread,
                                            .activity = slice->activity,
                                            .begin = slice->begin,
                                            .end = slice->end});
}

static struct error *read_states(struct row_scan *scan)
{
    return observe(scan, (struct observer){.on_slice = on_state});
}

static const struct own_column state_columns[] = {
    {OBSERVED_BEGIN, {"begin", .type = ROW_INTEGER}},
    {OBSERVED_END, {"end", .type = ROW_INTEGER}},
    {OBSERVED_DURATION, {"duration", .type = ROW_INTEGER}},
    {OBSERVED_NAME, {"state", ROW_TEXT, .is_coarse = true}},
    THREAD_COLUMNS,
    {0},
};

static void on_sample_row(void *context, const struct stack_sample *sample)
{
    offer(context, (struct observation){.thread = sample->thread,
                                        .activity = sample->function,
                                        .begin = sample->time,
                                        .state = sample->is_wait ? "blocked" : "running",
                                        .numbers = {integer_cell((int64_t)sample->duration)},
                                        .stack = sample->node,
                                        .tree = sample->tree});
}

static struct error *read_samples(struct row_scan *scan)
{
    return observe(scan, (struct observer){.on_sample = on_sample_row});
}

static const struct own_column sample_columns[] = {
    {OBSERVED_BEGIN, {"time", .type = ROW_INTEGER}},
    {OBSERVED_FIRST_NUMBER, {"duration", .type = ROW_INTEGER}},
    {OBSERVED_STATE, {"state", ROW_TEXT, .is_coarse = true}},
    {OBSERVED_NAME, {"function", ROW_TEXT, .is_coarse = true}},
    THREAD_COLUMNS,
    {OBSERVED_STACK, {"stack", .type = ROW_TEXT}},
    {0},
};

static void on_block(void *context, const struct heap_block *block)
{
    offer(context, (struct observation){.thread = block->thread,
                                        .activity = block->site,
                                        .begin = block->allocated,
                                        .end = block->freed,
                                        .is_open = !block->is_freed,
                                        .numbers = {integer_cell((int64_t)block->address),
                                                    integer_cell((int64_t)block->size)},
                                        .stack = block->stack});
}

static struct error *read_allocations(struct row_scan *scan)
{
    return observe(scan, (struct observer){.on_block = on_block});
}

static const struct own_column allocation_columns[] = {
    {OBSERVED_BEGIN, {"time", .type = ROW_INTEGER}},
    {OBSERVED_END, {"freed", .type = ROW_INTEGER}},
    {OBSERVED_FIRST_NUMBER, {"address", .type = ROW_UNSIGNED}},
    {OBSERVED_SECOND_NUMBER, {"size", .type = ROW_INTEGER}},
    {OBSERVED_NAME, {"site", ROW_TEXT, .is_coarse = true}},
    {OBSERVED_SOURCE, {"source", ROW_TEXT, .is_coarse = true}},
    THREAD_COLUMNS,
    {OBSERVED_STACK, {"stack", .type = ROW_TEXT}},
    {0},
};

static void on_flow_row(void *context, const struct flow *flow)
{
    offer(context,
          (struct observation){.thread = flow->thread,
                               .activity = flow->served,
                               .begin = flow->time,
                               .numbers = {id_cell(flow->served_id), id_cell(flow->worker_id)}});
}

static struct error *read_flows(struct row_scan *scan)
{
    return observe(scan, (struct observer){.on_flow = on_flow_row});
}

static const struct own_column flow_columns[] = {
    {OBSERVED_BEGIN, {"time", .type = ROW_INTEGER}},
    {OBSERVED_NAME, {"name", ROW_TEXT, .is_coarse = true}},
    {OBSERVED_FIRST_NUMBER, {"served_id", .type = ROW_INTEGER}},
    {OBSERVED_SECOND_NUMBER, {"worker_id", .type = ROW_INTEGER}},
    THREAD_COLUMNS,
    {0},
};

static void on_loss(void *context, const struct loss *loss)
{
    offer(context,
          (struct observation){.begin = loss->begin,
                               .end = loss->end,
                               .is_open = !loss->has_time,
                               .state = loss->stream->path,
                               .numbers = {id_cell(loss->events), id_cell(loss->packets)}});
}

static struct error *read_losses(struct row_scan *scan)
{
    struct reader_options options = scan->catalog->request->reading;
    AUTO(reader_close) struct reader *reader = NULL;

    options.context = &(struct observed_reading){.scan = scan};
    options.on_loss = on_loss;
    options.on_warning = reader_quiet_options().on_warning;
    TRY(reader_open(scan->catalog->request->paths, &options, &reader));
    while (!scan->is_stopped && reader_next(reader))
        continue;
    return reader_take_error(reader);
}

static const struct own_column loss_columns[] = {
    {OBSERVED_BEGIN, {"begin", .type = ROW_INTEGER}},
    {OBSERVED_END, {"end", .type = ROW_INTEGER}},
    {OBSERVED_FIRST_NUMBER, {"events", .type = ROW_INTEGER}},
    {OBSERVED_SECOND_NUMBER, {"packets", .type = ROW_INTEGER}},
    {OBSERVED_STATE, {"stream", ROW_TEXT, .is_coarse = true}},
    {0},
};

void observed_rows_add(struct row_catalog *catalog)
{
    static const struct {
        const char *name, *summary;
        struct error *(*read)(struct row_scan *scan);
        const struct own_column *columns;
    } tables[] = {
        {"samples", "Stacks on the CPU and in waits, with --sample", read_samples, sample_columns},
        {"allocations", "Blocks of the heap, with --malloc", read_allocations, allocation_columns},
        {"thread_states", "Running and waiting, with --sample or --kernel", read_states,
         state_columns},
        {"flows", "Which call worked for which, by sillage_flow()", read_flows, flow_columns},
        {"losses", "Where events were lost", read_losses, loss_columns},
    };

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        row_table_add_own(
            row_catalog_add(catalog, (struct row_table){tables[i].name, tables[i].summary,
                                                        .read = tables[i].read}),
            tables[i].columns, NULL);
}
