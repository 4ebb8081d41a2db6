/* Gives the pages of a ring's data back to the system while writers go on. For the drain's side. */
#pragma once

#include "shared/ring/layout.h"

/* The bytes of the ring's data that are in memory. */
uint64_t ring_resident(const struct ring_map *map, uint32_t index);

/* Frees the pages that lie wholly between two positions, which no writer may be able to reach. */
void ring_free_pages(const struct ring_map *map, uint32_t index, uint64_t start, uint64_t end);

/*
 * Frees the pages that hold nothing from `end` on, which is not beyond the head, and gives how many
 * bytes of them were in memory. Writers that need them meanwhile use another ring of the set.
 * `life` is the caller's life token.
 */
uint64_t ring_reclaim(const struct ring_map *map, uint32_t index, uint32_t life, uint64_t end);
/* For the successor of a process that may have been killed in that. */
void ring_end_reclaim(const struct ring_map *map, uint32_t index);
