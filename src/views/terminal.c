/* The report as text. */
#include "analysis/sampling/sampling.h"
#include "base/escape.h"
#include "base/shorten.h"
#include "base/units.h"
#include "views/tables.h"
#include "views/text/flame_lines.h"
#include "views/text/stack_lines.h"

#include <sys/ioctl.h>
#include <sys/param.h>

enum {
    WIDTH_WITHOUT_TERMINAL = 120,
    /* A longer plain name pushes the rest of its own row aside, and not that of every row. */
    WIDEST_PLAIN_COLUMN = 40,
    NARROWEST_SHORTENED = 20,
    NARROWEST_NAME = 12,
    GAP = 2,
    MOST_INDENTS = 40,
    BRIEF_ROWS_OF_PATHS = 5,
    TREE_ROWS_PER_TABLE_ROW = 5,
};

struct text_screen {
    FILE *out;
    size_t width;
    bool is_terminal;
    bool is_brief;
};

static struct text_screen screen_of(FILE *out, bool is_brief)
{
    struct winsize window = {0};
    const bool is_terminal = ioctl(fileno(out), TIOCGWINSZ, &window) == 0;
    uint64_t width = 0;

    if (!parse_count(getenv("COLUMNS") ?: "", &width) || !width)
        width = window.ws_col ?: WIDTH_WITHOUT_TERMINAL;
    return (struct text_screen){out, width, is_terminal, is_brief};
}

static char *escaped(const char *text)
{
    struct buffer safe = {0};

    buffer_append_string(&safe, "");
    escape_for_terminal(&safe, text, strlen(text));
    return buffer_take(&safe);
}

/* Gives the width that it took. */
static size_t print_name(FILE *out, const char *name, size_t room)
{
    AUTO_FREE char *safe = escaped(name);
    AUTO_FREE char *fitted = shorten_name(safe, room);

    fputs(fitted, out);
    return text_width(fitted);
}

static size_t room_after(const struct text_screen *screen, size_t used)
{
    return MAX(screen->width, used + NARROWEST_SHORTENED) - used;
}

/* A script that reads the report finds each caveat on one line. */
static void print_caveat(const struct text_screen *screen, const char *caveat)
{
    AUTO_FREE char *words = escaped(caveat);
    size_t used = 0;

    for (char *rest = words, *word; (word = strsep(&rest, " ")); used += text_width(word)) {
        if (screen->is_terminal && used && used + 1 + text_width(word) > screen->width)
            used = fprintf(screen->out, "\n%*s", GAP, "") - 1;
        else if (word > words)
            used += fprintf(screen->out, " ");
        fputs(word, screen->out);
    }
    fputc('\n', screen->out);
}

static const char *cell_text(const struct table_column *column, union table_cell cell,
                             struct shown *shown)
{
    if (column->type == COLUMN_TEXT)
        return cell.text ?: "";
    if (cell.number == NO_NUMBER)
        return "-";
    *shown = column->type == COLUMN_COUNT  ? show_count(cell.number)
             : column->type == COLUMN_SIZE ? show_size(cell.number)
             : column->type == COLUMN_TIME ? show_time_of_day(cell.number)
                                           : show_duration(cell.number);
    return shown->text;
}

struct table_fit {
    size_t widths[MOST_COLUMNS];
    int in_line; /* the columns after so many each get a line of their own, under their row */
};

/* What a column would like, and what it needs when its names are shortened. */
static void measure(const struct table *table, int index, size_t row_count, size_t *wanted,
                    size_t *needed)
{
    const struct table_column *column = &table->columns[index];

    *wanted = *needed = strlen(column->title);
    for (size_t row = 0; row < row_count; row++) {
        struct shown shown;
        AUTO_FREE char *text =
            escaped(cell_text(column, table->rows.items[row].cells[index], &shown));
        const size_t width = text_width(text);
        const bool is_plain = !name_can_be_shortened(text);

        *needed = MAX(*needed, MIN(width, is_plain ? WIDEST_PLAIN_COLUMN : NARROWEST_SHORTENED));
        *wanted = MAX(*wanted, is_plain ? *needed : width);
    }
}

