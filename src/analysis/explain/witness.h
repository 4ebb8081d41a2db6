/* Reads a trace, and fills the excerpts of a subject and of its typical instances. */
#pragma once

#include "analysis/explain/excerpt.h"

/* The fields of a span or a call as a short text, to be freed, or NULL. Either may be NULL. */
typedef char *fields_describer(const struct ctf_event *begin, const struct ctf_event *end);

/* The excerpts point into the analysis, which the caller frees even if it fails. */
MUST_CHECK struct error *witness_trace(const struct analysis_request *request,
                                       const struct subject_choice *choice,
                                       fields_describer *describe, struct excerpt *excerpts,
                                       struct analysis **analysis);
