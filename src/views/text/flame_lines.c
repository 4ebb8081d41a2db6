#include "views/text/flame_lines.h"

#include "base/escape.h"
#include "base/shorten.h"
#include "base/units.h"

#include <sys/param.h>

#define CALLS " → "
#define SKIPPED "…"

enum {
    BAR_WIDTH = 10,
    /* A callee shares its caller's line if it has this much of its time. */
    SOLE_CALLEE_PERCENT = 90,
    LEAST_PERCENT = 2,
    LEAST_ROOM = 40,
    MARKS_WIDTH = 7, /* of two arrows and what stands for the names between */
    WIDEST_NAME = 60,
};

struct flame_printer {
    FILE *out; /* NULL to count the lines only */
    const struct node *nodes;
    size_t width;
    uint64_t threshold;
};

static bool is_shown(const struct flame_printer *printer, uint32_t node)
{
    return node && printer->nodes[node].total >= printer->threshold;
}

static uint32_t end_of_run(const struct flame_printer *printer, uint32_t first)
{
    const struct node *nodes = printer->nodes;
    uint32_t last = first;

    for (uint32_t next; is_shown(printer, next = nodes[last].child); last = next) {
        if (is_shown(printer, nodes[next].sibling) ||
            nodes[next].total < nodes[first].total / 100 * SOLE_CALLEE_PERCENT)
            break;
    }
    return last;
}

static char *short_name(const struct node *node, size_t room)
{
    AUTO_BUFFER struct buffer safe = {0};

    buffer_append_string(&safe, "");
    escape_for_terminal(&safe, node->activity->name, strlen(node->activity->name));
    return shorten_name(safe.data, MIN(room, WIDEST_NAME));
}

/* The first name, and as many of the last as there is room for. */
static void print_run(const struct flame_printer *printer, uint32_t first, uint32_t last,
                      size_t room)
{
    const struct node *nodes = printer->nodes;
    AUTO_FREE char *head = short_name(&nodes[first], first == last ? room : room / 2);
    AUTO_FREE char *tail = copy_string("");
    uint32_t at = last;

    for (; at != first; at = nodes[at].parent) {
        AUTO_FREE char *name = short_name(&nodes[at], room / 2 - MARKS_WIDTH);
        AUTO_FREE char *longer = format_string(CALLS "%s%s", name, tail);
        const size_t gap = nodes[at].parent == first ? 0 : text_width(CALLS SKIPPED);

        if (at != last && text_width(head) + gap + text_width(longer) > room)
            break;
        free(tail);
        tail = TAKE(longer);
    }
    fprintf(printer->out, "%s%s%s\n", head, at == first ? "" : CALLS SKIPPED, tail);
}

static void print_line(const struct flame_printer *printer, uint32_t first, uint32_t last,
                       int level)
{
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    const uint64_t total = printer->nodes[last].total;
    const double share = (double)total / (double)printer->nodes[0].total;
    const int figures =
        fprintf(printer->out, "  %9s  %3.0f%%  ", show_duration(total).text, 100 * share);
    const size_t used = figures + BAR_WIDTH + 2;
    const size_t room = MAX(printer->width, used + LEAST_ROOM) - used;
    const size_t indent = MIN(2 * (size_t)level, room - LEAST_ROOM);

    for (int cell = 0; cell < BAR_WIDTH; cell++)
        fputs(eighths[MIN(MAX((int)(share * BAR_WIDTH * 8 + 0.5) - 8 * cell, 0), 8)], printer->out);
    fprintf(printer->out, "  %*s", (int)indent, "");
    print_run(printer, first, last, room - indent);
}

/* Gives the number of lines. */
static size_t print_callees(const struct flame_printer *printer, uint32_t caller, int level)
{
    size_t lines = 0;

    for (uint32_t at = printer->nodes[caller].child; is_shown(printer, at);
         at = printer->nodes[at].sibling) {
        const uint32_t last = end_of_run(printer, at);

        if (printer->out)
            print_line(printer, at, last, level);
        lines += 1 + print_callees(printer, last, level + 1);
    }
    return lines;
}

/* A function that calls itself would otherwise have a branch for each depth. */
static void fold_recursion(const struct tree *tree, struct tree *folded)
{
    AUTO_FREE uint32_t *places = allocate(tree->nodes.count, sizeof *places);

    tree_start(folded);
    for (size_t at = ROOT_COUNT; at < tree->nodes.count; at++) {
        const struct node *node = &tree->nodes.items[at];
        const uint32_t caller = places[node->parent];

        places[at] = folded->nodes.items[caller].activity == node->activity
                         ? caller
                         : tree_child(folded, caller, node->activity);
        folded->nodes.items[places[at]].self += node->self;
    }
    tree_finish(folded);
}

bool flame_lines_print(FILE *out, const struct tree *tree, size_t width, size_t most_lines)
{
    __attribute__((cleanup(tree_free))) struct tree folded = {0};
    const uint64_t total = tree->nodes.items[0].total;

    fold_recursion(tree, &folded);

    struct flame_printer printer = {NULL, folded.nodes.items, width,
                                    total / 100 * LEAST_PERCENT + 1};
    while (print_callees(&printer, 0, 0) > most_lines && printer.threshold < total)
        printer.threshold += printer.threshold / 8 + 1;
    printer.out = out;
    return print_callees(&printer, 0, 0) + ROOT_COUNT == tree->nodes.count;
}
