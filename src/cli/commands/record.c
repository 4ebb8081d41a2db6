/* `sillage record`: turns its options into the settings of session/record/recorder.h. */
#include "base/list.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/function_options.h"
#include "cli/record_summary.h"
#include "cli/session/options.h"
#include "sources/sample/sample.h"

#include <limits.h>
#include <stdio.h>

static const struct command_option options[] = {
    {"output", 'o', "DIR", "Write the trace to DIR, not to a new folder in ~/lttng-traces",
     .completion = COMPLETE_PATH},
    {"force", .help = "Replace the trace that is in DIR, once the command has started"},
    {"pid", 'p', "PID", .help = "Record a process that is running already, in place of a command"},
    {"duration", 'd', "TIME", .help = "End the recording after this long, such as 10s"},
    {"event", 'e', "PATTERN", "Record only the events that match; may be a list, and repeated",
     .completion = COMPLETE_EVENT},
    {"exclude", 'x', "PATTERN", "Leave out the events that match", .completion = COMPLETE_EVENT},
    {"filter", 'f', "EXPRESSION", .help = "Record only the events for which this is true"},
    {"context", 't', "TYPE", .help = "Add a context to each event, as `add-context` does"},
    {"sample", 0, "[=HZ]",
     .help = "Sample any program's stacks, 1,000 times a second, and its waits"},
    {"functions", .help = "Record the program's function calls, and its calls into libraries"},
    FUNCTION_OPTIONS,
    {"malloc", .help = "Record each allocation and release of memory"},
    {"locks", .help = "Record each use of a lock, and each wait for a condition"},
    {"kernel", 'k', .help = "Record the command's system calls and scheduling too (needs root)"},
    {"no-ids", .help = "Leave out the process and thread ids"},
    {"discard", .help = "When a buffer is full, drop and count events instead of waiting"},
    {"wait-forever", .help = "Wait for room even if the recorder is stuck, not just for 5 s"},
    {"flight-recorder", .help = "Keep only the newest events, and write them at the end"},
    {"save-on-crash", .help = "Keep only the newest events, and write them if a program crashes"},
    {"save-on-slow", 0, "TIME|SPAN=TIME", .help = "The same if a span lasts longer than TIME"},
    {"save-on-hang", 0, "TIME|SPAN=TIME", .help = "The same without waiting for the span's end"},
    {"save-on-event", 0, "PATTERN", "The same if an event that matches happens",
     .completion = COMPLETE_EVENT},
    {"max-saves", 0, "COUNT", .help = "Stop saving on spans and events after this many, not 10"},
    {"buffer-size", 0, "SIZE", .help = "Each CPU's buffer; an event may fill an eighth of it"},
    {"prefault", .help = "Map the buffers at start-up, so that events take no page faults"},
    {"ordered-clock", .help = "Never stamp an effect before its cause on another CPU"},
    {"compress", 'z', .help = COMPRESS_HELP},
    {"trace-format", 0, "FORMAT", .help = TRACE_FORMAT_HELP},
    {"quiet", 'q', .help = "Show no progress and no summary, only problems"},
    {0},
};

/* Adds each item of every comma-separated value of an option. */
static struct error *collect(const struct arguments *arguments, const char *name,
                             string_vector *items)
{
    FOR_EACH_GIVEN(given, arguments, name) {
        const size_t before = items->count;

        list_split(given->value, ", \t\r\n", items);
        if (items->count == before)
            return error_new("--%s needs a value that is not empty", name);
    }
    return NULL;
}

static struct error *add_slow_span(struct record_settings *settings,
                                   const struct given_option *given)
{
    const char *text = given->value;
    const char *equals = strrchr(text, '=');
    struct condition *condition = record_settings_save_on(
        settings, CONDITION_SLOW_SPAN, equals ? copy_bytes(text, equals - text) : copy_string("*"));

    condition->while_open = strcmp(given->option->name, "save-on-hang") == 0;
    const char *time = equals ? equals + 1 : text;
    const bool is_time = parse_duration(time, 1000, &condition->limit_ns);

    if (is_time && condition->limit_ns && !time[strspn(time, "0123456789. ")])
        return error_remedy(error_new("--%s=%s has no unit", given->option->name, text),
                            "Write %sms for milliseconds, or %sus for microseconds.", text, text);
    if (is_time)
        return NULL;
    return error_remedy(error_new("--%s cannot be \"%s\"", given->option->name, text),
                        "Give a time such as 50ms, or a span and a time: shop:checkout=50ms");
}

static struct error *read_save_options(const struct arguments *arguments,
                                       struct record_settings *settings)
{
    for (int index = 0; index < arguments->option_count; index++) {
        const struct given_option *given = &arguments->options[index];

        if (strcmp(given->option->name, "save-on-slow") == 0 ||
            strcmp(given->option->name, "save-on-hang") == 0)
            TRY(add_slow_span(settings, given));
        if (strcmp(given->option->name, "save-on-event") == 0)
            record_settings_save_on(settings, CONDITION_EVENT, copy_string(given->value));
    }
    if (!settings->save_on.count && option_given(arguments, "max-saves"))
        return error_new("--max-saves needs --save-on-slow, --save-on-hang or --save-on-event");
    settings->saves_at_end = option_given(arguments, "flight-recorder");
    settings->saves_on_crash = option_given(arguments, "save-on-crash");
    if (settings->saves_on_crash)
        record_settings_save_on(settings, CONDITION_KILLED, copy_string("*"))->signals =
            crash_signals();
    if (settings->save_on.count && (settings->discards || settings->waits_forever))
        return error_new("--%s and the --save-on options exclude each other",
                         settings->discards ? "discard" : "wait-forever");
    return option_count(arguments, "max-saves", &settings->most_saves);
}

