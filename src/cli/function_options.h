/* The options of `record` that choose among functions. */
#pragma once

#include "cli/command.h"
#include "sources/choice/choice.h"

/* clang-format off */
#define FUNCTION_OPTIONS                                                                           \
    {"function", 0, "PATTERN", .help = "Record only the functions that match; may be MODULE:PATTERN"},           \
    {"exclude-function", 0, "PATTERN", .help = "Leave out the functions that match"},     \
    {"below", 0, "PATTERN", .help = "Record only these functions and what they call"},    \
    {"depth", 0, "COUNT", .help = "Leave out the calls that are nested deeper than this"},         \
    {"min-duration", 0, "TIME", .help = "Leave out the calls that are shorter than this"},         \
    {"arguments", 0, "[=SIGNATURE]", .help = "Record arguments and results, by DWARF or as given"}
/* clang-format on */

/* Leaves `*choice` NULL if none is given. Any of them implies --functions. */
MUST_CHECK struct error *read_function_options(const struct arguments *arguments,
                                               struct function_choice **choice);
