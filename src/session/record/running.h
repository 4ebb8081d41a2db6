/* What `record --pid` does beyond following the process: getting events out of it, and leaving. */
#pragma once

#include "session/attach/attach.h"
#include "session/record/patch_server.h"
#include "session/record/settings.h"
#include "session/record/standby.h"
#include "session/record/thread_notes.h"

struct running_process {
    const struct record_settings *settings; /* NULL if a command is recorded */
    struct attached_process attached;       /* open only if there are preloads */
    struct map named_threads;
    int64_t named_at;
    uint64_t next_look;

    struct patch_server *patch_server; /* or NULL */

    /* The recorder sets these before running_begin(). The last may be NULL. */
    struct engine *engine;
    struct session *session;
    struct standby *standby;
    struct thread_notes *thread_notes;
};

/* Refuses a process that cannot be recorded as asked, without touching it. */
MUST_CHECK struct error *running_check(struct running_process *running,
                                       const struct record_settings *settings);
/* Opens it where the process can reach it, which may be in another network namespace. */
MUST_CHECK struct error *running_open_patch_server(const struct running_process *running,
                                                   struct patch_server **server);
/* Once the session has started. */
MUST_CHECK struct error *running_begin(struct running_process *running);

/* The rest do nothing if a command is recorded. */

/* Before the session starts, so that the loading is not in the trace. It starts the server. */
MUST_CHECK struct error *running_load(struct running_process *running, struct patch_server *server);
/* Notes new threads, and follows an exec. Call it several times a second. */
void running_tend(struct running_process *running);
/* Before the session stops, and after. A standby may call them too. */
void running_withdraw(struct running_process *running);
void running_leave(struct running_process *running);
void running_clear(struct running_process *running);
