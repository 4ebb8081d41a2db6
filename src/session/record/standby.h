/*
 * A forked copy of the recorder, which sleeps with the buffers attached. If the recorder is killed,
 * it writes out what they hold.
 */
#pragma once

#include "session/engine/engine.h"

struct standby_process;

struct standby {
    struct session *session;
    /* Runs in the copy, as the recorder's memory was when that was made. */
    void (*rescue)(void *context, bool command_has_started);
    void *context;

    struct standby_process *process; /* NULL if there is none */
    struct standby_page *page;
    int lifeline[2];
    bool has_failed;
};

/*
 * Makes the copy, or a new one if `is_outdated`, if it has died, or if it lacks a buffer. It warns
 * if it can't. waitpid() with __WNOTHREAD does not see the process.
 */
void standby_update(struct standby *standby, bool is_outdated);
void standby_note_command_started(struct standby *standby);
void standby_dismiss(struct standby *standby);
