#include "views/rows/export.h"
#include "base/prefix.h"
#include "base/starts_with.h"
#include "cli/commands/report.h"
#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/text/csv.h"
#include "views/text/name_finder.h"

static struct error *write_jsonl(struct reader *reader, struct event_choice *choice,
                                 struct name_finder *names, struct command_output *output)
{
    for (const struct ctf_event *event;
         output_keep_up(output) && (event = event_choice_next(choice, reader));)
        json_append_event(&output->pending, event, name_finder_find(names, event));
    return reader_take_error(reader);
}

static struct error *write_csv(struct reader *reader, struct event_choice *choice,
                               struct name_finder *names, struct command_output *output)
{
    AUTO(csv_free) struct csv *csv = csv_new(output->is_terminal, names->tids);

    for (size_t i = 0; i < reader_class_count(reader); i++) {
        if (event_choice_may_admit(choice, reader_class(reader, i)))
            TRY(csv_add_class(csv, reader_class(reader, i)));
    }
    csv_append_header(csv, &output->pending);
    for (const struct ctf_event *event;
         output_keep_up(output) && (event = event_choice_next(choice, reader));)
        csv_append_event(csv, &output->pending, event, name_finder_find(names, event));
    return reader_take_error(reader);
}

static const struct format {
    const char *name;
    struct error *(*write_events)(struct reader *reader, struct event_choice *choice,
                                  struct name_finder *names, struct command_output *output);
    report_writer *write_analysis; /* in place of write_events; with neither, see hand_over() */
} formats[] = {
    {.name = "jsonl", .write_events = write_jsonl},
    {.name = "csv", .write_events = write_csv},
    {.name = "perfetto", .write_analysis = report_as_perfetto},
    {.name = "pftrace"},
    {.name = "otlp"},
    {.name = "folded", .write_analysis = report_as_folded},
    {.name = "folded-cpu", .write_analysis = report_as_folded_cpu},
    {.name = "folded-blocked", .write_analysis = report_as_folded_blocked},
};

static struct error *find_format(const char *name, const struct format **format)
{
    AUTO_BUFFER struct buffer names = {0};

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name && strcmp(formats[i].name, name) == 0) {
            *format = &formats[i];
            return NULL;
        }
        buffer_printf(&names, "%s%s", i ? ", " : "", formats[i].name);
    }
    return error_remedy(name ? error_new("There is no format `%s`", name)
                             : error_new("No format was chosen"),
                        "Give --format one of: %s.", names.data);
}

static struct error *load_into_clickhouse(const struct arguments *arguments)
{
    AUTO_STRINGS string_vector words = {0};

    if (starts_with(option_value(arguments, "to"), "http"))
        return error_remedy(error_new("An HTTP address does not say what kind of server it is"),
                            "Start it with otlp:// or clickhouse://, or for TLS with otlps:// or "
                            "clickhouses://.");
    for (int i = 0; i < arguments->option_count; i++) {
        const char *name = arguments->options[i].option->name;

        if (strcmp(name, "to") != 0 && strcmp(name, "follow") != 0 &&
            strcmp(name, "credentials") != 0)
            return error_remedy(error_new("--%s does not go with --to", name),
                                "Traces are loaded whole; select from them in SQL.");
    }
    *VECTOR_ADD(&words) = NULL;
    *VECTOR_ADD(&words) = copy_string(option_value(arguments, "to"));
    *VECTOR_ADD(&words) = copy_string(option_given(arguments, "follow") ? "follow" : "once");
    *VECTOR_ADD(&words) = copy_string(option_value(arguments, "credentials") ?: "");
    TRY(locate_traces(arguments->operands, arguments->operand_count, &words));
    *VECTOR_ADD(&words) = NULL;

    struct error *error = become_private_program("sillage-clickhouse", words.items);
    words.items[0] = NULL;
    return error;
}

/* To the program that has the libraries for protobuf and HTTP. */
static struct error *hand_over(const struct arguments *arguments)
{
    AUTO_STRINGS string_vector words = {0};

    *VECTOR_ADD(&words) = NULL;
    for (int i = 0; i < arguments->option_count; i++)
        *VECTOR_ADD(&words) = format_string("--%s=%s", arguments->options[i].option->name,
                                            arguments->options[i].value);
    *VECTOR_ADD(&words) = copy_string("--");
    for (int i = 0; i <= arguments->operand_count; i++)
        *VECTOR_ADD(&words) = copy_string(arguments->operands[i]);

    struct error *error = become_private_program("sillage-export", words.items);
    words.items[0] = NULL;
    return error;
}

