/* What each place in the code allocated, and how much of that was never freed. */
#pragma once

#include "analysis/known_events.h"

extern const struct known_event heap_events[];

struct heap_usage *heap_usage_new(void);
void heap_usage_free(struct heap_usage *heap);
void heap_caveats(const struct analysis *analysis, string_vector *caveats);
