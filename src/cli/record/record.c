/* `sillage record`: a private engine with one session, for the life of one command. */
#include "analysis/symbols/symbols.h"
#include "cli/prefix.h"
#include "cli/record/preloads.h"
#include "cli/record/saves.h"
#include "cli/record/settings.h"
#include "cli/record/slow_finish.h"
#include "cli/record/standby.h"
#include "cli/record/summary.h"
#include "cli/record/thread_notes.h"
#include "cli/record/trace_files.h"
#include "session/discovery/procfs.h"
#include "session/locate.h"
#include "shared/ring/clock.h"

#include <poll.h>
#include <stdio.h>

enum {
    TICK_MS = 250,
    /* Time for a child that was just started in the background to load the library. */
    GRACE_NS = 1000000000,
};

struct recording {
    struct engine *engine;
    struct session *session;
    struct trace_folder folder;
    struct child child;
    struct standby standby;
    struct slow_finish slow_finish;
    struct saves saves;
    struct thread_notes *thread_notes; /* or NULL */
    struct file_holder *file_holder;   /* or NULL */
    bool quiet;
};

static struct error *set_environment(const struct engine *engine)
{
    engine_mark_process(engine);
    for (const struct search_path *path = search_paths; path->variable; path++) {
        AUTO_FREE char *folders = NULL;

        TRY(search_path_value(path, &folders));
        setenv(path->variable, folders, 1);
    }
    return NULL;
}

static void wait_for_news(struct recording *recording, int timeout_ms)
{
    struct triggers *triggers = recording->saves.triggers;
    struct pollfd sources[] = {{recording->child.signals, POLLIN, 0},
                               {engine_descriptor(recording->engine), POLLIN, 0},
                               {triggers ? triggers_descriptor(triggers) : -1, POLLIN, 0},
                               {file_holder_descriptor(recording->file_holder), POLLIN, 0}};
    const size_t saves = recording->saves.made.count;

    poll(sources, COUNT_OF(sources), timeout_ms);
    if (sources[1].revents)
        engine_dispatch(recording->engine);
    if (sources[2].revents)
        triggers_dispatch(triggers);
    if (sources[3].revents)
        file_holder_take_in(recording->file_holder);
    child_check(&recording->child);
    standby_update(&recording->standby, recording->saves.made.count != saves);
}

static void follow_command(struct recording *recording)
{
    const bool shows_progress = !recording->quiet && progress_is_wanted();
    uint64_t next_progress = monotonic_now() + GRACE_NS / 2;

    while (!recording->child.has_ended) {
        wait_for_news(recording, shows_progress ? TICK_MS : -1);
        if (shows_progress && monotonic_now() >= next_progress) {
            progress_show(recording->session);
            next_progress = monotonic_now() + TICK_MS * UINT64_C(900000);
        }
    }
    progress_erase();
}

static unsigned traced_programs(struct session *session)
{
    struct session_report report;

    session_count(session, &report);

    const unsigned programs = report.programs;
    session_report_free(&report);
    return programs;
}

/* One that has no events so far may yet start a program that has. */
static void name_survivors(struct recording *recording)
{
    pid_vector pids = {0};

    procfs_list_descendants(&pids);

    AUTO_FREE char *first = pids.count ? procfs_describe(pids.items[0]) : copy_string("a child");
    session_note_missed(
        recording->session,
        error_remedy(error_new("The recording ended while %s%s still running, so nothing later is "
                               "traced there",
                               first, pids.count > 1 ? " and others were" : " was"),
                     "To record what a child does later, have the command wait for it."));
    VECTOR_FREE(&pids);
}

/* Children that outlive the command are waited for if they are traced, but no other daemon is. */
static void follow_descendants(struct recording *recording)
{
    struct child *child = &recording->child;
    const uint64_t start = monotonic_now();
    uint64_t last_needed = start;
    bool has_told = false;

    while (child->has_descendants && monotonic_now() - last_needed < GRACE_NS) {
        wait_for_news(recording, TICK_MS);
        if (child->user_gave_up || !traced_programs(recording->session))
            continue;
        last_needed = monotonic_now();
        if (!has_told && !recording->quiet && last_needed - start >= GRACE_NS) {
            fputs("The command has ended, but its children are still being traced. "
                  "Ctrl-C stops.\n",
                  stderr);
            has_told = true;
        }
    }
    if (child->has_descendants)
        name_survivors(recording);
}