static struct error *post_to_collector(const struct arguments *arguments)
{
    TRY(options_exclusive(arguments, "to", "output", NULL));
    TRY(options_exclusive(arguments, "to", "table", NULL));
    if (strcmp(option_value(arguments, "format") ?: "otlp", "otlp") != 0)
        return error_new("A collector takes only the format otlp");
    return hand_over(arguments);
}

static struct error *write_table(const struct arguments *arguments, const struct format *format)
{
    struct table_choice choice = {.name = option_value(arguments, "table")};
    AUTO_STRINGS string_vector paths = {0};
    AUTO_EVENT_PAIRS event_pairs pairs = {0};

    if (!format->write_events)
        return error_new("--table goes only with the formats jsonl and csv");
    TRY(row_format_find(format->name, &choice.format));
    /* A mistyped name must not cost the file that is there. */
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    TRY(read_event_pairs(arguments, &pairs));
    TRY(table_choice_check(&choice, &(struct analysis_request){&paths, .pairs = &pairs}));
    return write_report(arguments, report_as_rows, (struct report_request){.detail = &choice},
                        option_value(arguments, "output"));
}

static struct error *run_export(struct arguments *arguments)
{
    AUTO_STRINGS string_vector paths = {0};
    AUTO(reader_close) struct reader *reader = NULL;
    AUTO(event_choice_free) struct event_choice *choice = NULL;
    __attribute__((cleanup(name_finder_free))) struct name_finder names = {0};
    const struct format *format = NULL;
    const char *address = option_value(arguments, "to") ?: "";
    const bool is_collector = starts_with(address, "otlp://") || starts_with(address, "otlps://");
    struct command_output output;

    if (option_given(arguments, "to") && !is_collector)
        return load_into_clickhouse(arguments);
    if (option_given(arguments, "follow") || option_given(arguments, "credentials"))
        return error_new("--follow and --credentials go only with --to clickhouse://");
    if (is_collector)
        return post_to_collector(arguments);
    TRY(find_format(option_value(arguments, "format"), &format));
    if (option_given(arguments, "table"))
        return write_table(arguments, format);
    if (format->write_analysis)
        return write_report(arguments, format->write_analysis, (struct report_request){0},
                            option_value(arguments, "output"));
    if (!format->write_events)
        return hand_over(arguments);
    if (option_given(arguments, "pair"))
        return error_remedy(error_new("--pair makes spans, and this export has only events"),
                            "Add --table calls.");
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    warn_of_unfinished_traces(&paths);
    TRY(open_selection(arguments, &paths, (struct reader_options){0}, &reader, &choice));
    name_finder_start(&names, reader);
    TRY(output_open(&output, option_value(arguments, "output"), false));
    return output_close(&output, format->write_events(reader, choice, &names, &output));
}

static const struct command_option options[] = {
    {.name = "format",
     .letter = 'f',
     .value = "FORMAT",
     .help = "jsonl, csv, pftrace, perfetto, otlp or folded"},
    {.name = "table",
     .value = "NAME",
     .help = "With jsonl or csv, a table of `sillage query`, such as calls"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "Write to a file, not to standard output",
     .completion = COMPLETE_PATH},
    SELECTION_OPTIONS,
    PAIR_OPTION,
    {.name = "to",
     .value = "ADDRESS",
     .help = "Send to otlp://HOST[:PORT][/PATH], or load into "
             "clickhouse://HOST[:PORT][/DATABASE[/TABLE]]"},
    {.name = "follow", .help = "For ClickHouse, keep loading events as they are written"},
    {.name = "credentials",
     .value = "FILE",
     .help = "For ClickHouse, a file that holds USER:PASSWORD",
     .completion = COMPLETE_PATH},
    {0},
};

const struct command export_command = {
    .name = "export",
    .synopsis = "--format FORMAT [OPTION]... [SESSION | PATH]...\n"
                "--to ADDRESS [--follow] [--credentials FILE] [SESSION | PATH]...",
    .summary = "Write a trace in a format that other tools read",
    .description =
        "Finds traces and selects events as `sillage view` does. `jsonl` is one JSON "
        "object for each event, and `csv` is one table with a column for each field. "
        "--table calls gives a row for each span, function call and system call instead. "
        "`pftrace` is Perfetto's own format, with flows, counters and stacks, and `perfetto` is "
        "the JSON that it and Chrome's viewer open. `otlp` is the spans as OpenTelemetry's JSON, "
        "and `folded` is the call tree for flame graph tools. `folded-cpu` and `folded-blocked` "
        "are those of `record --sample`.\n\n"
        "--to otlp://HOST posts the spans to an OpenTelemetry collector, with any headers of "
        "OTEL_EXPORTER_OTLP_HEADERS.\n\n"
        "--to clickhouse://HOST loads whole traces into a table, each event once however often it "
        "is run. "
        "The user and password may also be in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_export,
};
