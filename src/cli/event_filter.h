/* The filters of rules, applied to the events of a stored trace. */
#pragma once

#include "filter/syntax.h"
#include "reader/reader.h"

bool event_passes(const struct filter_node *filter, const struct event *event);
/* Warns of each name in the filter that no event of the reader has. */
void warn_of_unknown_names(const struct filter_node *filter, const struct reader *reader);