static struct error *begin(struct recording *recording, struct session_config *config,
                           char **command)
{
    if (config->mode != SESSION_SNAPSHOT)
        config->output = copy_string(recording->folder.path);
    TRY(engine_open_private(&recording->engine));
    TRY(set_environment(recording->engine));
    TRY(child_fork(&recording->child, command));
    if (config->trackers[DOMAIN_KERNEL][TRACKED_PID].restricted)
        VECTOR_ADD(&config->trackers[DOMAIN_KERNEL][TRACKED_PID].values)->id = recording->child.pid;
    TRY(session_create(recording->engine, config, &recording->session));
    TRY(session_start(recording->session));
    recording->saves.session = recording->session;
    recording->saves.folder = &recording->folder;
    recording->saves.child = &recording->child;
    return saves_begin(&recording->saves, recording->engine);
}

/* `end` is when the trace ends, since the Epoch, or 0 if the trace itself says. */
static struct error *keep_names(const struct recording *recording, const char *trace, int64_t end)
{
    AUTO_FREE char *extractor = NULL;

    error_warn(thread_notes_keep(recording->thread_notes, trace, end, &recording->child));
    TRY(prefix_path(SYMBOL_EXTRACTOR, &extractor));
    file_holder_take_in(recording->file_holder);
    return symbols_keep(trace, extractor, recording->file_holder);
}

static void keep_names_of_saves(const struct recording *recording)
{
    VECTOR_FOR_EACH(save, &recording->saves.made) {
        AUTO_FREE char *path = format_string("%s/%s", recording->folder.path, save->path);

        error_warn(keep_names(recording, path, 0));
        remember_trace(NULL, path);
    }
}

static struct error *finish_saving(struct recording *recording)
{
    TRY(saves_finish(&recording->saves, recording->engine));
    keep_names_of_saves(recording);
    if (recording->saves.made.count)
        trace_folder_finish(&recording->folder, false);
    else
        trace_folder_abandon(&recording->folder);
    summary_print(recording->engine, recording->session, &recording->child, &recording->folder,
                  true);
    saves_print(&recording->saves, recording->quiet);
    return NULL;
}

static struct error *finish(struct recording *recording)
{
    const int64_t end = clock_read(CLOCK_REALTIME);

    if (recording->standby.process)
        slow_finish_begin(&recording->slow_finish, recording->folder.shown);
    session_stop(recording->session);
    if (recording->saves.triggers)
        return finish_saving(recording);
    if (session_config(recording->session)->mode == SESSION_SNAPSHOT)
        TRY(session_snapshot_into(
            recording->session, recording->folder.path,
            &(struct snapshot_cause){recording->child.pid, .end = recording->child.ended_at}));
    error_warn(keep_names(recording, recording->folder.path, end));
    trace_folder_finish(&recording->folder, false);
    remember_trace(NULL, recording->folder.path);
    summary_print(recording->engine, recording->session, &recording->child, &recording->folder,
                  recording->quiet);
    return NULL;
}

static struct error *write_out_buffers(struct recording *recording)
{
    const int64_t end = clock_read(CLOCK_REALTIME);

    TRY(session_take_over(recording->session));
    session_stop(recording->session);

    const bool is_snapshot = session_config(recording->session)->mode == SESSION_SNAPSHOT;
    AUTO_FREE char *path =
        recording->saves.triggers
            ? format_string("%s/saves/%zu", recording->folder.path, recording->saves.made.count + 1)
            : copy_string(recording->folder.path);
    if (is_snapshot) {
        /* The kill may have interrupted this very snapshot. */
        TRY(trace_files_remove(path));
        TRY(session_snapshot_into(recording->session, path, 0));
    }
    keep_names_of_saves(recording);
    error_warn(keep_names(recording, path, end));
    remember_trace(NULL, path);
    return NULL;
}

