/* What each place in the code allocated, and how much of that was never freed. */
#pragma once

#include "analysis/handlers.h"
#include "views/tables.h"

extern const struct known_event heap_events[];
extern const struct table_layout heap_tables[];

struct heap_usage *heap_usage_new(void);
void heap_usage_free(struct heap_usage *heap);
void heap_caveats(const struct analysis *analysis, string_vector *caveats);
