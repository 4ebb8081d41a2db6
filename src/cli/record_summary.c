#include "cli/record_summary.h"

#include "base/escape.h"
#include "base/units.h"
#include "session/engine/trouble.h"
#include "session/record/floods.h"
#include "shared/static_program.h"
#include "sources/choice/choice.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

enum {
    PROGRESS_WIDTH = 44,
    /* Waits that add up to this are a problem, which --quiet does not hide. */
    LONG_WAIT_NS = 1000000000,
};

static bool progress_is_shown;

bool progress_is_wanted(void)
{
    return isatty(STDERR_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

/* At the right margin of the cursor's line, so that the command's own output is not disturbed. */
static bool draw_at_margin(const char *text)
{
    struct winsize window = {0};
    struct termios modes;

    /* A command that has taken over the terminal draws the whole screen itself. */
    if (tcgetattr(STDERR_FILENO, &modes) != 0 || !(modes.c_lflag & ICANON) ||
        (tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp()))
        return false;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);

    const int columns = window.ws_col ?: 80;
    if (columns <= PROGRESS_WIDTH)
        return false;
    fprintf(stderr, "\0337\033[%dG\033[2m%*.*s\033[0m\0338", columns - PROGRESS_WIDTH,
            PROGRESS_WIDTH, PROGRESS_WIDTH, text);
    return true;
}

void progress_show(struct session *session)
{
    struct session_report report;

    session_count(session, &report);

    const struct channel_report sum = session_report_total(&report);
    AUTO_FREE char *text = format_string("[%s events, %s lost]", show_count(sum.recorded).text,
                                         show_count(sum.lost).text);
    progress_is_shown |= draw_at_margin(text);
    session_report_free(&report);
}

void progress_erase(void)
{
    if (progress_is_shown)
        draw_at_margin("");
    progress_is_shown = false;
}

void tell_of_traced_children(void)
{
    fputs("The command has ended, but its children are still being traced. Ctrl-C stops.\n",
          stderr);
}

void tell_of_attach(const struct recording *recording, uint64_t duration_ns)
{
    const size_t left_out = recording->running.attached.rewrite.left_out;
    AUTO_FREE char *who = procfs_describe(recording->child.pid);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer escaped = {0};

    if (duration_ns)
        buffer_printf(&text, "Recording %s for %s. Ctrl-C stops sooner.\n", who,
                      show_duration(duration_ns).text);
    else
        buffer_printf(&text, "Recording %s. Ctrl-C stops.\n", who);
    if (left_out)
        buffer_printf(&text, "%s of the functions could not be patched safely while it runs.\n",
                      show_count(left_out).text);
    escape_lines_for_terminal(&escaped, text.data);
    fputs(escaped.data, stderr);
}

static struct error *explain_emptiness(const struct engine *engine, const struct session *session,
                                       const struct session_report *report)
{
    const struct engine_census census = engine_census(engine);
    const struct channel_config *channel = session_config(session)->channels.items;

    if (session_report_has_missed_programs(report))
        return error_new("Nothing was recorded, for the reasons above");
    if (!census.started)
        return error_remedy(
            error_new("Nothing was recorded, because no program loaded Sillage's library"),
            "To see where any program spends its time, use `sillage record --sample`. For every "
            "call use --functions, and for events of your own, <sillage.h> and -lsillage.");
    if (!census.events)
        return error_remedy(
            error_new("Nothing was recorded, because no program declared an event"),
            "Check that SILLAGE_DISABLE is not defined, and that tracepoint providers are linked "
            "or preloaded. `sillage record --sample` needs none.");
    if (report->idle_rules.count || report->problems.count)
        return error_new("Nothing was recorded, for the reasons above");
    return error_remedy(error_new("Nothing was recorded: the program has %s events, but none %s",
                                  show_count(census.events).text,
                                  channel->rules.count && channel->rules.items->filter
                                      ? "that it reached passed the filter"
                                      : "that you asked for was reached"),
                        "Run it so that it reaches them, or ask for more.");
}

/* So that it can be pasted into a shell. */
static void append_quoted(struct buffer *out, const char *path)
{
    const bool is_plain = !path[strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                             "0123456789_-+./")];

    buffer_append_string(out, is_plain ? "" : "'");
    buffer_append_string(out, *path == '-' ? "./" : "");
    for (; *path; path++)
        buffer_append(out, *path == '\'' ? "'\\''" : path, *path == '\'' ? 4 : 1);
    buffer_append_string(out, is_plain ? "" : "'");
}

/* Adds the commands that read the trace, unless that is NULL. */
static void print_with_next_steps(struct buffer *text, const char *trace)
{
    AUTO_BUFFER struct buffer path = {0};
    AUTO_BUFFER struct buffer escaped = {0};

    if (trace) {
        append_quoted(&path, trace);
        buffer_printf(text, "Next:  sillage report %s\n       sillage view %s\n", path.data,
                      path.data);
    }
    escape_lines_for_terminal(&escaped, text->data);
    fputs(escaped.data, stderr);
}

