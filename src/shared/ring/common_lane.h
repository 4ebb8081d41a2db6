/* Writing to a set that has no ring for each CPU, where all writers use the first free lane. */
#pragma once

#include "shared/ring/write.h"

/* As lane_append(), for a writer with this life token. */
enum append_result common_lane_append(const struct ring_map *map, uint32_t life,
                                      struct ring_record *record, uint32_t *index);
