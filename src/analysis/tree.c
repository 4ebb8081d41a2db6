#include "analysis/tree.h"

#include "base/sorted.h"

void tree_start(struct tree *tree)
{
    for (int root = 0; root < ROOT_COUNT; root++)
        VECTOR_ADD(&tree->nodes)->parent = root;
}

uint32_t tree_find_child(struct tree *tree, uint32_t parent, struct activity *activity)
{
    uint64_t key = map_pair(parent, activity->index);
    uint32_t child = map_get(&tree->by_parent, key);

    if (!child) {
        struct node node = {activity, .parent = parent};

        node.depth = tree->nodes.items[parent].depth + 1;
        if (tree->nodes.count >= MOST_NODES || node.depth > MOST_TREE_DEPTH) {
            tree->overflowed = true;
            return parent;
        }
        for (uint32_t at = parent; at >= ROOT_COUNT && !node.is_recursive;
             at = tree->nodes.items[at].parent)
            node.is_recursive = tree->nodes.items[at].activity == activity;
        child = tree->nodes.count;
        *VECTOR_ADD(&tree->nodes) = node;
        map_set(&tree->by_parent, key, child);
    }
    return tree->nodes.items[parent].child = child;
}

static int compare_totals(const void *left, const void *right, void *context)
{
    const struct node *nodes = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return COMPARE(nodes[b].total, nodes[a].total) ?: COMPARE(a, b);
}

/* The indices of the nodes, the longest first. To be freed. */
static uint32_t *by_total(const struct tree *tree)
{
    uint32_t *order = allocate(tree->nodes.count, sizeof *order);

    for (size_t i = 0; i < tree->nodes.count; i++)
        order[i] = i;
    qsort_r(order, tree->nodes.count, sizeof *order, compare_totals, tree->nodes.items);
    return order;
}

void tree_finish(struct tree *tree)
{
    struct node *nodes = tree->nodes.items;
    AUTO_FREE bool *has_children = allocate(tree->nodes.count, sizeof *has_children);

    map_free(&tree->by_parent);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        nodes[i].child = 0;
        nodes[i].total += nodes[i].self;
        if (i < ROOT_COUNT)
            continue;
        nodes[nodes[i].parent].total += nodes[i].total;
        /* A call that was not selected, or was outside the range, leaves an empty node. */
        has_children[nodes[i].parent] |= nodes[i].calls || has_children[i];
    }

    AUTO_FREE uint32_t *order = by_total(tree);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct node *node = &nodes[order[i]];

        if (node->activity && (node->calls || node->total || has_children[order[i]])) {
            node->sibling = nodes[node->parent].child;
            nodes[node->parent].child = order[i];
        }
    }
}

uint64_t tree_threshold(const struct tree *tree, size_t most)
{
    if (tree->nodes.count - ROOT_COUNT <= most)
        return 0;

    AUTO_FREE uint32_t *order = by_total(tree);
    for (size_t i = 0;; i++)
        if (order[i] >= ROOT_COUNT && most-- == 0)
            return tree->nodes.items[order[i]].total + 1;
}

void tree_free(struct tree *tree)
{
    VECTOR_FREE(&tree->nodes);
    map_free(&tree->by_parent);
}
