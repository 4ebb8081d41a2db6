/* The options of `sillage ui`, which cli/ui/main.c acts on. */
#include "cli/trace_arguments.h"

static const struct command_option options[] = {
    {.name = "port", .value = "PORT", .help = "Listen on this port, and not on any that is free"},
    {.name = "index-only", .help = "Build the index if it is missing, print its file, and exit"},
    PAIR_OPTION,
    {0},
};

const struct command ui_command = {
    .name = "ui",
    .synopsis = "[OPTION]... [SESSION | PATH]...",
    .summary = "Explore a trace of any size in a browser",
    .description = "Serves a timeline with every call, with tables, flame graphs, search, SQL and "
                   "explanations, and prints its address. It listens on loopback, and answers only "
                   "those who have that address. The first run on a trace builds an index, which "
                   "is kept in ~/.cache/sillage. With no operand, it shows the current session or "
                   "the latest recording.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .program = "sillage-ui",
};
