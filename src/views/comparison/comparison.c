#include "views/comparison/comparison.h"

#include "analysis/sampling/sampling.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/starts_with.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>

enum {
    FEWEST_CALLS_FOR_DRIFT = 30
};

static bool is_one_of(const char *key, const char *const *keys)
{
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys;
}
#define IS_ONE_OF(key, ...) is_one_of(key, (const char *const[]){__VA_ARGS__, NULL})

int compared_column(const struct compared_table *table, const char *key)
{
    for (int i = 0; table->model->columns[i].key; i++) {
        if (strcmp(table->model->columns[i].key, key) == 0)
            return i;
    }
    return -1;
}

static bool is_figure(const struct table_column *column)
{
    return column->type != COLUMN_TEXT && column->type != COLUMN_TIME &&
           !IS_ONE_OF(column->key, "cycle", "percent");
}

/* A label of a thread or a process ends with an id, and perhaps " #2", that the next run lacks. */
static size_t length_without_id(const char *text)
{
    size_t length = strlen(text);

    for (const char *word; (word = memrchr(text, ' ', length)); length = word - text) {
        const char *digits = word + 1 + (word[1] == '#');

        if (digits + strspn(digits, "0123456789") != text + length)
            break;
    }
    return length;
}

/* Each " (FILE:LINE)" is left out, since an edit moves every line below it. */
static void append_without_lines(struct buffer *out, const char *stack)
{
    for (const char *at = stack; *at;) {
        const size_t length = starts_with(at, " (") ? 2 + strcspn(at + 2, "() ") : 0;

        if (length && at[length] == ')' && isdigit((unsigned char)at[length - 1]))
            at += length + 1;
        else
            buffer_append(out, at++, 1);
    }
}

/* Other texts only illustrate a row, as does the stack of its longest call. */
static bool tells_rows_apart(const struct compared_table *table, const char *key)
{
    return IS_ONE_OF(key, "name", "by", "kind", "call", "reason", "thread") ||
           (strcmp(key, "stack") == 0 && compared_column(table, "max") < 0);
}

/* What two runs have in common of a row, or NULL if there is nothing. */
static char *name_of_row(const struct compared_table *table, const struct table_row *row)
{
    const int source = compared_column(table, "source");
    const char *place = source < 0 ? NULL : row->cells[source].text;
    struct buffer name = {0};

    for (int i = 0; table->model->columns[i].key; i++) {
        const struct table_column *column = &table->model->columns[i];
        const char *text = column->type == COLUMN_TEXT ? row->cells[i].text : NULL;
        const bool is_stack = strcmp(column->key, "stack") == 0;

        if (!text || !*text || !tells_rows_apart(table, column->key))
            continue;
        /* A stack has its function's name in it. */
        if (is_stack)
            name.size = 0;
        buffer_append_string(&name, name.size ? ", " : "");
        if (is_stack)
            append_without_lines(&name, text);
        else if (row->activity)
            buffer_append_string(&name, text);
        else if (starts_with(text, "0x"))
            buffer_printf(&name, "unnamed%s%.*s", place ? " in " : "",
                          place ? (int)strcspn(place, "( ") : 0, place ?: "");
        else
            buffer_append(&name, text, length_without_id(text));
    }
    return name.data;
}

static unsigned percentile_of(const struct table_column *column)
{
    return strcmp(column->key, "median") == 0 ? 50
           : strcmp(column->key, "p99") == 0  ? 99
           : strcmp(column->key, "max") == 0  ? 100
                                              : 0;
}

static void merge_row(const struct compared_table *table, struct merged_rows *rows,
                      const struct table_row *row)
{
    const int median = compared_column(table, "median");

    /* A report leaves out the percentiles of durations that may be wrong. */
    if (row->durations && (median < 0 || row->cells[median].number != NO_NUMBER))
        histogram_merge(&rows->durations, row->durations);
    for (int i = 0; table->model->columns[i].key; i++) {
        const struct table_column *column = &table->model->columns[i];
        const uint64_t number = is_figure(column) ? row->cells[i].number : NO_NUMBER;
        uint64_t *merged = &rows->numbers[i];

        if (!rows->count || *merged == NO_NUMBER)
            *merged = number;
        else if (number != NO_NUMBER && !percentile_of(column))
            *merged += number;
        else if (number != NO_NUMBER)
            *merged = rows->durations.count
                          ? histogram_percentile(&rows->durations, percentile_of(column))
                          : MAX(*merged, number);
    }
    rows->count++;
}

