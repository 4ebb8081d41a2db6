#include "views/comparison/regressions.h"

#include "base/sorted.h"

#include <math.h>

/* A row that adds less than this share of its table's sum is lost among the rest... */
#define LEAST_SHARE 0.02
/* ...unless someone chose to time it, and each instance is so many nanoseconds slower. */
#define LEAST_SLOWDOWN 10000

/*
 * The costs that the program's own code runs up. Waits are not among them: a server that got faster
 * waits longer for its next request. A wait that matters shows in the span or the call around it.
 */
static const struct judged_table {
    const char *key;
    const char *cost;  /* the column whose sum over the rows is the whole cost, or NULL */
    const char *total; /* that includes the rows that a row calls, or NULL */
    bool is_chosen;
} judged_tables[] = {
    {"spans", "self", "total", true},        {"messages", .is_chosen = true},
    {"functions", "self", .total = "total"}, {"samples", "self", .total = "total"},
    {"allocations", .cost = "bytes"},
};

struct table_judge {
    struct verdict *verdict;
    const struct compared_table *table;
    const struct judged_table *rules;
    double least_added;
};

static int column_of(const struct table_judge *judge, const char *key)
{
    return key ? compared_column(judge->table, key) : -1;
}

static struct estimate steady_cost(const struct table_judge *judge, const struct merged_rows *rows,
                                   int column)
{
    if (!rows->count)
        return (struct estimate){0};
    if (!rows->durations.count || judge->table->model->columns[column].type != COLUMN_DURATION)
        return estimate_of_cell(judge->table, rows, column);
    return estimate_steady_sum(rows->numbers[column], &rows->durations);
}

static bool passes_limit(const struct table_judge *judge, double before, double after)
{
    return after > before * (1 + judge->verdict->limit / 100);
}

static bool has_risen(const struct table_judge *judge, struct estimate before,
                      struct estimate after)
{
    return after.low > before.high && passes_limit(judge, before.value, after.value);
}

static bool add_regression(const struct table_judge *judge, const char *name, int column,
                           uint64_t before, uint64_t after)
{
    if (!passes_limit(judge, (double)before, (double)after))
        return false;
    *VECTOR_ADD(&judge->verdict->regressions) = (struct regression){
        judge->table, name, &judge->table->model->columns[column], before, after};
    return true;
}

static bool judge_row(const struct table_judge *judge, const struct compared_row *row)
{
    const struct merged_rows *before = &row->sides[RUN_BEFORE], *after = &row->sides[RUN_AFTER];
    const int median = column_of(judge, "median");
    const int total = column_of(judge, judge->rules->total ?: judge->rules->cost);

    /* It may only have been renamed. If not, its callers and the table's sum show it. */
    if (!before->count || !after->count)
        return false;
    if (median >= 0 && before->durations.count && after->durations.count) {
        const struct estimate was = estimate_percentile(&before->durations, 50);
        const struct estimate is = estimate_percentile(&after->durations, 50);
        const double added = (is.value - was.value) * (double)after->durations.count;

        if (has_risen(judge, was, is) &&
            (added >= judge->least_added ||
             (judge->rules->is_chosen && is.value - was.value >= LEAST_SLOWDOWN)))
            return add_regression(judge, row->name, median, before->numbers[median],
                                  after->numbers[median]);
    }
    if (total < 0)
        return false;

    const struct estimate was = steady_cost(judge, before, total);
    const struct estimate is = steady_cost(judge, after, total);
    return has_risen(judge, was, is) && is.value - was.value >= judge->least_added &&
           add_regression(judge, row->name, total, before->numbers[total], after->numbers[total]);
}

static void judge_table(struct table_judge *judge)
{
    const int cost = column_of(judge, judge->rules->cost);
    struct estimate steady_sums[RUN_COUNT] = {0};
    uint64_t sums[RUN_COUNT] = {0};
    bool has_culprit = false;

    VECTOR_FOR_EACH(row, &judge->table->rows) {
        for (int side = 0; cost >= 0 && side < RUN_COUNT; side++) {
            const struct merged_rows *rows = &row->sides[side];

            steady_sums[side] = estimate_both(steady_sums[side], steady_cost(judge, rows, cost));
            sums[side] += rows->count ? rows->numbers[cost] : 0;
        }
    }
    judge->least_added = cost < 0 ? INFINITY : LEAST_SHARE * steady_sums[RUN_BEFORE].value;
    VECTOR_FOR_EACH(row, &judge->table->rows)
        has_culprit |= judge_row(judge, row);
    if (!has_culprit && cost >= 0 &&
        has_risen(judge, steady_sums[RUN_BEFORE], steady_sums[RUN_AFTER]))
        add_regression(judge, NULL, cost, sums[RUN_BEFORE], sums[RUN_AFTER]);
}

/* A cause has risen by a greater share than the calls around it. */
static int compare_regressions(const void *left, const void *right)
{
    const struct regression *a = left, *b = right;

    return COMPARE(a->table, b->table)
               ?: COMPARE((double)b->after * (double)a->before, (double)a->after * (double)b->before) ?: strcmp(a->name ?: "", b->name ?: "");
}

static bool has_common_row(const struct compared_table *table)
{
    VECTOR_FOR_EACH(row, &table->rows) {
        if (row->sides[RUN_BEFORE].count && row->sides[RUN_AFTER].count)
            return true;
    }
    return false;
}

struct error *find_regressions(const struct comparison *comparison, struct verdict *verdict)
{
    bool has_judged = false;

    for (int side = 0; side < RUN_COUNT; side++) {
        if (comparison->runs[side].analysis->losses)
            return error_remedy(error_new("The %s trace lost events, so its totals can't be judged",
                                          side == RUN_BEFORE ? "first" : "second"),
                                "Record it again with larger buffers, or fewer events.");
    }
    for (size_t i = 0; i < COUNT_OF(judged_tables); i++) {
        const struct compared_table *table = comparison_table(comparison, judged_tables[i].key);

        if (table && has_common_row(table)) {
            judge_table(&(struct table_judge){verdict, table, .rules = &judged_tables[i]});
            has_judged = true;
        }
    }
    if (!has_judged)
        return error_remedy(
            error_new("The traces have no span, function or allocation site in common, so "
                      "--fail-over has nothing to judge"),
            "Record both in the same way, or make spans of two events with --pair BEGIN,END.");
    if (verdict->regressions.count)
        qsort(verdict->regressions.items, verdict->regressions.count, sizeof(struct regression),
              compare_regressions);
    return NULL;
}
