/* The rows of the report's tables of heaps, and of the paths that allocated. */
#include "analysis/heap.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "views/stack_cell.h"

#include <sys/param.h>

enum {
    CHART_WIDTH = 32,
    MOST_PATH_ROWS = 5000,
};

static char *chart_of(const struct process_heap *heap)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    AUTO_BUFFER struct buffer chart = {0};

    for (size_t column = 0; column < CHART_WIDTH; column++) {
        size_t step = column * heap->steps.count / CHART_WIDTH;
        uint64_t most = 0;

        do {
            most = MAX(most, heap->steps.items[step]);
        } while (++step < (column + 1) * heap->steps.count / CHART_WIDTH);

        const size_t bar = most * COUNT_OF(bars) / heap->peak;
        buffer_append_string(&chart, bars[MIN(bar, COUNT_OF(bars) - 1)]);
    }
    return buffer_take(&chart);
}

void add_heaps(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(each, &analysis->heap->heaps) {
        const struct process_heap *heap = *each;

        if (heap->peak)
            ADD_ROW(table, NUMBER(heap->peak), NUMBER(heap->peak_time), NUMBER(heap->live),
                    NUMBER(heap->end - heap->begin), TEXT(heap->label),
                    TEXT(table_keep(table, chart_of(heap))));
    }
}

void add_heap_steps(struct analysis *analysis, struct table *table)
{
    const struct process_heap *heap = heap_largest(analysis->heap);

    for (size_t step = 0; heap && step < heap->steps.count; step++)
        ADD_ROW(table, NUMBER(heap->begin + (step << heap->step_shift)),
                NUMBER(heap->steps.items[step]), TEXT(heap->label));
}

/* The paths that a reader could not tell apart. */
struct path_row {
    struct heap_amount amount;
    const struct heap_path *example;
};

static int compare_path_rows(const void *left, const void *right)
{
    const struct path_row *a = left, *b = right;

    if (a->amount.bytes != b->amount.bytes)
        return a->amount.bytes < b->amount.bytes ? 1 : -1;
    return (a->example > b->example) - (a->example < b->example);
}

static uint64_t look_of_site(const struct activity *site)
{
    return hash_bytes(site->name, strlen(site->name)) +
           (site->source ? hash_bytes(site->source, strlen(site->source)) : 0);
}

static void add_amount(struct heap_amount *sum, struct heap_amount more)
{
    sum->bytes += more.bytes;
    sum->blocks += more.blocks;
}

/* `member` is the offset of an amount in a heap_path. `only` may be NULL. */
static void add_paths(struct analysis *analysis, struct table *table, size_t member,
                      const struct process_heap *only)
{
    struct modules *modules = &analysis->activities.modules;
    VECTOR(struct path_row) rows = {0};
    struct map by_look = {0};
    struct heap_amount others = {0};

    VECTOR_FOR_EACH(path, &analysis->heap->paths) {
        const struct heap_amount *amount = (const void *)((const char *)path + member);

        if (!amount->blocks || (only && path->heap != only))
            continue;

        const struct named_stack *stack = stack_named(modules, path->stack);
        const uint64_t look = hash_pair(stack ? stack->look : 0, look_of_site(path->site));
        if (!map_get(&by_look, look)) {
            VECTOR_ADD(&rows)->example = path;
            map_set(&by_look, look, rows.count);
        }
        add_amount(&rows.items[map_get(&by_look, look) - 1].amount, *amount);
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_path_rows);
    VECTOR_FOR_EACH(row, &rows) {
        const struct activity *site = row->example->site;

        if (row - rows.items < MOST_PATH_ROWS)
            ADD_ROW(table, NUMBER(row->amount.bytes), NUMBER(row->amount.blocks), TEXT(site->name),
                    TEXT(site->source), stack_cell(analysis, table, row->example->stack));
        else
            add_amount(&others, row->amount);
    }
    if (others.blocks)
        ADD_ROW(table, NUMBER(others.bytes), NUMBER(others.blocks), TEXT("(others)"));
    VECTOR_FREE(&rows);
    map_free(&by_look);
}

/* Without stacks, the table of sites says it all. */
static bool has_stacks(const struct analysis *analysis)
{
    VECTOR_FOR_EACH(path, &analysis->heap->paths) {
        if (path->stack >= STACK_FIRST_NUMBER)
            return true;
    }
    return false;
}

void add_allocation_paths(struct analysis *analysis, struct table *table)
{
    if (has_stacks(analysis))
        add_paths(analysis, table, offsetof(struct heap_path, allocated), NULL);
}

void add_peak(struct analysis *analysis, struct table *table)
{
    const struct process_heap *heap = heap_largest(analysis->heap);

    if (!heap)
        return;
    add_paths(analysis, table, offsetof(struct heap_path, at_peak), heap);
    if (analysis->heap->heaps.count > 1)
        table->title = table_keep(table, format_string("%s, in %s", table->title, heap->label));
}

void add_leaks(struct analysis *analysis, struct table *table)
{
    if (has_stacks(analysis))
        add_paths(analysis, table, offsetof(struct heap_path, live), NULL);
}
