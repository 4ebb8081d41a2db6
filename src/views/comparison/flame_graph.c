/*
 * A differential flame graph, as SVG with no script. A frame's width is its total time and its
 * colour is the change in its self time. What is gone has no width in the second run, so both are
 * drawn, to one scale.
 */
#include "analysis/sampling/sampling.h"
#include "base/escape.h"
#include "base/hash.h"
#include "base/shorten.h"
#include "views/comparison/writers.h"

#include <math.h>
#include <sys/param.h>

enum {
    PICTURE_WIDTH = 1200,
    PICTURE_MARGIN = 12,
    FRAME_HEIGHT = 18,
    HEADING_HEIGHT = 34,
    CHARACTER_WIDTH = 7, /* of the font, or a little more */
    FEWEST_CHARACTERS = 3,
    LONGEST_TIP_NAME = 300,
};

#define NARROWEST_FRAME 0.5

struct flame_painter {
    struct buffer *out;
    const struct paired_node *nodes;
    enum run_side side;
    double scale; /* pixels to a nanosecond */
    double greatest_change;
    int bottom; /* of what is drawn so far */
};

/* XML has no way to write most control characters, or bytes that are not UTF-8. */
static void append_text(struct buffer *out, const char *text, size_t most_characters)
{
    AUTO_FREE char *fitted = shorten_name(text, most_characters);
    const bool is_cut = text_width(fitted) > most_characters;
    size_t left = most_characters - is_cut;

    for (const char *at = fitted; *at && left; left--) {
        uint32_t character = 0;
        const size_t size = utf8_decode(at, strnlen(at, 4), &character);

        if (!size || character < ' ' || (character | 1) == 0xffff)
            buffer_append_string(out, "?");
        else if (strchr("<>&", *at))
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_append(out, at, size);
        at += size ?: 1;
    }
    buffer_append_string(out, is_cut ? "…" : "");
}

static double change_of(const struct paired_node *node)
{
    return node->has_changed ? (double)node->self[RUN_AFTER] - (double)node->self[RUN_BEFORE] : 0;
}

/* From a pale grey to red for slower and to blue for faster, all light enough for black text. */
static void append_colour(const struct flame_painter *painter, const struct paired_node *node)
{
    static const int pale[] = {232, 232, 230}, red[] = {240, 96, 80}, blue[] = {96, 150, 240};
    const double strength = fabs(change_of(node)) / painter->greatest_change;

    buffer_append_string(painter->out, "#");
    for (int i = 0; i < 3; i++)
        buffer_printf(
            painter->out, "%02lx",
            lround(pale[i] + strength * ((change_of(node) > 0 ? red : blue)[i] - pale[i])));
}

static void append_times(struct buffer *out, const char *title, const uint64_t times[RUN_COUNT])
{
    buffer_printf(out, "\n%s: %s → %s (%s)", title, show_duration(times[RUN_BEFORE]).text,
                  show_duration(times[RUN_AFTER]).text,
                  show_change(times[RUN_BEFORE], times[RUN_AFTER]).text);
}

static void paint_frame(struct flame_painter *painter, const struct paired_node *node, double x,
                        int y, double width)
{
    struct buffer *out = painter->out;
    const size_t room = (size_t)fmax(width - CHARACTER_WIDTH, 0) / CHARACTER_WIDTH;

    buffer_append_string(out, "<g><title>");
    append_text(out, node->name, LONGEST_TIP_NAME);
    append_times(out, "Total", node->total);
    append_times(out, "Self", node->self);
    buffer_printf(out, "\nCount: %s → %s</title>", show_count(node->calls[RUN_BEFORE]).text,
                  show_count(node->calls[RUN_AFTER]).text);
    buffer_printf(out, "<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='", x, y, width,
                  FRAME_HEIGHT);
    append_colour(painter, node);
    buffer_append_string(out, "'/>");
    if (room >= FEWEST_CHARACTERS) {
        const struct shown change = show_change(node->total[RUN_BEFORE], node->total[RUN_AFTER]);

        buffer_printf(out, "<text x='%.1f' y='%d'>", x + 4, y + FRAME_HEIGHT - 5);
        append_text(out, node->name, room);
        if (node->holds_change && text_width(node->name) + 1 + strlen(change.text) <= room)
            buffer_printf(out, " <tspan>%s</tspan>", change.text);
        buffer_append_string(out, "</text>");
    }
    buffer_append_string(out, "</g>\n");
    painter->bottom = MAX(painter->bottom, y + FRAME_HEIGHT);
}

/* A thin tower in which nothing changed would only push the two graphs apart. */
static void paint_children(struct flame_painter *painter, uint32_t parent, double x, int y,
                           int depth)
{
    for (uint32_t at = painter->nodes[parent].child; at; at = painter->nodes[at].sibling) {
        const double width = (double)painter->nodes[at].total[painter->side] * painter->scale;

        if (width >= (painter->nodes[at].holds_change ? NARROWEST_FRAME : depth)) {
            paint_frame(painter, &painter->nodes[at], x, y, width);
            paint_children(painter, at, x, y + FRAME_HEIGHT, depth + 1);
        }
        x += width;
    }
}

