/* Prints each function call on a line of its own, indented by its depth, with its duration. */
#pragma once

#include "analysis/analysis.h"
#include "views/text/printer.h"

/* Adds to `caveats` what the analysis has to say of the figures. */
MUST_CHECK struct error *call_tree_print(const struct analysis_request *request,
                                         const struct pretty_style *style, printer_sink *sink,
                                         void *context, string_vector *caveats);