static struct table_fit fit_table(const struct table *table, size_t row_count, size_t width)
{
    struct table_fit fit = {0};
    size_t wanted[MOST_COLUMNS], used = 0;
    int last_to_stay = 0;

    for (int i = 0; table->columns[i].key && !column_has_stacks(&table->columns[i]);
         i++, fit.in_line++) {
        measure(table, i, row_count, &wanted[i], &fit.widths[i]);
        used += GAP + fit.widths[i];
        if (table->columns[i].type != COLUMN_TEXT || strcmp(table->columns[i].key, "name") == 0)
            last_to_stay = i;
    }
    while (used > width && fit.in_line - 1 > last_to_stay)
        used -= GAP + fit.widths[--fit.in_line];
    /* What is left is numbers and the name, which gives way. */
    if (used > width && table->columns[last_to_stay].type == COLUMN_TEXT) {
        const size_t spare =
            fit.widths[last_to_stay] - MIN(fit.widths[last_to_stay], NARROWEST_NAME);

        fit.widths[last_to_stay] -= MIN(used - width, spare);
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = 0; i < fit.in_line && used < width; i++) {
            if (fit.widths[i] < wanted[i]) {
                fit.widths[i]++;
                used++;
                has_grown = true;
            }
        }
    }
    return fit;
}

/* With no row, prints the titles. */
static void print_row(const struct text_screen *screen, const struct table *table,
                      const struct table_row *row, const struct table_fit *fit)
{
    FILE *out = screen->out;
    size_t padding = 0;

    for (int i = 0; table->columns[i].key; i++) {
        const struct table_column *column = &table->columns[i];
        struct shown shown;
        const char *text = row ? cell_text(column, row->cells[i], &shown) : column->title;

        if (i >= fit->in_line) {
            AUTO_FREE char *title = escaped(column->title);

            if (row && column_has_stacks(column))
                stack_lines_print(out, title, text, screen->width, screen->is_brief);
            else if (row && *text)
                print_name(out, text,
                           room_after(screen, fprintf(out, "\n%*s%s: ", 3 * GAP, "", title)));
        } else if (column->type != COLUMN_TEXT) {
            fprintf(out, "%*s", (int)(padding + GAP + fit->widths[i]), text);
            padding = 0;
        } else if (*text) {
            fprintf(out, "%*s", (int)(padding + GAP), "");

            const size_t taken = print_name(out, text, fit->widths[i]);
            padding = MAX(fit->widths[i], taken) - taken;
        } else {
            padding += GAP + fit->widths[i];
        }
    }
    fputc('\n', out);
}

static size_t rows_to_show(const struct text_screen *screen, const struct table *table,
                           size_t most_rows)
{
    static const char *const of_paths[] = {"allocation_paths", "peak", "leaks", "blocked"};

    for (size_t at = 0; screen->is_brief && at < COUNT_OF(of_paths); at++) {
        if (strcmp(table->key, of_paths[at]) == 0)
            most_rows = BRIEF_ROWS_OF_PATHS;
    }
    return MIN(table->rows.count, most_rows);
}

static void print_table(const struct text_screen *screen, const struct table *table,
                        size_t most_rows)
{
    const size_t count = rows_to_show(screen, table, most_rows);
    const struct table_fit fit = fit_table(table, count, screen->width);

    fprintf(screen->out, "\n%s\n", table->title);
    print_row(screen, table, NULL, &fit);
    for (size_t row = 0; row < count; row++)
        print_row(screen, table, &table->rows.items[row], &fit);
    if (count < table->rows.count)
        fprintf(screen->out, "  and %s more (--top=all)\n",
                show_count(table->rows.count - count).text);
}

