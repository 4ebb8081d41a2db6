/* Spans that the user makes of two plain events, with --pair. */
#pragma once

#include "analysis/analysis.h"

/* Adds the pair that "BEGIN,END[,FIELD]" describes. */
MUST_CHECK struct error *event_pairs_add(event_pairs *pairs, const char *text);
void event_pairs_free(event_pairs *pairs);
#define AUTO_EVENT_PAIRS __attribute__((cleanup(event_pairs_free)))

/* Makes the classes of each pair its halves, beside whatever they mean already. */
MUST_CHECK struct error *event_pairs_bind(struct analysis *analysis, const event_pairs *pairs);
/* The class as a half of the span of that name, which is joined by `key` unless that is NULL. */
struct class_info *half_of_class(struct analysis *analysis, const struct class_info *info,
                                 const char *name, bool begins, const struct field *key);
