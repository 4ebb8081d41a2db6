/* The paths of calls, merged over threads. A parent's index is below its children's. */
#pragma once

#include "analysis/activity.h"
#include "base/map.h"

enum {
    FUNCTION_ROOT,
    SPAN_ROOT,
    ROOT_COUNT,
    MOST_NODES = 500000,
    MOST_TREE_DEPTH = 1000,
};

struct node {
    struct activity *activity; /* NULL in a root */
    uint64_t calls, self;
    uint64_t total; /* set by tree_finish */
    uint32_t parent;
    /* While the tree grows, the child that was called last. After that, the longest. 0 if none. */
    uint32_t child;
    uint32_t sibling; /* the next longest, set by tree_finish */
    uint16_t depth;
    bool is_recursive; /* an ancestor has the same activity */
};

struct tree {
    VECTOR(struct node) nodes;
    struct map by_parent;
    bool overflowed;
};

void tree_start(struct tree *tree);
/* The slow half of tree_child(). */
uint32_t tree_find_child(struct tree *tree, uint32_t parent, struct activity *activity);

/* Gives `parent` if there is no room, so that the time is still counted on the path so far. */
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, struct activity *activity)
{
    uint32_t guess = tree->nodes.items[parent].child;

    return tree->nodes.items[guess].activity == activity ? guess
                                                         : tree_find_child(tree, parent, activity);
}

void tree_finish(struct tree *tree);
/* The least total that leaves at most `most` nodes. */
uint64_t tree_threshold(const struct tree *tree, size_t most);
void tree_free(struct tree *tree);
