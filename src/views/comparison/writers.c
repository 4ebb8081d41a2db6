#include "views/comparison/writers.h"

#include "analysis/symbols/stacks.h"
#include "base/escape.h"
#include "base/shorten.h"
#include "views/json.h"

#include <math.h>
#include <sys/param.h>

enum {
    COMPARISON_VERSION = 1,
    WIDEST_ROW_NAME = 64,
    MOST_FRAMES_SHOWN = 4,
    MOST_REGRESSIONS_TOLD = 10,
};

static const char *const side_names[RUN_COUNT] = {"Before", "After"};

struct shown show_change(uint64_t before, uint64_t after)
{
    const double ratio = before ? (double)after / (double)before : 0, percent = 100 * (ratio - 1);
    struct shown shown = {""};

    if (before == NO_NUMBER || after == NO_NUMBER)
        return shown;
    if (before == after || !before || !after)
        strcpy(shown.text, before == after ? "same" : after ? "new" : "gone");
    else if (ratio >= 10)
        snprintf(shown.text, sizeof shown.text, "%.0fx", ratio);
    else
        snprintf(shown.text, sizeof shown.text, "%+.*f%%", fabs(percent) < 10, percent);
    return shown;
}

static struct shown show_figure(const struct table_column *column, uint64_t number)
{
    return number == NO_NUMBER            ? (struct shown){"-"}
           : column->type == COLUMN_COUNT ? show_count(number)
           : column->type == COLUMN_SIZE  ? show_size(number)
                                          : show_duration(number);
}

static void print_safely(FILE *out, const char *text, size_t width)
{
    AUTO_BUFFER struct buffer safe = {0};

    escape_for_terminal(&safe, text, strlen(text));

    AUTO_FREE char *fitted = shorten_name(safe.data ?: "", width);
    fputs(fitted, out);
}

/* Of a stack, only the innermost frames. */
static void print_row_name(FILE *out, const char *name)
{
    const char *cut = strstr(name, STACK_SEPARATOR);

    for (int shown = 1; cut && shown < MOST_FRAMES_SHOWN; shown++)
        cut = strstr(cut + 1, STACK_SEPARATOR);

    AUTO_FREE char *kept = copy_bytes(name, cut ? (size_t)(cut - name) : strlen(name));
    print_safely(out, kept, WIDEST_ROW_NAME);
    fputs(cut ? STACK_SEPARATOR "..." : "", out);
}

/* A call with no children has its total for its self time, and one call is its own median. */
static bool repeats_earlier(const struct compared_row *row, const struct compared_figure *figure)
{
    for (const struct compared_figure *earlier = row->figures; earlier < figure; earlier++) {
        if (earlier->has_changed && earlier->column->type == figure->column->type &&
            memcmp(earlier->values, figure->values, sizeof figure->values) == 0)
            return true;
    }
    return false;
}

static void print_row(FILE *out, const struct compared_row *row, int title_width, bool with_noise)
{
    bool is_named = false;

    for (const struct compared_figure *figure = row->figures;
         figure < row->figures + row->figure_count; figure++) {
        const uint64_t before = figure->values[RUN_BEFORE], after = figure->values[RUN_AFTER];

        if (!with_noise && (!figure->has_changed || repeats_earlier(row, figure)))
            continue;

        const struct shown change = show_change(before, after);
        AUTO_FREE char *marked = format_string(
            figure->has_changed || before == after || !*change.text ? "%s" : "(%s)", change.text);
        fprintf(out, "  %8s  %11s  %11s  %-*s", marked, show_figure(figure->column, before).text,
                show_figure(figure->column, after).text, is_named ? 0 : title_width + 2,
                figure->column->title);
        if (!is_named)
            print_row_name(out, row->name);
        fputc('\n', out);
        is_named = true;
    }
}

static void print_table(FILE *out, const struct compared_table *table,
                        const struct comparison_style *style)
{
    const size_t wanted = style->with_noise ? table->rows.count : table->changed_count;
    const size_t shown = MIN(wanted, style->most_rows);
    int title_width = strlen("Figure");

    for (size_t i = 0; i < table->rows.items->figure_count; i++)
        title_width = MAX(title_width, (int)strlen(table->rows.items->figures[i].column->title));
    fprintf(out, "\n%s%s\n  %8s  %11s  %11s  %-*s  Name\n", table->model->title,
            !table->is_in[RUN_BEFORE]  ? " (only in the second trace)"
            : !table->is_in[RUN_AFTER] ? " (only in the first trace)"
                                       : "",
            "Change", "Before", "After", title_width, "Figure");
    for (size_t i = 0; i < shown; i++)
        print_row(out, &table->rows.items[i], title_width, style->with_noise);
    if (shown < wanted)
        fprintf(out, "  and %s more (--top=all)\n", show_count(wanted - shown).text);
    if (wanted < table->rows.count)
        fprintf(out, "  and %s within noise (--all)\n",
                show_count(table->rows.count - wanted).text);
}

