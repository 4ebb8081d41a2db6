/* Between LTTng's snapshot outputs and the engine's. */
#pragma once

#include "ctl/library.h"

/* Fills a zeroed output, which then needs clearing. */
MUST_CHECK struct error *snapshot_output_model(const struct lttng_snapshot_output *given,
                                               struct snapshot_output *output);
void snapshot_output_describe(const struct snapshot_output *source,
                              struct lttng_snapshot_output *output);
