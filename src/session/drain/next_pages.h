/* Makes a ring's pages just before its writers first come to them, which halves their faults' cost.
 */
#pragma once

#include "shared/ring/layout.h"

/*
 * For a CPU's ring whose head is at that position. It makes at most the rest of the head's block
 * and the next, and nothing after the first lap. `*made` starts as 0, and is how far it has got.
 */
void next_pages_make(const struct ring_map *map, uint32_t cpu, uint64_t head, uint64_t *made);
