/* The options of `sillage query`, which cli/query/main.c acts on. */
#include "cli/trace_arguments.h"

static const struct command_option options[] = {
    {.name = "format",
     .letter = 'f',
     .value = "FORMAT",
     .help = "table (the default), csv or jsonl"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "Write to a file, not to standard output",
     .completion = COMPLETE_PATH},
    {.name = "tables", .help = "List the trace's tables and their columns"},
    {.name = "begin", .value = "TIME", .help = "Only what is at or after this time"},
    {.name = "end", .value = "TIME", .help = "Only what is at or before this time"},
    PAIR_OPTION,
    {0},
};

const struct command query_command = {
    .name = "query",
    .synopsis = "[OPTION]... ['SQL'] [SESSION | PATH]...\n"
                "--tables [SESSION | PATH]...",
    .summary = "Ask a trace questions in SQL",
    .description =
        "Runs SQLite's SELECT on a trace as it is, with no loading step. `events` has every event, "
        "and `calls` the spans, functions and system calls. Each event and each span also has a "
        "table of its own name, such as \"shop:order\", with a column for each field. Times are "
        "nanoseconds. percentile(X, P) and median(X) are exact.\n\n"
        "With no SQL it gives a prompt, or reads statements from standard input if that is no "
        "terminal. It finds traces as `sillage view` does. For example:\n\n"
        "sillage query 'SELECT name, percentile(duration, 99) FROM calls GROUP BY name'",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .program = "sillage-query",
};
