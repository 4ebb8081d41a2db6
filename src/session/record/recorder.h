/* The recorder behind `sillage record`: a private engine with one session, for one command. */
#pragma once

#include "session/record/container_roots.h"
#include "session/record/patch_server.h"
#include "session/record/running.h"
#include "session/record/saves.h"
#include "session/record/slow_finish.h"
#include "session/record/standby.h"
#include "session/record/thread_notes.h"

struct recording {
    struct engine *engine;
    struct session *session;
    struct trace_folder folder;
    struct child child;
    struct running_process running;
    uint64_t deadline;       /* by the monotonic clock, or 0 */
    char *trace_environment; /* or NULL */
    struct standby standby;
    struct slow_finish slow_finish;
    struct memory_disposal disposal;
    struct saves saves;
    struct thread_notes *thread_notes; /* or NULL */
    mount_namespace_vector mount_namespaces;
    struct file_holder *file_holder;   /* or NULL */
    struct patch_server *patch_server; /* or NULL */
};

/* Starts the command. If that fails, nothing is left on disk. The settings must stay alive. */
MUST_CHECK struct error *recording_start(struct recording *recording,
                                         const struct record_settings *settings);
/*
 * Returns when the command has ended or the time is up, or when the user has had enough of a
 * process that was running already. Calls `on_tick`, unless that is NULL, four times a second.
 */
void recording_follow_command(struct recording *recording, void (*on_tick)(struct session *));
/*
 * Waits for the children that outlive the command, if they are traced, but for no other daemon.
 * Calls `on_long_wait` once, unless that is NULL, if this takes more than a moment.
 */
void recording_follow_descendants(struct recording *recording, void (*on_long_wait)(void));
/* Stops the session, and completes the trace or the saves. */
MUST_CHECK struct error *recording_finish(struct recording *recording);
/* Leaves `child`, for its status, and for child_await() if the time was up first. */
void recording_clear(struct recording *recording);
