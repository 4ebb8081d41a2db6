#include "cli/commands/report.h"

#include "base/units.h"
#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"

enum {
    USUAL_ROWS = 15
};

struct error *write_report(const struct arguments *arguments, report_writer *writer,
                           struct report_request request, const char *path)
{
    AUTO_STRINGS string_vector paths = {0};
    AUTO(event_choice_free) struct event_choice *choice = NULL;
    AUTO_EVENT_PAIRS event_pairs pairs = {0};
    struct command_output output;

    TRY(read_event_pairs(arguments, &pairs));
    TRY(read_event_choice(arguments, &choice));
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    warn_of_unfinished_traces(&paths);
    TRY(read_time_range(arguments, &paths, &request.analysis.reading));
    TRY(event_choice_prepare(choice, &paths));
    request.analysis.choice = choice;
    request.analysis.pairs = &pairs;
    request.names_trace = !arguments->operand_count;
    request.analysis.paths = &paths;
    if (path) {
        /* A mistyped trace must not cost the file that is there. */
        struct reader_options quiet = reader_quiet_options();
        AUTO(reader_close) struct reader *reader = NULL;

        TRY(reader_open(&paths, &quiet, &reader));
    }
    TRY(output_open(&output, path, false));
    return output_close(&output, writer(&request, output.file));
}

struct error *choose_rows(const struct arguments *arguments, size_t *most_rows)
{
    const char *top = option_value(arguments, "top");
    uint64_t count = option_given(arguments, "json") ? SIZE_MAX : USUAL_ROWS;

    if (top && strcmp(top, "all") == 0)
        count = SIZE_MAX;
    else if (top && (!parse_count(top, &count) || !count))
        return error_new("--top takes a number above 0, or `all`, not \"%s\"", top);
    *most_rows = count;
    return NULL;
}

static struct error *run_report(struct arguments *arguments)
{
    const char *page = option_value(arguments, "html");
    struct report_request request = {
        .sort = option_value(arguments, "sort"),
        .by = option_value(arguments, "by"),
        .is_brief = !option_given(arguments, "top"),
        .with_tree = option_given(arguments, "tree"),
    };

    TRY(options_exclusive(arguments, "html", "json", "tree", NULL));
    TRY(options_exclusive(arguments, "html", "top", NULL));
    TRY(options_exclusive(arguments, "html", "by", NULL));
    TRY(choose_rows(arguments, &request.most_rows));
    TRY(report_check_sort(request.sort));
    if (!page)
        return write_report(arguments,
                            option_given(arguments, "json") ? report_as_json : report_as_text,
                            request, NULL);
    TRY(write_report(arguments, report_as_page, request, page));
    if (strcmp(page, "-") != 0)
        fprintf(stderr, "Wrote %s\n", page);
    return NULL;
}

static const struct command_option options[] = {
    {.name = "html",
     .value = "FILE",
     .help = "Write a page with a timeline, a flame graph and histograms",
     .completion = COMPLETE_PATH},
    {.name = "json", .help = "Print every row as JSON, with exact numbers"},
    {.name = "tree", .help = "Add the call tree"},
    {.name = "sort",
     .value = "COLUMN",
     .help = "Order the tables that have it by self, total, calls, median, p99, max, name or "
             "another column of --json"},
    {.name = "top", .value = "N", .help = "Show N rows of each table, or `all`, and not 15"},
    {.name = "by",
     .value = "FIELD",
     .help = "Give spans, calls and events a row for each value of a field or context"},
    PAIR_OPTION,
    SELECTION_OPTIONS,
    {0},
};

const struct command report_command = {
    .name = "report",
    .synopsis = "[OPTION]... [SESSION | PATH]...",
    .summary = "Show where a trace's time went",
    .description = "Counts events, and adds up the time of functions, spans, locks, system calls "
                   "and threads, and the memory of allocation sites, as far as the trace has them. "
                   "Any loss is stated first. With no operand, it reports on the current session "
                   "or the latest recording.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_report,
};
