/* `sillage diff`. */
#include "cli/commands/report.h"
#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/comparison/writers.h"

#include <math.h>

enum {
    EXIT_REGRESSION = 1,
    EXIT_TROUBLE = 2,
};

/* What a request points at. */
struct compared_run {
    string_vector paths;
    struct event_choice *choice;
    event_pairs pairs;
};

static void compared_run_free(struct compared_run *run)
{
    string_vector_free(&run->paths);
    if (run->choice)
        event_choice_free(run->choice);
    event_pairs_free(&run->pairs);
}
#define AUTO_RUN __attribute__((cleanup(compared_run_free)))

static struct error *prepare_run(const struct arguments *arguments, char *operand,
                                 struct compared_run *run, struct analysis_request *request)
{
    TRY(read_event_pairs(arguments, &run->pairs));
    TRY(read_event_choice(arguments, &run->choice));
    TRY(locate_traces(&operand, 1, &run->paths));
    warn_of_unfinished_traces(&run->paths);
    *request = (struct analysis_request){&run->paths, .choice = run->choice, .pairs = &run->pairs};
    TRY(read_time_range(arguments, &run->paths, &request->reading));
    return event_choice_prepare(run->choice, &run->paths);
}

static struct error *read_limit(const char *text, double *limit)
{
    char *rest;

    *limit = strtod(text, &rest);
    if (rest > text && isfinite(*limit) && *limit >= 0 && (!*rest || strcmp(rest, "%") == 0))
        return NULL;
    return error_new("--fail-over takes a percentage such as 10, not \"%s\"", text);
}

static struct error *draw(const struct trace_comparison *comparison, const char *path)
{
    AUTO_FREE char *svg = NULL;
    struct command_output output;

    TRY(comparison_as_flame_graph(comparison, &svg));
    TRY(output_open(&output, path, false));
    output_write(&output, svg, strlen(svg));
    TRY(output_close(&output, NULL));
    fprintf(stderr, "Wrote %s\n", path);
    return NULL;
}

/* The tables are shown even if they can't be judged. */
static struct error *show(struct arguments *arguments, const struct trace_comparison *comparison,
                          const struct comparison_style *style, struct verdict *verdict)
{
    struct command_output output;

    TRY(output_open(&output, NULL, false));

    struct error *error = verdict ? find_regressions(comparison, verdict) : NULL;
    const bool has_regressed = verdict && verdict->regressions.count;

    (option_given(arguments, "json") ? comparison_as_json : comparison_as_text)(
        comparison, error ? NULL : verdict, style, output.file);
    TRY(output_close(&output, error));
    arguments->exit_status = has_regressed ? EXIT_REGRESSION : 0;
    return NULL;
}

static struct error *run_diff(struct arguments *arguments)
{
    const char *limit = option_value(arguments, "fail-over");
    const char *picture = option_value(arguments, "flame-graph");
    AUTO_RUN struct compared_run before = {0};
    AUTO_RUN struct compared_run after = {0};
    AUTO_COMPARISON struct trace_comparison comparison = {0};
    struct report_request requests[RUN_COUNT] = {0};
    struct comparison_style style = {.with_noise = option_given(arguments, "all")};
    AUTO_VERDICT struct verdict verdict = {0};

    if (arguments->operand_count != RUN_COUNT)
        return error_remedy(error_new("There must be two traces to compare"),
                            "Name both: sillage diff BEFORE AFTER");
    if (picture && strcmp(picture, "-") == 0)
        return error_new("--flame-graph takes a file, since the tables go to standard output");
    if (limit)
        TRY(read_limit(limit, &verdict.limit));
    TRY(choose_rows(arguments, &style.most_rows));
    TRY(prepare_run(arguments, arguments->operands[0], &before, &requests[RUN_BEFORE].analysis));
    TRY(prepare_run(arguments, arguments->operands[1], &after, &requests[RUN_AFTER].analysis));
    requests[RUN_BEFORE].by = requests[RUN_AFTER].by = option_value(arguments, "by");
    TRY(comparison_make(requests, &comparison));
    if (picture)
        TRY(draw(&comparison, picture));
    return show(arguments, &comparison, &style, limit ? &verdict : NULL);
}

static const struct command_option options[] = {
    {"fail-over", 0, "PERCENT",
     .help = "Exit with 1 if a span, a function or an allocation site got worse by more than this"},
    {"flame-graph", 0, "FILE", "Draw where the time changed, as SVG", .completion = COMPLETE_PATH},
    {"all", .help = "Also show the changes that are within noise, in parentheses"},
    {"top", 0, "N", .help = "Show N rows of each table, or `all`, and not 15"},
    {"json", .help = "Print every row as JSON, with exact numbers"},
    {"by", 0, "FIELD", .help = "Compare spans, calls and events for each value of a field"},
    PAIR_OPTION,
    SELECTION_OPTIONS,
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .synopsis = "[OPTION]... BEFORE AFTER",
    .summary = "Show what changed between two traces",
    .description = "Compares the tables of two reports, with the largest change first, and leaves "
                   "out what noise could explain. Each operand is a session, a trace, or a folder "
                   "of several runs. It exits with 2 on an error, and with --fail-over, with 1 on "
                   "a regression.",
    .options = options,
    .most_operands = RUN_COUNT,
    .operand_completion = COMPLETE_TRACE,
    .error_status = EXIT_TROUBLE,
    .run = run_diff,
};
