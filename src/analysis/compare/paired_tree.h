/* The paths of calls of two runs in one tree, in which calls of one name are one node. */
#pragma once

#include "analysis/tree.h"

enum run_side {
    RUN_BEFORE,
    RUN_AFTER,
    RUN_COUNT,
};

struct paired_node {
    const char *name; /* NULL in the root */
    uint64_t self[RUN_COUNT], total[RUN_COUNT], calls[RUN_COUNT];
    uint32_t child, sibling; /* in order of name; 0 if there is none */
    uint32_t parent;
    /* For the caller to set: by more than noise, its own time, and any in or below it. */
    bool has_changed, holds_change;
};

/* The root is the first node. A zeroed tree is empty. */
struct paired_tree {
    VECTOR(struct paired_node) nodes;
    struct map by_parent;
};

/* Adds what is below `root` of a finished tree, whose names must outlast this one. */
void paired_tree_add(struct paired_tree *paired, enum run_side side, const struct tree *tree,
                     uint32_t root);
void paired_tree_finish(struct paired_tree *paired);
void paired_tree_free(struct paired_tree *paired);