/* Gives the number of branches that it left out. */
static size_t print_branches(const struct text_screen *screen, const struct tree *tree,
                             uint32_t parent, uint64_t threshold)
{
    FILE *out = screen->out;
    size_t left_out = 0;

    for (uint32_t at = tree->nodes.items[parent].child; at; at = tree->nodes.items[at].sibling) {
        const struct node *node = &tree->nodes.items[at];

        if (node->total < threshold) {
            left_out++;
            continue;
        }

        int used = fprintf(out, "  %10s  %10s  %11s  ", show_duration(node->total).text,
                           show_duration(node->self).text, show_count(node->calls).text);
        /* Indents stop where they would leave no room for a name, and a number takes over. */
        const size_t most_indents = MIN(
            MOST_INDENTS, (room_after(screen, used + strlen("[1000] ")) - NARROWEST_SHORTENED) / 2);
        const size_t depth = node->depth;

        used += fprintf(out, "%*s", (int)(2 * MIN(depth - 1, most_indents)), "");
        if (depth > most_indents + 1)
            used += fprintf(out, "[%zu] ", depth);
        print_name(out, node->activity->name, room_after(screen, used));
        fputc('\n', out);
        left_out += print_branches(screen, tree, at, threshold);
    }
    return left_out;
}

/* Gives whether there was one. */
static bool print_tree(const struct text_screen *screen, const struct tree *tree, uint32_t root,
                       const char *title, const char *counted, size_t most_rows)
{
    FILE *out = screen->out;

    if (!tree->nodes.items[root].child)
        return false;
    fprintf(out, "\n%s\n  %10s  %10s  %11s\n", title, "Total", "Self", counted);

    const uint64_t threshold =
        tree_threshold(tree, MIN(most_rows, MOST_NODES) * TREE_ROWS_PER_TABLE_ROW);
    const size_t left_out = print_branches(screen, tree, root, threshold);
    if (left_out)
        fprintf(out, "  and %s branches of less than %s (--top=all)\n", show_count(left_out).text,
                show_duration(threshold).text);
    return true;
}

static void print_trees(const struct text_screen *screen, const struct analysis *analysis,
                        size_t rows)
{
    const struct sample_profile *profile = analysis->sampling;
    int count = print_tree(screen, &analysis->tree, FUNCTION_ROOT, "Call tree", "Calls", rows);

    count += print_tree(screen, &analysis->tree, SPAN_ROOT, "Span tree", "Calls", rows);
    count +=
        print_tree(screen, &profile->on_cpu, 0, "Tree of the time on the CPU", "Samples", rows);
    count += print_tree(screen, &profile->off_cpu, 0, "Tree of the time blocked", "Waits", rows);
    if (!count)
        fputs("\nThere is no call tree: the trace has no spans and no function calls.\n",
              screen->out);
}

static void print_flame(const struct text_screen *screen, const struct tree *tree, size_t most_rows)
{
    fputs("\nFlame graph of the time on the CPU\n", screen->out);
    if (!flame_lines_print(screen->out, tree, screen->width, most_rows))
        fputs("  and more (--tree, or --html FILE)\n", screen->out);
}

struct error *report_as_text(const struct report_request *request, FILE *out)
{
    AUTO_FINDINGS struct findings findings = {0};

    TRY(findings_gather(request, NULL, &findings));

    const struct analysis *analysis = findings.analysis;
    const struct text_screen screen = screen_of(out, request->is_brief);
    VECTOR_FOR_EACH(caveat, &findings.caveats)
        print_caveat(&screen, *caveat);
    fprintf(out, "%s%s event%s in %s%s\n", findings.caveats.count ? "\n" : "",
            show_count(analysis->event_count).text, analysis->event_count == 1 ? "" : "s",
            show_duration(analysis_duration(analysis)).text, analysis->losses ? "" : ", none lost");
    if (request->names_trace) {
        AUTO_FREE char *path = escaped(request->analysis.paths->items[0]);

        fprintf(out, "Trace: %s\n", path);
    }
    VECTOR_FOR_EACH(table, &findings.tables) {
        /* The chart in the table `heap` shows these. */
        if (strcmp(table->key, "heap_steps") == 0)
            continue;
        /* Of one process, it says no more than the first line. */
        if (table->rows.count > 1 || strcmp(table->key, "processes") != 0)
            print_table(&screen, table, request->most_rows);
        if (strcmp(table->key, "samples") == 0 && !request->with_tree)
            print_flame(&screen, &analysis->sampling->on_cpu, request->most_rows);
    }
    if (request->with_tree)
        print_trees(&screen, analysis, request->most_rows);
    return NULL;
}