/* In the standby process, when the recorder has been killed. */
static void rescue(void *owner, bool command_has_started)
{
    struct recording *recording = owner;
    AUTO_FREE char *last_chunk = NULL;
    struct error *error = write_out_buffers(recording);

    if (command_has_started)
        trace_folder_drop_old_trace(&recording->folder);
    if (!error)
        trace_folder_finish(&recording->folder, true);
    error_warn(error_prefix(error, "`record` was killed, and its trace could not be finished"));
    session_destroy(recording->session, &last_chunk);
}

static struct error *start_command(struct recording *recording, const char *program)
{
    recording->standby =
        (struct standby){.session = recording->session, .rescue = rescue, .owner = recording};
    standby_update(&recording->standby, true);
    TRY(child_release(&recording->child, program));
    standby_note_command_started(&recording->standby);
    if (session_config(recording->session)->mode != SESSION_SNAPSHOT)
        remember_trace(NULL, recording->folder.path);
    trace_folder_drop_old_trace(&recording->folder);
    return NULL;
}

static void recording_clear(struct recording *recording)
{
    AUTO_FREE char *last_chunk = NULL;

    slow_finish_end(&recording->slow_finish);
    standby_dismiss(&recording->standby);
    saves_clear(&recording->saves);
    if (recording->session)
        session_destroy(TAKE(recording->session), &last_chunk);
    if (recording->engine)
        engine_close(TAKE(recording->engine));
    trace_folder_clear(&recording->folder);
    thread_notes_close(TAKE(recording->thread_notes));
    file_holder_close(TAKE(recording->file_holder));
}

static struct error *run_record(struct arguments *arguments)
{
    AUTO(session_config_free) struct session_config *config = NULL;
    __attribute__((cleanup(recording_clear))) struct recording recording = {
        .quiet = option_given(arguments, "quiet")};

    if (!arguments->operand_count)
        return error_remedy(error_new("There is no command to record"),
                            "Put it after the options: sillage record -- ./program");
    TRY(record_settings(arguments, &config));
    TRY(saves_read_options(arguments, &recording.saves));
    TRY(preloads_export(arguments));
    if (!option_given(arguments, "no-ids"))
        error_warn(thread_notes_open(&recording.thread_notes));
    if (preloads_are_wanted(arguments))
        error_warn(file_holder_open(&recording.file_holder));
    TRY(child_prepare(&recording.child));
    TRY(trace_folder_claim(option_value(arguments, "output"), option_given(arguments, "force"),
                           config->name, &recording.folder));

    struct error *error = begin(&recording, config, arguments->operands);
    if (!error && (error = start_command(&recording, arguments->operands[0])))
        arguments->exit_status = error->code;
    if (error) {
        standby_dismiss(&recording.standby);
        trace_folder_abandon(&recording.folder);
        return error;
    }
    follow_command(&recording);
    follow_descendants(&recording);
    TRY(finish(&recording));
    recording_clear(&recording);
    arguments->exit_status = child_pass_on_status(&recording.child);
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "[-o DIR] [-e PATTERN]... [OPTION]... -- COMMAND [ARGUMENT]...",
    .summary = "Run a command and record its events, and its children's",
    .description =
        "Needs no daemon and no root. By default it records every event with its process and "
        "thread ids, and loses none: a program whose buffer is full waits for the recorder. Only "
        "if "
        "that is stuck for 5 s are events dropped and counted, until it moves again.\n\n"
        "The command keeps its input and output, gets the signals that are sent to `record`, and "
        "gives it its exit status. If traced children outlive the command, recording goes on until "
        "they end or you press Ctrl-C.",
    .options = record_options,
    .most_operands = ANY_OPERANDS,
    .operand_completion = COMPLETE_PROGRAM,
    .options_end_at_operand = true,
    .run = run_record,
};
