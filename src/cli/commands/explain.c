/* `sillage explain`. */
#include "analysis/selection/time_range.h"
#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/explanation.h"

static struct error *read_instance(const struct arguments *arguments, const string_vector *paths,
                                   struct explain_request *request)
{
    const char *time = option_value(arguments, "at");
    uint64_t tid = 0;

    TRY(option_count(arguments, "thread", &tid));
    if (option_given(arguments, "thread") && (!tid || tid > INT32_MAX))
        return error_new("--thread takes a thread's id, as a report shows it after the name");
    request->tid = tid;
    request->name = option_value(arguments, "span");
    request->has_time = time;
    return time ? error_prefix(time_in_trace(time, paths, &request->time), "--at") : NULL;
}

static struct error *run_explain(struct arguments *arguments)
{
    AUTO_STRINGS string_vector paths = {0};
    AUTO(event_choice_free) struct event_choice *choice = NULL;
    AUTO_EVENT_PAIRS event_pairs pairs = {0};
    struct explain_request request = {.analysis = {.paths = &paths, .pairs = &pairs}};
    struct command_output output;

    TRY(read_event_pairs(arguments, &pairs));
    TRY(read_event_choice(arguments, &choice));
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    warn_of_unfinished_traces(&paths);
    TRY(read_time_range(arguments, &paths, &request.analysis.reading));
    TRY(read_instance(arguments, &paths, &request));
    TRY(event_choice_prepare(choice, &paths));
    request.analysis.choice = choice;
    TRY(output_open(&output, NULL, false));
    return output_close(&output, option_given(arguments, "json")
                                     ? explain_as_json(&request, output.file)
                                     : explain_as_text(&request, output.file));
}

static const struct command_option options[] = {
    {"span", 's', "NAME", "Explain a span, function or system call so named; * matches anything",
     .completion = COMPLETE_EVENT},
    {"filter", 0, "EXPRESSION", .help = "The slowest of those that pass this, such as 'id == 7'"},
    {"at", 0, "TIME", .help = "The one that began at this time, or else was open then"},
    {"thread", 0, "TID", .help = "The slowest of those that began on this thread"},
    {"begin", 0, "TIME", .help = "The slowest of those that began at or after this time"},
    {"end", 0, "TIME", .help = "The slowest of those that ended at or before this time"},
    PAIR_OPTION,
    {"json", .help = "Print the explanation as JSON, with exact numbers"},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .synopsis = "[OPTION]... [SESSION | PATH]...",
    .summary = "Say why the slowest span or call was slow",
    .description = "Says where the time of one span or call went, beside that of a typical one, "
                   "with what made the difference first. It follows waits to the threads that "
                   "caused them, through locks, sillage_flow() and the kernel's wake-ups, and says "
                   "what the trace could not show. With no operand, it reads the current session "
                   "or the latest recording.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_explain,
};
