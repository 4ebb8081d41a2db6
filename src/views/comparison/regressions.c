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

static bool passes_limit(const struct table_judge *judge, double before, double after)
{
    return after > before * (1 + judge->verdict->limit / 100);
}

static bool has_risen(const struct table_judge *judge, struct estimate before,
                      struct estimate after)
{
    return after.low > before.high && passes_limit(judge, before.value, after.value);
}

/* Only if the figures that users see pass the limit too. */
static bool list_rise(const struct table_judge *judge, regression_list *list,
                      const struct compared_row *row, int column)
{
    const struct regression rise = {judge->table, row->name, &judge->table->model->columns[column],
                                    row->sides[RUN_BEFORE].numbers[column],
                                    row->sides[RUN_AFTER].numbers[column]};

    if (!passes_limit(judge, (double)rise.before, (double)rise.after))
        return false;
    *VECTOR_ADD(list) = rise;
    return true;
}

static bool judge_median(const struct table_judge *judge, const struct compared_row *row)
{
    const struct merged_rows *before = &row->sides[RUN_BEFORE], *after = &row->sides[RUN_AFTER];
    const int median = column_of(judge, "median");

    if (median < 0 || !before->durations.count || !after->durations.count)
        return false;

    const struct estimate was = estimate_of_cell(judge->table, before, median);
    const struct estimate is = estimate_of_cell(judge->table, after, median);
    const bool matters =
        (is.value - was.value) * (double)after->durations.count >= judge->least_added ||
        (judge->rules->is_chosen && is.value - was.value >= LEAST_SLOWDOWN);

    if (matters && has_risen(judge, was, is))
        return list_rise(judge, &judge->verdict->regressions, row, median);
    /* Its callers have risen as much, and would only repeat it. */
    const int self = column_of(judge, "self");
    if (matters && before->durations.count < FEW_CALLS &&
        (self < 0 || (double)after->numbers[self] - (double)before->numbers[self] >
                         fmax(judge->least_added, judge->table->stall)))
        list_rise(judge, &judge->verdict->doubts, row, median);
    return false;
}

/* Counts have none of a machine's noise, so they may show what the times only leave possible. */
static bool judge_total(const struct table_judge *judge, const struct compared_row *row)
{
    const struct merged_rows *before = &row->sides[RUN_BEFORE], *after = &row->sides[RUN_AFTER];
    const int total = column_of(judge, judge->rules->total ?: judge->rules->cost);
    const int calls = column_of(judge, "calls");

    if (total < 0)
        return false;

    const struct estimate was = steady_estimate_of_cell(judge->table, before, total);
    const struct estimate is = steady_estimate_of_cell(judge->table, after, total);
    if (has_risen(judge, was, is) && is.value - was.value >= judge->least_added &&
        list_rise(judge, &judge->verdict->regressions, row, total))
        return true;
    if (calls < 0 || !before->numbers[calls])
        return false;

    const double growth = (double)after->numbers[calls] / (double)before->numbers[calls];
    return has_risen(judge, estimate_count(before->numbers[calls]),
                     estimate_count(after->numbers[calls])) &&
           was.value * (growth - 1) >= judge->least_added && is.high >= was.low * growth &&
           list_rise(judge, &judge->verdict->regressions, row, calls);
}

static void judge_table(struct table_judge *judge)
{
    const struct compared_table *table = judge->table;
    const int cost = column_of(judge, judge->rules->cost);
    /* The machine's drift and its stalls bear on the sum once, and not once for each row. */
    struct compared_table rows_alone = *table;
    struct estimate sums[RUN_COUNT] = {0};
    struct compared_row whole = {0};
    const size_t earlier_doubts = judge->verdict->doubts.count;
    bool has_culprit = false;

    rows_alone.drift = rows_alone.stall = rows_alone.stalled_share = 0;
    for (int side = 0; cost >= 0 && side < RUN_COUNT; side++) {
        VECTOR_FOR_EACH(row, &table->rows) {
            const struct merged_rows *rows = &row->sides[side];

            sums[side] =
                estimate_both(sums[side], steady_estimate_of_cell(&rows_alone, rows, cost));
            whole.sides[side].numbers[cost] += rows->count ? rows->numbers[cost] : 0;
        }
        if (table->rows.items->sides[side].sample_period)
            sums[side] = estimate_samples(whole.sides[side].numbers[cost],
                                          table->rows.items->sides[side].sample_period);
        sums[side] = allow_for_machine(table, sums[side]);
    }
    judge->least_added = cost < 0 ? INFINITY : LEAST_SHARE * sums[RUN_BEFORE].value;
    /* A row of one run may only have been renamed. If not, its callers and the sum show it. */
    VECTOR_FOR_EACH(row, &table->rows) {
        if (row->sides[RUN_BEFORE].count && row->sides[RUN_AFTER].count)
            has_culprit |= judge_median(judge, row) || judge_total(judge, row);
    }
    if (has_culprit || cost < 0)
        return;
    if (has_risen(judge, sums[RUN_BEFORE], sums[RUN_AFTER]))
        list_rise(judge, &judge->verdict->regressions, &whole, cost);
    else if (judge->verdict->doubts.count == earlier_doubts &&
             passes_limit(judge, sums[RUN_BEFORE].value, sums[RUN_AFTER].value))
        list_rise(judge, &judge->verdict->doubts, &whole, cost);
}

/* A cause has risen by a greater share than the calls around it. */
static int compare_regressions(const void *left, const void *right)
{
    const struct regression *a = left, *b = right;

    return COMPARE(a->table, b->table)
               ?: COMPARE((double)b->after * (double)a->before, (double)a->after * (double)b->before) ?: strcmp(a->name ?: "", b->name ?: "");
}

static void sort_rises(regression_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_regressions);
}

static bool has_common_row(const struct compared_table *table)
{
    VECTOR_FOR_EACH(row, &table->rows) {
        if (row->sides[RUN_BEFORE].count && row->sides[RUN_AFTER].count)
            return true;
    }
    return false;
}

struct error *find_regressions(const struct trace_comparison *comparison, struct verdict *verdict)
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
    sort_rises(&verdict->regressions);
    sort_rises(&verdict->doubts);
    return NULL;
}

void verdict_free(struct verdict *verdict)
{
    VECTOR_FREE(&verdict->regressions);
    VECTOR_FREE(&verdict->doubts);
}