struct estimate allow_for_machine(const struct compared_table *table, struct estimate time)
{
    return estimate_widen(time, hypot(table->drift, table->stalled_share), table->stall);
}

struct estimate estimate_of_cell(const struct compared_table *table, const struct merged_rows *rows,
                                 int column)
{
    const struct table_column *columns = table->model->columns;
    const uint64_t number = rows->numbers[column];
    uint64_t parts = 0;

    if (rows->sample_period)
        return estimate_samples(number, rows->sample_period);
    if (columns[column].type == COLUMN_COUNT)
        return estimate_count(number);
    if (columns[column].type == COLUMN_SIZE)
        return estimate_size(number);
    if (rows->durations.count && percentile_of(&columns[column])) {
        const struct estimate estimate =
            estimate_percentile(&rows->durations, percentile_of(&columns[column]));

        return rows->durations.count < FEW_CALLS ? allow_for_machine(table, estimate)
                                                 : estimate_widen(estimate, table->drift, 0);
    }
    if (rows->durations.count)
        return allow_for_machine(table, estimate_sum(number, &rows->durations));
    for (int i = 0; !parts && !table->model->is_listing && columns[i].key; i++)
        parts =
            columns[i].type == COLUMN_COUNT && rows->numbers[i] != NO_NUMBER ? rows->numbers[i] : 0;
    return estimate_parts(number, parts);
}

struct estimate steady_estimate_of_cell(const struct compared_table *table,
                                        const struct merged_rows *rows, int column)
{
    if (!rows->count)
        return (struct estimate){0};
    if (!rows->durations.count || table->model->columns[column].type != COLUMN_DURATION)
        return estimate_of_cell(table, rows, column);
    return allow_for_machine(table, estimate_steady_sum(rows->numbers[column], &rows->durations));
}

/* Self times, because a change in a total is also one in the totals of all its callers. */
static void gauge_machine(struct compared_table *table)
{
    const int self = compared_column(table, "self");
    VECTOR(double) ratios = {0};
    double stalled = 0, all = 0;

    VECTOR_FOR_EACH(row, &table->rows) {
        double means[RUN_COUNT] = {0};

        for (int side = 0; self >= 0 && side < RUN_COUNT; side++) {
            const struct merged_rows *rows = &row->sides[side];

            table->stall = fmax(table->stall, longest_stall(&rows->durations));
            stalled += stalled_share(&rows->durations) * (double)rows->numbers[self];
            all += (double)rows->numbers[self];
            if (rows->durations.count >= FEWEST_CALLS_FOR_DRIFT)
                means[side] = estimate_steady_sum(rows->numbers[self], &rows->durations).value /
                              (double)rows->durations.count;
        }
        if (means[RUN_BEFORE] > 0 && means[RUN_AFTER] > 0)
            *VECTOR_ADD(&ratios) = means[RUN_AFTER] / means[RUN_BEFORE];
    }
    table->stalled_share = all > 0 ? stalled / all : 0;
    table->drift = margin_of_drift(ratios.items, ratios.count);
    VECTOR_FREE(&ratios);
}

/* A maximum is one call, and a rate follows from a count, so neither is a change by itself. */
static struct compared_figure compare_cells(const struct compared_table *table,
                                            const struct compared_row *row, int column)
{
    struct compared_figure figure = {.column = &table->model->columns[column]};
    struct estimate estimates[RUN_COUNT] = {0};

    for (int side = 0; side < RUN_COUNT; side++) {
        const struct merged_rows *rows = &row->sides[side];

        figure.values[side] = rows->count                    ? rows->numbers[column]
                              : percentile_of(figure.column) ? NO_NUMBER
                                                             : 0;
        if ((rows->count || rows->sample_period) && figure.values[side] != NO_NUMBER)
            estimates[side] = estimate_of_cell(table, rows, column);
    }
    figure.has_changed = figure.values[RUN_BEFORE] != NO_NUMBER &&
                         figure.values[RUN_AFTER] != NO_NUMBER &&
                         !IS_ONE_OF(figure.column->key, "max", "rate") &&
                         estimates_differ(estimates[RUN_BEFORE], estimates[RUN_AFTER]);
    return figure;
}

/* Of the first figure that has changed and is in the main one's unit, or else of the main one. */
static double size_of_change(const struct compared_row *row)
{
    const struct compared_figure *figure = row->figures;

    for (size_t i = row->figure_count; i--;) {
        if (row->figures[i].has_changed &&
            row->figures[i].column->type == row->figures->column->type)
            figure = &row->figures[i];
    }
    return fabs((double)figure->values[RUN_AFTER] - (double)figure->values[RUN_BEFORE]);
}

