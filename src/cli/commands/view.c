#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/text/printer.h"

struct screen {
    struct command_output *output;
    struct printer *printer;
};

static bool show_text(void *output, const char *text, size_t size)
{
    return output_write(output, text, size);
}

static bool show_pending(void *screen)
{
    return printer_drain(((struct screen *)screen)->printer);
}

static void show_warning(void *screen, struct error *warning)
{
    show_pending(screen);
    output_warn(((struct screen *)screen)->output, warning);
}

static void show_loss(void *screen, const struct loss *loss)
{
    show_warning(screen, describe_loss(loss));
}

/* As in LTTng, the viewer is split at spaces and given the traces as its last arguments. */
static struct error *run_viewer(const struct arguments *arguments, const string_vector *paths)
{
    AUTO_FREE char *words = copy_string(option_value(arguments, "viewer"));
    AUTO_FREE char **command = allocate(strlen(words) + paths->count + 1, sizeof *command);
    size_t count = 0;

    for (int i = 0; i < arguments->option_count; i++) {
        const char *name = arguments->options[i].option->name;

        if (strcmp(name, "viewer") != 0 && strcmp(name, "trace-path") != 0)
            return error_new("--%s cannot be used with --viewer", name);
    }
    for (char *rest, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        command[count++] = word;
    if (!count)
        return error_new("--viewer names no program");
    VECTOR_FOR_EACH(path, paths)
        command[count++] = *path;
    execvp(command[0], command);
    return error_remedy(error_system(errno, "Cannot run the viewer %s", command[0]),
                        "As in LTTng, -e names a viewer. To choose events, give --event.");
}

static struct error *choose_colour(const struct arguments *arguments, bool *colour)
{
    const char *when = option_value(arguments, "color") ?: "auto";
    const char *refusal = getenv("NO_COLOR") ?: "", *terminal = getenv("TERM") ?: "dumb";

    if (strcmp(when, "auto") == 0)
        *colour = isatty(STDOUT_FILENO) && !*refusal && strcmp(terminal, "dumb") != 0;
    else if (strcmp(when, "always") == 0 || strcmp(when, "never") == 0)
        *colour = *when == 'a';
    else
        return error_new("--color takes auto, always or never, not \"%s\"", when);
    return NULL;
}

static bool follows(const struct arguments *arguments, const string_vector *paths)
{
    return option_given(arguments, "follow") || names_live_session(paths);
}

static struct error *show_events(const struct arguments *arguments, const string_vector *paths,
                                 struct pretty_style style, struct command_output *output)
{
    style.for_terminal = output->is_terminal || style.colour;

    AUTO(printer_free) struct printer *printer = printer_new(&style, show_text, output);
    struct screen screen = {output, printer};
    struct reader_options options = {.follow = follows(arguments, paths),
                                     .context = &screen,
                                     .on_loss = show_loss,
                                     .on_warning = show_warning,
                                     .on_idle = show_pending};
    AUTO(reader_close) struct reader *reader = NULL;
    AUTO(event_choice_free) struct event_choice *choice = NULL;

    TRY(open_selection(arguments, paths, options, &reader, &choice));
    for (const struct ctf_event *event; (event = event_choice_next(choice, reader));) {
        if (!printer_add(printer, event))
            break;
    }
    printer_drain(printer);
    return reader_take_error(reader);
}

static struct error *run_view(struct arguments *arguments)
{
    AUTO_STRINGS string_vector paths = {0};
    const char *trace_path = option_value(arguments, "trace-path");
    struct pretty_style style = {.clock_seconds = option_given(arguments, "clock-seconds"),
                                 .clock_date = option_given(arguments, "clock-date"),
                                 .clock_gmt = option_given(arguments, "clock-gmt"),
                                 .no_delta = option_given(arguments, "no-delta")};
    struct command_output output;

    TRY(options_exclusive(arguments, "clock-seconds", "clock-date", NULL));
    TRY(choose_colour(arguments, &style.colour));
    if (trace_path)
        *VECTOR_ADD(&paths) = copy_string(trace_path);
    if (!trace_path || arguments->operand_count)
        TRY(locate_traces(arguments->operands, arguments->operand_count, &paths));
    if (!follows(arguments, &paths))
        warn_of_unfinished_traces(&paths);
    if (option_given(arguments, "viewer"))
        return run_viewer(arguments, &paths);

    bool may_page = !option_given(arguments, "no-pager") && !follows(arguments, &paths);

    TRY(output_open(&output, NULL, may_page));
    return output_close(&output, show_events(arguments, &paths, style, &output));
}

static const struct command_option options[] = {
    SELECTION_OPTIONS,
    {.name = "follow", .letter = 'f', .help = "Keep showing events as they are written"},
    {.name = "clock-seconds", .help = "Show times as seconds since the Epoch"},
    {.name = "clock-date", .help = "Show the date too"},
    {.name = "clock-gmt", .help = "Show and read times in UTC"},
    {.name = "no-delta", .help = "Leave out the time since the event before"},
    {.name = "color", .value = "WHEN", .help = "auto (on a terminal), always or never"},
    {.name = "no-pager", .help = "Write straight to the terminal"},
    {.name = "trace-path",
     .letter = 't',
     .value = "PATH",
     .help = "The same as giving PATH",
     .completion = COMPLETE_PATH},
    {.name = "viewer",
     .letter = 'e',
     .value = "COMMAND",
     .help = "Give the traces' paths to another program",
     .completion = COMPLETE_PROGRAM},
    {0},
};

const struct command view_command = {
    .name = "view",
    .synopsis = "[OPTION]... [SESSION | PATH]...\n"
                "[OPTION]... net://RELAY[:PORT][/host/HOST/SESSION]",
    .summary = "Print a trace's events",
    .description =
        "Prints the events of all CTF 1.8 traces at or below each PATH, merged in time order, as "
        "babeltrace2 does. A SESSION may have been destroyed. With neither, it shows the current "
        "session or the latest recording. A URL follows a live session until it is destroyed.\n\n"
        "A TIME is 14:02:07.25, \"2024-03-01 14:02:07\", seconds since the Epoch, or a time after "
        "the first event such as +250ms.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_view,
};
