#include "analysis/symbols/thread_names.h"
#include "base/prefix.h"
#include "cli/commands/report.h"
#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/text/csv.h"
#include "views/text/json.h"

struct name_finder {
    struct thread_names names;
    const struct field **tids; /* by class; NULL if there are no names */
    /* The next event is usually the same thread's. */
    const struct thread_life *life;
    const struct ctf_stream *stream;
    struct emitter_names found;
};

static void name_finder_start(struct name_finder *finder, const struct reader *reader)
{
    thread_names_read(reader, &finder->names);
    if (!finder->names.lives.count)
        return;
    finder->tids = allocate(reader_class_count(reader), sizeof *finder->tids);
    for (size_t i = 0; i < reader_class_count(reader); i++)
        finder->tids[i] =
            field_if(event_class_context(reader_class(reader, i), "vtid"), FIELD_INTEGER);
}

static void name_finder_free(struct name_finder *finder)
{
    thread_names_free(&finder->names);
    free(finder->tids);
}

static struct emitter_names names_of(struct name_finder *finder, const struct ctf_event *event)
{
    const struct field *field = finder->tids ? finder->tids[event->class->index] : NULL;

    if (!field)
        return (struct emitter_names){0};

    const uint32_t tid = event_value(event, field)->integer;
    const struct thread_life *life = finder->life;

    if (!life || life->tid != tid || event->time >= life->until ||
        event->stream != finder->stream) {
        finder->life = life = thread_names_find(&finder->names, event, tid);
        finder->stream = event->stream;

        const struct thread_life *process =
            life ? thread_names_process(&finder->names, life, event->time) : NULL;
        finder->found =
            (struct emitter_names){process ? process->name : NULL, life ? life->name : NULL};
    }
    return finder->found;
}

static struct error *write_jsonl(struct reader *reader, struct event_choice *choice,
                                 struct name_finder *names, struct command_output *output)
{
    for (const struct ctf_event *event;
         output_keep_up(output) && (event = event_choice_next(choice, reader));)
        json_append_event(&output->pending, event, names_of(names, event));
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
        csv_append_event(csv, &output->pending, event, names_of(names, event));
    return reader_take_error(reader);
}

static const struct format {
    const char *name;
    struct error *(*write_events)(struct reader *reader, struct event_choice *choice,
                                  struct name_finder *names, struct command_output *output);
    report_writer *write_analysis; /* in place of write_events */
} formats[] = {
    {.name = "jsonl", .write_events = write_jsonl},
    {.name = "csv", .write_events = write_csv},
    {.name = "perfetto", .write_analysis = report_as_perfetto},
    {.name = "folded", .write_analysis = report_as_folded},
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

static struct error *run_export(struct arguments *arguments)
{
    AUTO_STRINGS string_vector paths = {0};
    AUTO(reader_close) struct reader *reader = NULL;
    AUTO(event_choice_free) struct event_choice *choice = NULL;
    __attribute__((cleanup(name_finder_free))) struct name_finder names = {0};
    const struct format *format = NULL;
    struct command_output output;

    if (option_given(arguments, "to"))
        return load_into_clickhouse(arguments);
    if (option_given(arguments, "follow") || option_given(arguments, "credentials"))
        return error_new("--follow and --credentials go only with --to");
    TRY(find_format(option_value(arguments, "format"), &format));
    if (format->write_analysis)
        return write_report(arguments, format->write_analysis, (struct report_request){0},
                            option_value(arguments, "output"));
    TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    warn_of_unfinished_traces(&paths);
    TRY(open_selection(arguments, &paths, (struct reader_options){0}, &reader, &choice));
    name_finder_start(&names, reader);
    TRY(output_open(&output, option_value(arguments, "output"), false));
    return output_close(&output, format->write_events(reader, choice, &names, &output));
}

static const struct command_option options[] = {
    {.name = "format", .letter = 'f', .value = "FORMAT", .help = "jsonl, csv, perfetto or folded"},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .help = "Write to a file, not to standard output",
     .completion = COMPLETE_PATH},
    SELECTION_OPTIONS,
    {.name = "to",
     .value = "ADDRESS",
     .help = "Load into clickhouse://HOST[:PORT][/DATABASE[/TABLE]]"},
    {.name = "follow", .help = "With --to, keep loading events as they are written"},
    {.name = "credentials",
     .value = "FILE",
     .help = "With --to, a file that holds USER:PASSWORD",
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
        "`perfetto` is the JSON that Perfetto's viewer opens, and `folded` is the call "
        "tree for flame graph tools.\n\n"
        "--to loads whole traces into a ClickHouse table, each event once however often it is run. "
        "The user and password may also be in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_export,
};