static int compare_changes(const void *left, const void *right)
{
    const struct compared_row *a = left, *b = right;

    return COMPARE(b->has_changed, a->has_changed)
               ?: COMPARE(b->figures->has_changed, a->figures->has_changed)
               ?: COMPARE(size_of_change(b), size_of_change(a))
                          ?: strcmp(a->name, b->name);
}

static void add_rows(struct compared_table *table, struct map *by_name, enum run_side side,
                     const struct table *from)
{
    table->is_in[side] = from;
    for (size_t i = 0; from && i < from->rows.count; i++) {
        AUTO_FREE char *name = name_of_row(table, &from->rows.items[i]);

        if (!name)
            continue;

        const uint64_t key = hash_bytes(name, strlen(name));
        if (!map_get(by_name, key)) {
            VECTOR_ADD(&table->rows)->name = TAKE(name);
            map_set(by_name, key, table->rows.count);
        }
        merge_row(table, &table->rows.items[map_get(by_name, key) - 1].sides[side],
                  &from->rows.items[i]);
    }
}

/* Either may be NULL. */
static void compare_tables(struct trace_comparison *comparison, const struct table *before,
                           const struct table *after)
{
    struct compared_table table = {.model = after ?: before};
    struct map by_name = {0};

    /* These list single moments, of which a span's maximum and a heap's peak tell. */
    if (IS_ONE_OF(table.model->key, "slowest", "heap_steps"))
        return;
    add_rows(&table, &by_name, RUN_BEFORE, before);
    add_rows(&table, &by_name, RUN_AFTER, after);
    map_free(&by_name);
    gauge_machine(&table);
    VECTOR_FOR_EACH(row, &table.rows) {
        for (int side = 0; side < RUN_COUNT && strcmp(table.model->key, "samples") == 0; side++) {
            const struct sample_profile *profile = comparison->runs[side].analysis->sampling;

            row->sides[side].sample_period = profile->cpu_time / (profile->period_count ?: 1);
        }
        for (int i = 0; table.model->columns[i].key; i++) {
            if (!is_figure(&table.model->columns[i]))
                continue;
            row->figures[row->figure_count] = compare_cells(&table, row, i);
            row->has_changed |= row->figures[row->figure_count++].has_changed;
        }
        table.changed_count += row->has_changed;
    }
    if (!table.rows.count)
        return;
    qsort(table.rows.items, table.rows.count, sizeof *table.rows.items, compare_changes);
    *VECTOR_ADD(&comparison->tables) = table;
}

static const struct table *find_table(const struct findings *findings, const char *key)
{
    VECTOR_FOR_EACH(table, &findings->tables) {
        if (strcmp(table->key, key) == 0)
            return table;
    }
    return NULL;
}

const struct compared_table *comparison_table(const struct trace_comparison *comparison,
                                              const char *key)
{
    VECTOR_FOR_EACH(table, &comparison->tables) {
        if (strcmp(table->model->key, key) == 0)
            return table;
    }
    return NULL;
}

struct error *comparison_make(const struct report_request requests[RUN_COUNT],
                              struct trace_comparison *comparison)
{
    struct findings *before = &comparison->runs[RUN_BEFORE], *after = &comparison->runs[RUN_AFTER];

    TRY(findings_gather(&requests[RUN_BEFORE], NULL, before));
    TRY(findings_gather(&requests[RUN_AFTER], NULL, after));
    VECTOR_FOR_EACH(table, &after->tables)
        compare_tables(comparison, find_table(before, table->key), table);
    VECTOR_FOR_EACH(table, &before->tables) {
        if (!find_table(after, table->key))
            compare_tables(comparison, table, NULL);
    }
    return NULL;
}

void comparison_free(struct trace_comparison *comparison)
{
    VECTOR_FOR_EACH(table, &comparison->tables) {
        VECTOR_FOR_EACH(row, &table->rows) {
            free(row->name);
            for (int side = 0; side < RUN_COUNT; side++)
                histogram_free(&row->sides[side].durations);
        }
        VECTOR_FREE(&table->rows);
    }
    VECTOR_FREE(&comparison->tables);
    for (int side = 0; side < RUN_COUNT; side++)
        findings_free(&comparison->runs[side]);
}