static void print_totals(const struct channel_report *sum, bool has_missed,
                         const struct recording *recording)
{
    const struct child *child = &recording->child;
    const struct trace_folder *folder = &recording->folder;
    AUTO_BUFFER struct buffer text = {0};

    if (WIFSIGNALED(child->status))
        buffer_printf(&text, "The command was ended by signal %d (%s).\n", WTERMSIG(child->status),
                      strsignal(WTERMSIG(child->status)));
    buffer_printf(&text, "Recorded %s event%s", show_count(sum->recorded).text,
                  sum->recorded == 1 ? "" : "s");
    if (sum->bytes_written)
        buffer_printf(&text, " (%s%s)", show_size(sum->bytes_written).text,
                      recording->saves.settings->compresses ? ", compressed" : "");
    if (sum->lost || !has_missed)
        buffer_printf(&text, ", %s lost", sum->lost ? show_count(sum->lost).text : "none");
    if (has_missed)
        buffer_append_string(&text, ", but not all programs were traced throughout");
    if (sum->overwritten)
        buffer_printf(&text, ", %s older ones overwritten", show_count(sum->overwritten).text);
    buffer_printf(&text, ".\nTrace: %s\n", folder->shown);
    print_with_next_steps(&text, sum->recorded ? folder->shown : NULL);
}

static void print_explain_step(const struct saves *saves)
{
    AUTO_FREE char *path = save_path(saves->folder->shown, saves->latest_slow - 1);
    AUTO_BUFFER struct buffer text = {0};

    buffer_append_string(&text, "       sillage explain ");
    append_quoted(&text, path);
    buffer_append_string(&text, "\n");
    print_with_next_steps(&text, NULL);
}

static void print_saves(const struct saves *saves, bool quiet)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *last = NULL;

    if (saves->passed_over)
        error_warn(error_remedy(
            error_new("%s more occasions were not saved", show_count(saves->passed_over).text),
            "--max-saves sets how many are."));
    if (quiet)
        return;
    for (size_t index = 0; index < saves->made.count; index++) {
        free(last);
        last = save_path(saves->folder->shown, index);
        buffer_printf(&text, "Saved %s: %s\n", last, saves->made.items[index]);
    }
    if (!last)
        buffer_append_string(&text, "Nothing happened that called for a save.\n");
    print_with_next_steps(&text, last);
    if (saves->latest_slow)
        print_explain_step(saves);
}

static void print_patches(struct patch_server *server, bool quiet)
{
    AUTO_BUFFER struct buffer text = {0};

    patch_server_summarize(server, &text);
    if (text.size && !quiet)
        print_with_next_steps(&text, NULL);
}

/* A traced program tells of the static ones that it starts, and nothing does of the first. */
static void warn_of_static_command(const struct recording *recording)
{
    char **command = recording->saves.settings->command;

    if (recording->patch_server && !recording->child.is_adopted &&
        command_is_static_program(*command))
        error_warn(trouble_explain_static(basename(*command)));
}

static void print_floods(const char *trace)
{
    __attribute__((cleanup(floods_free))) flood_vector floods = {0};
    AUTO_BUFFER struct buffer text = {0};

    floods_find(trace, &floods);
    if (!floods.count)
        return;
    buffer_append_string(&text, "Tiny functions make up much of the trace's calls:\n");
    VECTOR_FOR_EACH(flood, &floods)
        buffer_printf(&text, "  %3.0f%%  %s, about %s each\n", 100 * flood->share, flood->name,
                      show_duration(flood->duration).text);
    buffer_append_string(&text, "To leave them out, add:");
    VECTOR_FOR_EACH(flood, &floods) {
        buffer_append_string(&text, " --exclude-function ");
        append_quoted(&text, flood->name);
    }
    buffer_append_string(&text, "\n");
    print_with_next_steps(&text, NULL);
}

void summary_print(const struct recording *recording, bool quiet)
{
    const bool has_saves = recording->saves.triggers;
    struct session_report report;

    session_report(recording->session, &report);
    print_patches(recording->patch_server, quiet);
    if (recording->patch_server && !quiet && !has_saves)
        print_floods(recording->folder.path);
    warn_of_static_command(recording);
    function_choice_warn(recording->saves.settings->function_choice);

    const struct channel_report sum = session_report_total(&report);
    VECTOR_FOR_EACH(problem, &report.problems)
        error_print(*problem, "Warning");
    VECTOR_FOR_EACH(problem, &report.idle_rules)
        error_print(*problem, "Warning");
    if (!sum.recorded && !sum.lost)
        error_warn(explain_emptiness(recording->engine, recording->session, &report));
    if (sum.waited_ns >= (quiet || has_saves ? LONG_WAIT_NS : 1))
        fprintf(stderr,
                "Threads waited %s in all for room in the buffers. Reports leave that out of "
                "durations.\n",
                show_duration(sum.waited_ns).text);
    if (has_saves)
        print_saves(&recording->saves, quiet);
    else if (!quiet)
        print_totals(&sum, session_report_has_missed_programs(&report), recording);
    session_report_free(&report);
}