/* Gives where it ends. */
static int paint_pair(struct buffer *out, const char *title, const struct paired_tree *tree,
                      int top)
{
    const struct paired_node *root = tree->nodes.items;
    const double widest = (double)MAX(root->total[RUN_BEFORE], root->total[RUN_AFTER]);
    /* A small change stays pale even if it is the greatest. */
    struct flame_painter painter = {out, root,
                                    .scale = (PICTURE_WIDTH - 2 * PICTURE_MARGIN) / widest,
                                    .greatest_change = widest / 20, .bottom = top};

    VECTOR_FOR_EACH(node, &tree->nodes)
        painter.greatest_change = fmax(painter.greatest_change, fabs(change_of(node)));
    for (painter.side = RUN_BEFORE; painter.side < RUN_COUNT; painter.side++) {
        painter.bottom += HEADING_HEIGHT;
        buffer_printf(out, "<text class='heading' x='%d' y='%d'>%s, %s: %s</text>\n",
                      PICTURE_MARGIN, painter.bottom - 8, title,
                      painter.side == RUN_BEFORE ? "before" : "after",
                      show_duration(root->total[painter.side]).text);
        paint_children(&painter, 0, PICTURE_MARGIN, painter.bottom, 1);
    }
    return painter.bottom;
}

static const struct flame_graph_kind {
    const char *title;
    const char *table; /* that knows the spread of a frame's calls, or NULL if they are samples */
    uint32_t root;
    bool is_off_cpu;
} kinds[] = {
    {"Spans", "spans", .root = SPAN_ROOT},
    {"Functions", "functions", .root = FUNCTION_ROOT},
    {.title = "On the CPU"},
    {"Blocked", .is_off_cpu = true},
};

static const struct tree *tree_of(const struct flame_graph_kind *kind,
                                  const struct analysis *analysis)
{
    return kind->table        ? &analysis->tree
           : kind->is_off_cpu ? &analysis->sampling->off_cpu
                              : &analysis->sampling->on_cpu;
}

static bool has_changed(const struct flame_graph_kind *kind, const struct paired_node *node,
                        const struct map *changed_names)
{
    const uint64_t count = node->calls[RUN_BEFORE] + node->calls[RUN_AFTER];
    const uint64_t period = count ? (node->self[RUN_BEFORE] + node->self[RUN_AFTER]) / count : 0;

    if (!kind->table && !kind->is_off_cpu)
        return period && estimates_differ(estimate_samples(node->self[RUN_BEFORE], period),
                                          estimate_samples(node->self[RUN_AFTER], period));
    if (!kind->table)
        return estimates_differ(estimate_parts(node->self[RUN_BEFORE], node->calls[RUN_BEFORE]),
                                estimate_parts(node->self[RUN_AFTER], node->calls[RUN_AFTER]));
    return map_get(changed_names, hash_bytes(node->name, strlen(node->name))) ||
           estimates_differ(estimate_count(node->calls[RUN_BEFORE]),
                            estimate_count(node->calls[RUN_AFTER]));
}

/* What the tables put down to noise gets no colour. The table may be NULL. */
static void mark_changes(const struct flame_graph_kind *kind, struct paired_tree *paired,
                         const struct compared_table *table)
{
    struct map changed_names = {0};

    for (size_t i = 0; table && i < table->changed_count; i++) {
        const struct compared_row *row = &table->rows.items[i];

        if (row->figures->has_changed)
            map_set(&changed_names, hash_bytes(row->name, strlen(row->name)), true);
    }
    for (size_t at = paired->nodes.count; --at;) {
        struct paired_node *node = &paired->nodes.items[at];

        node->has_changed = has_changed(kind, node, &changed_names);
        node->holds_change |= node->has_changed;
        paired->nodes.items[node->parent].holds_change |= node->holds_change;
    }
    map_free(&changed_names);
}

struct error *comparison_as_flame_graph(const struct trace_comparison *comparison, char **svg)
{
    AUTO_BUFFER struct buffer body = {0};
    int bottom = FRAME_HEIGHT + PICTURE_MARGIN;

    for (const struct flame_graph_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        struct paired_tree paired = {0};

        for (int side = 0; side < RUN_COUNT; side++)
            paired_tree_add(&paired, side, tree_of(kind, comparison->runs[side].analysis),
                            kind->root);
        paired_tree_finish(&paired);
        mark_changes(kind, &paired, kind->table ? comparison_table(comparison, kind->table) : NULL);
        if (paired.nodes.items->total[RUN_BEFORE] || paired.nodes.items->total[RUN_AFTER])
            bottom = paint_pair(&body, kind->title, &paired, bottom);
        paired_tree_free(&paired);
    }
    if (!body.size)
        return error_remedy(error_new("The traces have no spans, calls or samples to draw"),
                            "Record with --sample or --functions, or use sillage_span().");
    *svg = format_string(
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d'>\n"
        "<style>text { font: 11.5px monospace; pointer-events: none } tspan { fill: #444 }\n"
        ".heading { font: bold 13px sans-serif } .key { font: 13px sans-serif }\n"
        "g rect { stroke: #fff; stroke-width: .5 } g:hover rect { stroke: #000 }</style>\n"
        "<rect width='100%%' height='100%%' fill='#fff'/>\n"
        "<text class='key' x='%d' y='%d'>Width and percentage: total time. Red: more time in the "
        "frame itself than before. Blue: less. Grey: within noise. Point at a frame for its "
        "figures.</text>\n%s</svg>\n",
        PICTURE_WIDTH, bottom + PICTURE_MARGIN, PICTURE_MARGIN, PICTURE_MARGIN + FRAME_HEIGHT / 2,
        body.data);
    return NULL;
}
