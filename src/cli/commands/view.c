#include "analysis/symbols/call_names.h"
#include "cli/output.h"
#include "cli/trace_arguments.h"
#include "session/locate.h"
#include "views/text/call_tree.h"

struct screen {
    struct command_output *output;
    struct printer *printer;
    struct call_names *names; /* or NULL */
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
    if (((struct screen *)screen)->names)
        call_names_forget(((struct screen *)screen)->names);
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

/* NULL for an event that is no call's, or whose function the trace does not know. */
static const char *function_of(struct screen *screen, const struct ctf_event *event)
{
    const struct activity *function = call_names_take(screen->names, event).function;

    for (struct error *warning; function && (warning = call_names_take_warning(screen->names));)
        show_warning(screen, warning);
    return function && function->source ? function->name : NULL;
}

static struct error *show_events(const struct arguments *arguments, const string_vector *paths,
                                 struct pretty_style style, struct command_output *output)
{
    AUTO(printer_free) struct printer *printer = printer_new(&style, show_text, output);
    struct screen screen = {output, printer, NULL};
    struct reader_options options = {.follow = follows(arguments, paths),
                                     .context = &screen,
                                     .on_loss = show_loss,
                                     .on_warning = show_warning,
                                     .on_idle = show_pending};
    AUTO(reader_close) struct reader *reader = NULL;
    AUTO(event_choice_free) struct event_choice *choice = NULL;

    TRY(open_selection(arguments, paths, options, &reader, &choice));

    AUTO(call_names_free)
    struct call_names *names = screen.names =
        option_given(arguments, "no-names") || names_live_session(paths)
            ? NULL
            : call_names_new(paths, reader);
    for (const struct ctf_event *event; (event = event_choice_next(choice, reader));) {
        if (!printer_add(printer, event, names ? function_of(&screen, event) : NULL))
            break;
    }
    printer_drain(printer);
    return reader_take_error(reader);
}

static struct error *show_calls(const struct arguments *arguments, const string_vector *paths,
                                struct pretty_style style, struct command_output *output)
{
    AUTO(event_choice_free) struct event_choice *choice = NULL;
    AUTO_STRINGS string_vector caveats = {0};
    struct analysis_request request = {.paths = paths};

    if (names_live_session(paths))
        return error_remedy(error_new("--calls cannot follow a live session"),
                            "Give it the folder to which the relay writes.");
    TRY(read_event_choice(arguments, &choice));
    TRY(read_time_range(arguments, paths, &request.reading));
    TRY(event_choice_prepare(choice, paths));
    request.choice = choice;
    TRY(call_tree_print(&request, &style, show_text, output, &caveats));
    VECTOR_FOR_EACH(caveat, &caveats)
        output_warn(output, error_new("%s", *caveat));
    return NULL;
}

static struct error *run_view(struct arguments *arguments)
{
    static const char *const only_for_events[] = {"follow", "clock-seconds", "clock-date",
                                                  "no-delta", "no-names"};
    AUTO_STRINGS string_vector paths = {0};
    const char *trace_path = option_value(arguments, "trace-path");
    struct pretty_style style = {.clock_seconds = option_given(arguments, "clock-seconds"),
                                 .clock_date = option_given(arguments, "clock-date"),
                                 .clock_gmt = option_given(arguments, "clock-gmt"),
                                 .no_delta = option_given(arguments, "no-delta")};
    struct command_output output;

    TRY(options_exclusive(arguments, "clock-seconds", "clock-date", NULL));
    for (size_t i = 0; i < COUNT_OF(only_for_events); i++)
        TRY(options_exclusive(arguments, "calls", only_for_events[i], NULL));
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
    style.for_terminal = output.is_terminal || style.colour;
    return output_close(&output, option_given(arguments, "calls")
                                     ? show_calls(arguments, &paths, style, &output)
                                     : show_events(arguments, &paths, style, &output));
}

static const struct command_option options[] = {
    SELECTION_OPTIONS,
    {.name = "calls", .help = "Show function calls as an indented tree, with their durations"},
    {.name = "follow", .letter = 'f', .help = "Keep showing events as they are written"},
    {.name = "clock-seconds", .help = "Show times as seconds since the Epoch"},
    {.name = "clock-date", .help = "Show the date too"},
    {.name = "clock-gmt", .help = "Show and read times in UTC"},
    {.name = "no-delta", .help = "Leave out the time since the event before"},
    {.name = "no-names", .help = "Leave out the name of the function after each entry and exit"},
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
        "Prints the events of all CTF traces at or below each PATH, merged in time order, as "
        "babeltrace2 does, but for the name that follows a function's entry or exit. A SESSION may "
        "have been destroyed. With neither, it shows the current session or the latest recording. "
        "A URL follows a live session until it is destroyed.\n\n"
        "A TIME is 14:02:07.25, \"2024-03-01 14:02:07\", seconds since the Epoch, or a time after "
        "the first event such as +250ms.",
    .options = options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_TRACE,
    .run = run_view,
};
