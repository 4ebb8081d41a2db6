/* The report as text. */
#include "report/report.h"
#include "report/tables.h"
#include "text/escape.h"
#include "text/units.h"

#include <sys/param.h>

enum {
    /* A longer name pushes the rest of its own row aside, and not that of every row. */
    WIDEST_COLUMN = 40,
    MOST_INDENTS = 40,
    TREE_ROWS_PER_TABLE_ROW = 5,
};

static void print_text(FILE *out, const char *text, int width)
{
    AUTO_BUFFER struct buffer safe = {0};

    escape_for_terminal(&safe, text, strlen(text));
    fprintf(out, "%*s", width, safe.data ?: "");
}

static const char *cell_text(const struct column *column, union cell cell, struct shown *shown)
{
    if (column->type == COLUMN_TEXT)
        return cell.text ?: "";
    if (cell.number == NO_NUMBER)
        return "-";
    *shown = column->type == COLUMN_COUNT  ? show_count(cell.number)
             : column->type == COLUMN_SIZE ? show_size(cell.number)
                                           : show_duration(cell.number);
    return shown->text;
}

/* With no row, prints the titles. */
static void print_row(FILE *out, const struct table *table, const struct row *row,
                      const int *widths)
{
    for (int i = 0; table->columns[i].key; i++) {
        const struct column *column = &table->columns[i];
        struct shown shown;
        int text_width = column[1].key ? -widths[i] : 0;

        fputs("  ", out);
        print_text(out, row ? cell_text(column, row->cells[i], &shown) : column->title,
                   column->type == COLUMN_TEXT ? text_width : widths[i]);
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const struct table *table, size_t most_rows)
{
    size_t count = MIN(table->rows.count, most_rows);
    int widths[MOST_COLUMNS];

    for (int i = 0; table->columns[i].key; i++) {
        size_t width = strlen(table->columns[i].title);

        for (size_t row = 0; row < count; row++) {
            struct shown shown;
            size_t length =
                strlen(cell_text(&table->columns[i], table->rows.items[row].cells[i], &shown));

            width = MAX(width, length);
        }
        widths[i] = MIN(width, WIDEST_COLUMN);
    }
    fprintf(out, "\n%s\n", table->title);
    print_row(out, table, NULL, widths);
    for (size_t row = 0; row < count; row++)
        print_row(out, table, &table->rows.items[row], widths);
    if (count < table->rows.count)
        fprintf(out, "  and %s more (--top=all)\n", show_count(table->rows.count - count).text);
}

/* Gives the number of branches that it left out. */
static size_t print_branches(FILE *out, const struct tree *tree, uint32_t parent,
                             uint64_t threshold)
{
    size_t left_out = 0;

    for (uint32_t at = tree->nodes.items[parent].child; at; at = tree->nodes.items[at].sibling) {
        const struct node *node = &tree->nodes.items[at];

        if (node->total < threshold) {
            left_out++;
            continue;
        }
        fprintf(out, "  %10s  %10s  %11s  %*s", show_duration(node->total).text,
                show_duration(node->self).text, show_count(node->calls).text,
                2 * MIN(node->depth - 1, MOST_INDENTS), "");
        if (node->depth > MOST_INDENTS)
            fprintf(out, "[%d] ", node->depth);
        print_text(out, node->activity->name, 0);
        fputc('\n', out);
        left_out += print_branches(out, tree, at, threshold);
    }
    return left_out;
}

static void print_trees(FILE *out, const struct tree *tree, size_t most_rows)
{
    uint64_t threshold = tree_threshold(tree, MIN(most_rows, MOST_NODES) * TREE_ROWS_PER_TABLE_ROW);

    if (tree->nodes.count == ROOT_COUNT)
        fputs("\nThere is no call tree: the trace has no spans and no function calls.\n", out);
    for (uint32_t root = 0; root < ROOT_COUNT; root++) {
        if (!tree->nodes.items[root].child)
            continue;
        fprintf(out, "\n%s tree\n  %10s  %10s  %11s\n", root == SPAN_ROOT ? "Span" : "Call",
                "Total", "Self", "Calls");

        size_t left_out = print_branches(out, tree, root, threshold);
        if (left_out)
            fprintf(out, "  and %s branches of less than %s (--top=all)\n",
                    show_count(left_out).text, show_duration(threshold).text);
    }
}

struct error *report_as_text(const struct report_request *request, FILE *out)
{
    AUTO_FINDINGS struct findings findings = {0};

    TRY(findings_gather(request, NULL, &findings));

    const struct analysis *analysis = findings.analysis;
    VECTOR_FOR_EACH(caveat, &findings.caveats) {
        print_text(out, *caveat, 0);
        fputc('\n', out);
    }
    fprintf(out, "%s%s event%s in %s%s\n", findings.caveats.count ? "\n" : "",
            show_count(analysis->event_count).text, analysis->event_count == 1 ? "" : "s",
            show_duration(analysis_duration(analysis)).text, analysis->losses ? "" : ", none lost");
    VECTOR_FOR_EACH(table, &findings.tables)
        print_table(out, table, request->most_rows);
    if (request->with_tree)
        print_trees(out, &analysis->tree, request->most_rows);
    return NULL;
}
