#include "analysis/explain/explain.h"

#include "analysis/explain/witness.h"
#include "base/sorted.h"

enum {
    MOST_SUBJECT_PIECES = 1 << 19,
    MOST_TYPICAL_PIECES = 1 << 15,
    MOST_PARTS = 14,
    /* A part is shown if it has this share of the time, or four times that of what was added. */
    LEAST_PERCENT = 5,
};

static int64_t excess_of(const struct path_node *node)
{
    return (int64_t)(node->time - node->typical_time);
}

static int compare_excesses(const void *left, const void *right)
{
    const struct path_node *a = *(struct path_node *const *)left,
                           *b = *(struct path_node *const *)right;

    return COMPARE(excess_of(b), excess_of(a)) ?: COMPARE(a->index, b->index);
}

static bool stands_out(const struct path_node *node, const struct path_node *root, unsigned percent)
{
    const double share = percent / 100.0;

    return (double)node->time >= share * (double)root->time ||
           ((double)node->time >= share / 10 * (double)root->time && excess_of(root) > 0 &&
            (double)excess_of(node) >= 4 * share * (double)excess_of(root));
}

/* The one child that stands out, if it has nearly all the time of `first`; or NULL. */
static const struct path_node *heir_of(const struct path_node *node, const struct path_node *first,
                                       const struct path_node *root, unsigned percent)
{
    const struct path_node *heir = NULL;

    VECTOR_FOR_EACH(child, &node->children) {
        if (!stands_out(*child, root, percent))
            continue;
        if (heir)
            return NULL;
        heir = *child;
    }
    return heir && heir->time >= first->time - first->time / 10 ? heir : NULL;
}

static void list_parts(struct explanation *explanation, const struct path_node *parent,
                       unsigned depth, unsigned percent)
{
    const struct path_node *root = explanation->tree.nodes.items[0];

    VECTOR_FOR_EACH(child, &parent->children) {
        const struct path_node *first = *child, *last = first, *heir;

        if (!stands_out(first, root, percent) && explanation->parts.count)
            continue;
        while ((heir = heir_of(last, first, root, percent)) && last->step.kind <= PATH_SAMPLED &&
               heir->step.kind == last->step.kind)
            last = heir;
        *VECTOR_ADD(&explanation->parts) = (struct explained_part){depth, first, last};
        /* That a call spent its time in itself goes without saying. */
        if (!heir || heir->step.kind != PATH_OWN || last->step.kind != PATH_CALL)
            list_parts(explanation, last, depth + 1, percent);
    }
}

static void choose_parts(struct explanation *explanation)
{
    VECTOR_FOR_EACH(node, &explanation->tree.nodes) {
        if ((*node)->children.count)
            qsort((*node)->children.items, (*node)->children.count, sizeof *node, compare_excesses);
    }
    for (unsigned percent = LEAST_PERCENT; percent < 50; percent += percent / 2) {
        explanation->parts.count = 0;
        list_parts(explanation, explanation->tree.nodes.items[0], 0, percent);
        if (explanation->parts.count <= MOST_PARTS)
            break;
    }
}

struct error *explain_run(const struct explain_request *request, fields_describer *describe,
                          struct explanation *explanation)
{
    const struct subject_choice *choice = &explanation->choice;
    struct excerpt *excerpts = explanation->excerpts;
    const struct analysis_request everything = subject_surroundings(request);

    TRY(subject_choose(request, &explanation->choice));
    excerpt_start(excerpts, &choice->subject, MOST_SUBJECT_PIECES);
    for (size_t i = 0; i < choice->typical_count; i++) {
        excerpt_start(&excerpts[1 + i], &choice->typical[i], MOST_TYPICAL_PIECES);
        explanation->typical_duration += choice->typical[i].duration / choice->typical_count;
    }
    TRY(witness_trace(&everything, choice, describe, excerpts, &explanation->analysis));
    for (size_t i = 0; i <= choice->typical_count; i++) {
        if (!excerpts[i].subject.activity)
            return error_remedy(error_new("The trace changed while it was read"),
                                "Stop its session first, or explain a snapshot or a chunk.");
        excerpt_finish(&excerpts[i]);
    }
    path_tree_build(&explanation->tree, explanation->analysis, excerpts, choice->typical_count);
    choose_parts(explanation);
    return NULL;
}

void explanation_free(struct explanation *explanation)
{
    VECTOR_FREE(&explanation->parts);
    path_tree_free(&explanation->tree);
    for (size_t i = 0; i < COUNT_OF(explanation->excerpts); i++)
        excerpt_free(&explanation->excerpts[i]);
    free(explanation->choice.name);
    if (explanation->analysis)
        analysis_free(explanation->analysis);
}
