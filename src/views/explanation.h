/* What `sillage explain` says of one span or call: where its time went, beside a typical one's. */
#pragma once

#include "analysis/explain/explain.h"

#include <stdio.h>

/* Each reads the trace two or three times, and leaves errors of writing in `out`. */
MUST_CHECK struct error *explain_as_text(const struct explain_request *request, FILE *out);
MUST_CHECK struct error *explain_as_json(const struct explain_request *request, FILE *out);
