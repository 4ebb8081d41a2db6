/* The filters of rules, applied to the events of a stored trace. */
#pragma once

#include "ctf/reader/reader.h"
#include "shared/filter/syntax.h"

bool event_passes(const struct filter_node *filter, const struct ctf_event *event);
/* Whether the filter, which may be NULL, names a field of the class's payload. */
bool filter_asks_about(const struct filter_node *filter, const struct event_class *class);

/* What a beginning had for each name in the filter. */
struct filter_memo *filter_memo_of(const struct filter_node *filter, const struct ctf_event *begin);
void filter_memo_free(struct filter_memo *memo);
/* Judges an end, which takes the fields that it lacks from its beginning. */
bool pair_passes(const struct filter_node *filter, const struct filter_memo *begin,
                 const struct ctf_event *end);

/* Warns of each name in the filter that no event of the reader has. */
void warn_of_unknown_names(const struct filter_node *filter, const struct reader *reader);
