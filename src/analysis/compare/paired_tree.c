#include "analysis/compare/paired_tree.h"

#include "base/hash.h"

static uint32_t child_named(struct paired_tree *paired, uint32_t parent, const char *name)
{
    const uint64_t key = hash_pair(parent, hash_bytes(name, strlen(name)));

    if (!map_get(&paired->by_parent, key)) {
        map_set(&paired->by_parent, key, paired->nodes.count);
        *VECTOR_ADD(&paired->nodes) = (struct paired_node){name, .parent = parent};
    }
    return map_get(&paired->by_parent, key);
}

static void add_children(struct paired_tree *paired, enum run_side side, const struct tree *tree,
                         uint32_t from, uint32_t to)
{
    for (uint32_t at = tree->nodes.items[from].child; at; at = tree->nodes.items[at].sibling) {
        const struct node *node = &tree->nodes.items[at];
        const uint32_t child = child_named(paired, to, node->activity->name);

        paired->nodes.items[child].self[side] += node->self;
        paired->nodes.items[child].total[side] += node->total;
        paired->nodes.items[child].calls[side] += node->calls;
        paired->nodes.items[0].total[side] += to ? 0 : node->total;
        add_children(paired, side, tree, at, child);
    }
}

void paired_tree_add(struct paired_tree *paired, enum run_side side, const struct tree *tree,
                     uint32_t root)
{
    if (!paired->nodes.count)
        VECTOR_ADD(&paired->nodes);
    if (tree->nodes.count > root)
        add_children(paired, side, tree, root, 0);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct paired_node *const *)left)->name,
                  (*(struct paired_node *const *)right)->name);
}

void paired_tree_finish(struct paired_tree *paired)
{
    struct paired_node *nodes = paired->nodes.items;
    const size_t count = paired->nodes.count - 1;
    AUTO_FREE struct paired_node **sorted = allocate(count + 1, sizeof *sorted);

    for (size_t i = 0; i < count; i++)
        sorted[i] = &nodes[i + 1];
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = count; i--;) {
        sorted[i]->sibling = nodes[sorted[i]->parent].child;
        nodes[sorted[i]->parent].child = sorted[i] - nodes;
    }
}

void paired_tree_free(struct paired_tree *paired)
{
    VECTOR_FREE(&paired->nodes);
    map_free(&paired->by_parent);
}