static void print_rises(FILE *out, const regression_list *list)
{
    const size_t count = list->count;

    for (size_t i = 0; i < MIN(count, MOST_REGRESSIONS_TOLD); i++) {
        const struct regression *each = &list->items[i];

        fprintf(out, "  %8s  %11s  %11s  %s of ", show_change(each->before, each->after).text,
                show_figure(each->column, each->before).text,
                show_figure(each->column, each->after).text, each->column->title);
        if (each->name)
            print_safely(out, each->name, WIDEST_ROW_NAME);
        else
            fprintf(out, "all %s together", each->table->model->key);
        fputc('\n', out);
    }
    if (count > MOST_REGRESSIONS_TOLD)
        fprintf(out, "  and %zu more (--json)\n", count - MOST_REGRESSIONS_TOLD);
}

static void print_verdict(FILE *out, const struct verdict *verdict)
{
    const size_t count = verdict->regressions.count;

    if (count) {
        fprintf(out, "\n%zu regression%s over %g%%:\n", count, count == 1 ? "" : "s",
                verdict->limit);
        print_rises(out, &verdict->regressions);
        return;
    }
    fprintf(out, "\nNo regression over %g%%.\n", verdict->limit);
    if (verdict->doubts.count)
        fputs("Noise could explain these. Longer runs, or several of each, would tell:\n", out);
    print_rises(out, &verdict->doubts);
}

void comparison_as_text(const struct trace_comparison *comparison, const struct verdict *verdict,
                        const struct comparison_style *style, FILE *out)
{
    AUTO_BUFFER struct buffer unchanged = {0};

    for (int side = 0; side < RUN_COUNT; side++) {
        const struct findings *run = &comparison->runs[side];

        fprintf(out, "%s: %s event%s in %s\n", side_names[side],
                show_count(run->analysis->event_count).text,
                run->analysis->event_count == 1 ? "" : "s",
                show_duration(analysis_duration(run->analysis)).text);
        VECTOR_FOR_EACH(caveat, &run->caveats) {
            fputs("  ", out);
            print_safely(out, *caveat, SIZE_MAX);
            fputc('\n', out);
        }
    }
    VECTOR_FOR_EACH(table, &comparison->tables) {
        if (table->changed_count || style->with_noise)
            print_table(out, table, style);
        else
            buffer_printf(&unchanged, "%s%s", unchanged.size ? "; " : "", table->model->title);
    }
    if (unchanged.size)
        fprintf(out, "\nNo change beyond noise in: %s.\n", unchanged.data);
    if (verdict)
        print_verdict(out, verdict);
}

static json_object *json_text(const char *text)
{
    return text ? json_verbatim(json_quote(text, SIZE_MAX)) : NULL;
}

/* It is kept as a line of text, which takes far less memory than its tree. */
static json_object *json_of_row(const struct compared_row *row)
{
    AUTO(json_object_put)
    json_object *object = JSON_OBJECT({"name", json_text(row->name)},
                                      {"changed", json_object_new_boolean(row->has_changed)});

    for (const struct compared_figure *figure = row->figures;
         figure < row->figures + row->figure_count; figure++)
        json_object_object_add(
            object, figure->column->key,
            JSON_OBJECT({"before", json_number(figure->values[RUN_BEFORE])},
                        {"after", json_number(figure->values[RUN_AFTER])},
                        {"changed", json_object_new_boolean(figure->has_changed)}));
    return json_verbatim(format_string("\n%s", json_text_of(object)));
}

static json_object *json_of_run(const struct findings *run)
{
    json_object *caveats = json_object_new_array();

    VECTOR_FOR_EACH(caveat, &run->caveats)
        json_object_array_add(caveats, json_text(*caveat));
    return JSON_OBJECT({"event_count", json_number(run->analysis->event_count)},
                       {"duration", json_number(analysis_duration(run->analysis))},
                       {"caveats", caveats});
}

static json_object *json_of_rises(const regression_list *list)
{
    json_object *regressions = json_object_new_array();

    VECTOR_FOR_EACH(each, list)
        json_object_array_add(regressions,
                              JSON_OBJECT({"table", json_text(each->table->model->key)},
                                          {"name", json_text(each->name)},
                                          {"figure", json_text(each->column->key)},
                                          {"before", json_number(each->before)},
                                          {"after", json_number(each->after)}));
    return regressions;
}

void comparison_as_json(const struct trace_comparison *comparison, const struct verdict *verdict,
                        const struct comparison_style *style, FILE *out)
{
    AUTO(json_object_put)
    json_object *answer = JSON_OBJECT({"version", json_number(COMPARISON_VERSION)},
                                      {"before", json_of_run(&comparison->runs[RUN_BEFORE])},
                                      {"after", json_of_run(&comparison->runs[RUN_AFTER])});

    if (verdict) {
        json_object_object_add(answer, "regressions", json_of_rises(&verdict->regressions));
        json_object_object_add(answer, "doubts", json_of_rises(&verdict->doubts));
    }
    VECTOR_FOR_EACH(table, &comparison->tables) {
        json_object *rows = json_object_new_array();

        for (size_t i = 0; i < MIN(table->rows.count, style->most_rows); i++)
            json_object_array_add(rows, json_of_row(&table->rows.items[i]));
        json_object_object_add(answer, table->model->key, rows);
    }
    fprintf(out, "%s\n", json_text_of(answer));
}