static struct error *read_target(const struct arguments *arguments,
                                 struct record_settings *settings)
{
    const char *text = option_value(arguments, "pid");
    uint64_t pid = 0;

    if (!text && !arguments->operand_count)
        return error_remedy(error_new("There is no command to record"),
                            "Put it after the options: sillage record -- ./program");
    if (text && arguments->operand_count)
        return error_remedy(error_new("--pid and a command exclude each other"),
                            "Give one process with --pid, or else a command to start.");
    if (text && (!parse_count(text, &pid) || !pid || pid > INT_MAX))
        return error_remedy(error_new("--pid cannot be \"%s\"", text),
                            "Give the id of one process, as `pidof -s NAME` prints it.");
    /* Only a process's parent learns how it ended. */
    TRY(options_exclusive(arguments, "pid", "save-on-crash", NULL));
    settings->pid = (pid_t)pid;
    settings->command = arguments->operands;
    TRY(option_duration(arguments, "duration", 1000000000, &settings->duration_ns));
    if (option_given(arguments, "duration") && !settings->duration_ns)
        return error_new("--duration cannot be zero");
    return NULL;
}

static struct error *read_sample_rate(const struct arguments *arguments, uint64_t *rate)
{
    const char *text = option_value(arguments, "sample");

    TRY(options_exclusive(arguments, "sample", "no-ids", NULL));
    if (!text)
        return NULL;
    *rate = USUAL_SAMPLE_RATE;
    if (*text && (!parse_count(text, rate) || !*rate || *rate > HIGHEST_SAMPLE_RATE))
        return error_remedy(error_new("--sample cannot be \"%s\"", text),
                            "Give the number of samples a second, from 1 to %d, as in --sample=%d.",
                            HIGHEST_SAMPLE_RATE, USUAL_SAMPLE_RATE);
    return NULL;
}

static struct error *read_options(const struct arguments *arguments,
                                  struct record_settings *settings)
{
    TRY(read_target(arguments, settings));
    settings->output = option_value(arguments, "output");
    settings->replaces_trace = option_given(arguments, "force");
    settings->filter = option_value(arguments, "filter");
    settings->with_kernel = option_given(arguments, "kernel");
    settings->without_ids = option_given(arguments, "no-ids");
    settings->discards = option_given(arguments, "discard");
    settings->waits_forever = option_given(arguments, "wait-forever");
    settings->prefaults = option_given(arguments, "prefault");
    settings->orders_clock = option_given(arguments, "ordered-clock");
    settings->compresses = option_given(arguments, "compress");
    TRY(options_exclusive(arguments, "discard", "wait-forever", "flight-recorder", NULL));
    TRY(choose_trace_format(option_value(arguments, "trace-format"), &settings->trace_format));
    TRY(option_size(arguments, "buffer-size", &settings->buffer_size));
    TRY(read_sample_rate(arguments, &settings->sample_rate));
    TRY(collect(arguments, "event", &settings->events));
    TRY(collect(arguments, "exclude", &settings->exclusions));
    TRY(collect(arguments, "context", &settings->contexts));
    for (const struct preload *preload = preloads; preload->option; preload++) {
        TRY(options_exclusive(arguments, preload->option, "no-ids", NULL));
        if (option_given(arguments, preload->option))
            settings->preloads |= preload_bit(preload);
    }
    TRY(read_function_options(arguments, &settings->function_choice));
    if (settings->function_choice && settings->without_ids)
        return error_new("--no-ids and the options for functions exclude each other");
    if (settings->function_choice)
        settings->preloads |= preload_bit(preload_named("functions"));
    return read_save_options(arguments, settings);
}

static struct error *run_record(struct arguments *arguments)
{
    __attribute__((cleanup(record_settings_clear))) struct record_settings settings =
        record_settings_default();
    __attribute__((cleanup(recording_clear))) struct recording recording = {0};
    const bool quiet = option_given(arguments, "quiet");

    TRY(read_options(arguments, &settings));

    struct error *error = recording_start(&recording, &settings);
    arguments->exit_status = recording.child.exec_status;
    TRY(error);
    if (!quiet && settings.pid)
        tell_of_attach(&recording, settings.duration_ns);
    recording_follow_command(&recording, !quiet && progress_is_wanted() ? progress_show : NULL);
    progress_erase();
    recording_follow_descendants(&recording, quiet ? NULL : tell_of_traced_children);
    TRY(recording_finish(&recording));
    summary_print(&recording, quiet);
    recording_clear(&recording);
    if (!quiet && !recording.child.has_ended && !recording.child.is_adopted)
        fputs("The command goes on, unrecorded.\n", stderr);
    child_await(&recording.child);
    arguments->exit_status = child_pass_on_status(&recording.child);
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "[-o DIR] [-e PATTERN]... [OPTION]... (-- COMMAND [ARGUMENT]... | --pid PID)",
    .summary = "Run a command and record its events, and its children's",
    .description =
        "Needs no daemon and no root. By default it records every event with its process and "
        "thread ids, and loses none: a program whose buffer is full waits for the recorder. Only "
        "if that is stuck for 5 s are events dropped and counted, until it moves again.\n\n"
        "The command keeps its input and output, gets the signals that are sent to `record`, and "
        "gives it its exit status. If traced children outlive the command, recording goes on until "
        "they end or you press Ctrl-C.\n\n"
        "With --pid it records a process that is running already, until that ends or you press "
        "Ctrl-C, and leaves it as it was. When a --duration is up, the process or the command goes "
        "on "
        "unrecorded.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_PROGRAM,
    .options_end_at_operand = true,
    .run = run_record,
};
