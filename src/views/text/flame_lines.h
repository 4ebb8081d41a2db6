/* A flame graph for a terminal: its widest branches, with each run of sole callees on one line. */
#pragma once

#include "analysis/tree.h"

#include <stdio.h>

/* Prints the tree below node 0 in up to `most_lines` lines. Gives false if it left something out.
 */
bool flame_lines_print(FILE *out, const struct tree *tree, size_t width, size_t most_lines);
