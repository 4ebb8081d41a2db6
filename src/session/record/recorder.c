#include "session/record/recorder.h"

#include "analysis/symbols/symbols.h"
#include "base/prefix.h"
#include "ctf/metadata.h"
#include "session/discovery/procfs.h"
#include "session/engine/trace_clock.h"
#include "session/locate.h"
#include "session/record/late_entries.h"
#include "session/record/trace_files.h"
#include "shared/ring/clock.h"
#include "shared/span_role.h"
#include "sources/choice/choice.h"

#include <limits.h>
#include <poll.h>

enum {
    TICK_MS = 250,
    /* Time for a child that was just started in the background to load the library. */
    GRACE_NS = 1000000000,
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

static bool is_time_up(const struct recording *recording)
{
    return recording->deadline && monotonic_now() >= recording->deadline;
}

/* A timeout for poll(), where -1 is for ever, that ends no later than the recording should. */
static int limit_wait(const struct recording *recording, int timeout_ms)
{
    if (!recording->deadline)
        return timeout_ms;

    const int64_t left_ms = (int64_t)(recording->deadline - monotonic_now() + 999999) / 1000000;
    const int64_t most_ms = timeout_ms < 0 ? INT_MAX : timeout_ms;
    return (int)(left_ms < 0 ? 0 : left_ms < most_ms ? left_ms : most_ms);
}

static void wait_for_news(struct recording *recording, int timeout_ms)
{
    struct triggers *triggers = recording->saves.triggers;
    const struct child *child = &recording->child;
    struct pollfd sources[] = {{child->signals, POLLIN, 0},
                               {recording->engine->events, POLLIN, 0},
                               {triggers ? triggers_descriptor(triggers) : -1, POLLIN, 0},
                               {file_holder_descriptor(recording->file_holder), POLLIN, 0},
                               {child->is_adopted ? child->end_notice : -1, POLLIN, 0}};
    const size_t saves = recording->saves.made.count;

    poll(sources, COUNT_OF(sources),
         limit_wait(recording, child->is_adopted ? TICK_MS : timeout_ms));
    /* A new container's first program is waiting for the engine, so it is still there. */
    if (recording->file_holder)
        container_roots_note(&recording->mount_namespaces);
    if (sources[1].revents)
        engine_dispatch(recording->engine);
    if (sources[2].revents)
        triggers_dispatch(triggers);
    if (sources[3].revents)
        file_holder_take_in(recording->file_holder);
    child_check(&recording->child);
    running_tend(&recording->running);
    standby_update(&recording->standby, recording->saves.made.count != saves);
}

void recording_follow_command(struct recording *recording, void (*on_tick)(struct session *))
{
    const struct child *child = &recording->child;
    uint64_t next_tick = monotonic_now() + GRACE_NS / 2;

    while (!child->has_ended && !is_time_up(recording) &&
           !(child->is_adopted && child->user_gave_up)) {
        wait_for_news(recording, on_tick ? TICK_MS : -1);
        if (on_tick && monotonic_now() >= next_tick) {
            on_tick(recording->session);
            next_tick = monotonic_now() + TICK_MS * UINT64_C(900000);
        }
    }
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

void recording_follow_descendants(struct recording *recording, void (*on_long_wait)(void))
{
    struct child *child = &recording->child;
    const uint64_t start = monotonic_now();
    uint64_t last_needed = start;

    while (child->has_descendants && !is_time_up(recording) &&
           monotonic_now() - last_needed < GRACE_NS) {
        wait_for_news(recording, TICK_MS);
        if (child->user_gave_up ||
            !(recording->saves.settings->sample_rate || traced_programs(recording->session)))
            continue;
        last_needed = monotonic_now();
        if (on_long_wait && last_needed - start >= GRACE_NS)
            TAKE(on_long_wait)();
    }
    if (child->has_descendants && !is_time_up(recording))
        name_survivors(recording);
}

/* Entries that are written late are moved back by the machine's clock. */
static struct error *check_clock(struct function_choice *choice)
{
    if (!clock_plug_in_is_loaded() || !choice || !function_choice_limits(choice)->least_duration_ns)
        return NULL;
    return error_remedy(error_new("--min-duration does not work with a clock plug-in"),
                        "Choose calls with --function or --depth.");
}

/* So that a report can say what its figures leave out. */
static char *describe_limits(struct function_choice *choice)
{
    const struct call_limits *limits = choice ? function_choice_limits(choice) : NULL;
    struct buffer entries = {0};

    if (!limits)
        return NULL;
    ctf_write_number(&entries, CALL_LIMIT_DURATION, limits->least_duration_ns);
    ctf_write_number(&entries, CALL_LIMIT_DEPTH, limits->most_depth);
    ctf_write_number(&entries, CALL_LIMIT_BELOW, limits->needs_root);
    ctf_write_number(&entries, CALL_LIMIT_NAMES,
                     limits->chooses_by_name || limits->excludes_by_name);
    return buffer_take(&entries);
}

static struct error *begin(struct recording *recording, struct session_config *config,
                           char **command)
{
    if (config->mode != SESSION_SNAPSHOT)
        config->output = copy_string(recording->folder.path);
    TRY(engine_open_private(&recording->engine));
    TRY(check_clock(recording->saves.settings->function_choice));
    TRY(set_environment(recording->engine));
    recording->engine->trace_environment = recording->trace_environment =
        describe_limits(recording->saves.settings->function_choice);
    if (!recording->child.is_adopted)
        TRY(child_fork(&recording->child, command));
    for (enum domain domain = 0; domain < DOMAIN_COUNT; domain++) {
        if (config->trackers[domain][TRACKED_PID].restricted)
            VECTOR_ADD(&config->trackers[domain][TRACKED_PID].values)->id = recording->child.pid;
    }

    struct session *session = session_reserve(recording->engine, config, TRACE_SESSION);
    TRY(session_open(session));
    recording->session = session;
    TRY(session_start(recording->session));
    recording->saves.session = recording->session;
    recording->saves.folder = &recording->folder;
    recording->saves.child = &recording->child;
    return saves_begin(&recording->saves, recording->engine);
}

/* `end` is when the trace ends, since the Epoch, or 0 if the trace itself says. */
static struct error *keep_names(const struct recording *recording, const char *trace, int64_t end)
{
    struct function_choice *choice = recording->saves.settings->function_choice;

    if (choice && function_choice_limits(choice)->least_duration_ns)
        error_warn(late_entries_move(trace, recording->saves.settings->compresses));
    /* A simulator's time is not the wall clock's, so its trace ends with its last event. */
    error_warn(thread_notes_keep(recording->thread_notes, trace,
                                 clock_plug_in_is_loaded() ? 0 : end, &recording->child));
    file_holder_take_in(recording->file_holder);
    container_roots_open(&recording->mount_namespaces, recording->file_holder);

    AUTO_STRINGS string_vector with_calls = {0};
    return symbols_keep(trace, recording->file_holder,
                        patch_server_list_traced(recording->patch_server, &with_calls) ? &with_calls
                                                                                       : NULL);
}

static void keep_names_of_saves(const struct recording *recording)
{
    for (size_t index = 0; index < recording->saves.made.count; index++) {
        AUTO_FREE char *path = save_path(recording->folder.path, index);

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
    return NULL;
}

struct error *recording_finish(struct recording *recording)
{
    running_withdraw(&recording->running);

    const int64_t end = clock_read(CLOCK_REALTIME);
    if (recording->standby.process)
        slow_finish_begin(&recording->slow_finish, recording->folder.shown);
    session_stop_and_dispose(recording->session, &recording->disposal);
    running_leave(&recording->running);
    if (recording->saves.triggers)
        return finish_saving(recording);
    if (session_config(recording->session)->mode == SESSION_SNAPSHOT)
        TRY(session_snapshot_into(
            recording->session, recording->folder.path,
            &(struct snapshot_cause){recording->child.pid, .end = recording->child.ended_at}));
    error_warn(keep_names(recording, recording->folder.path, end));
    trace_folder_finish(&recording->folder, false);
    remember_trace(NULL, recording->folder.path);
    return NULL;
}

static struct error *write_out_buffers(struct recording *recording)
{
    const int64_t end = clock_read(CLOCK_REALTIME);
    struct error *error = session_take_over(recording->session);

    running_withdraw(&recording->running);
    TRY(error);
    session_stop(recording->session);
    running_leave(&recording->running);

    const bool is_snapshot = session_config(recording->session)->mode == SESSION_SNAPSHOT;
    AUTO_FREE char *path = recording->saves.triggers
                               ? save_path(recording->folder.path, recording->saves.made.count)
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
static void rescue(void *context, bool command_has_started)
{
    struct recording *recording = context;

    patch_server_abandon(recording->patch_server);

    struct error *error = write_out_buffers(recording);
    if (command_has_started)
        trace_folder_drop_old_trace(&recording->folder);
    if (!error)
        trace_folder_finish(&recording->folder, true);
    error_warn(error_prefix(error, "`record` was killed, and its trace could not be finished"));
    session_destroy(recording->session);
}

static struct error *join_process(struct recording *recording)
{
    struct running_process *running = &recording->running;

    running->engine = recording->engine;
    running->session = recording->session;
    running->standby = &recording->standby;
    running->thread_notes = recording->thread_notes;
    if (recording->file_holder)
        container_roots_note_process(&recording->mount_namespaces, recording->child.pid);
    return running_begin(running);
}

static struct error *start_command(struct recording *recording,
                                   const struct record_settings *settings)
{
    recording->standby =
        (struct standby){.session = recording->session, .rescue = rescue, .context = recording};
    standby_update(&recording->standby, true);
    if (recording->patch_server && !recording->child.is_adopted)
        TRY(patch_server_start(recording->patch_server));
    TRY(recording->child.is_adopted ? join_process(recording)
                                    : child_release(&recording->child, settings->command[0]));
    if (settings->duration_ns)
        recording->deadline = monotonic_now() + settings->duration_ns;
    standby_note_command_started(&recording->standby);
    if (session_config(recording->session)->mode != SESSION_SNAPSHOT)
        remember_trace(NULL, recording->folder.path);
    trace_folder_drop_old_trace(&recording->folder);
    return NULL;
}

struct error *recording_start(struct recording *recording, const struct record_settings *settings)
{
    AUTO(session_config_free) struct session_config *config = NULL;

    recording->saves.settings = settings;
    if (settings->pid)
        TRY(child_adopt(&recording->child, settings->pid));
    TRY(record_session_config(settings, &config));
    TRY(settings->pid ? running_check(&recording->running, settings)
                      : preloads_export(settings->preloads));
    if (!settings->without_ids)
        error_warn(thread_notes_open(&recording->thread_notes));
    if (settings->preloads || settings->sample_rate)
        error_warn(file_holder_open(&recording->file_holder));
    if (settings->preloads & preload_bit(preload_named("functions")))
        TRY(settings->pid ? running_open_patch_server(&recording->running, &recording->patch_server)
                          : patch_server_open(settings->function_choice, &recording->patch_server));
    TRY(child_prepare(&recording->child));
    TRY(trace_folder_claim(settings->output, settings->replaces_trace, config->name,
                           &recording->folder));

    struct error *error =
        running_load(&recording->running, recording->patch_server) ?: begin(recording, config, settings->command) ?: start_command(recording, settings);
    if (error) {
        standby_dismiss(&recording->standby);
        trace_folder_abandon(&recording->folder);
    }
    return error;
}

void recording_clear(struct recording *recording)
{
    slow_finish_end(&recording->slow_finish);
    disposal_await(&recording->disposal);
    standby_dismiss(&recording->standby);
    running_clear(&recording->running);
    saves_clear(&recording->saves);
    if (recording->session)
        session_destroy(TAKE(recording->session));
    if (recording->engine)
        engine_close(TAKE(recording->engine));
    free(TAKE(recording->trace_environment));
    trace_folder_clear(&recording->folder);
    thread_notes_close(TAKE(recording->thread_notes));
    patch_server_close(TAKE(recording->patch_server));
    file_holder_close(TAKE(recording->file_holder));
    VECTOR_FOR_EACH(namespace, &recording->mount_namespaces)
        close_cleanup(&namespace->descriptor);
    VECTOR_FREE(&recording->mount_namespaces);
}
