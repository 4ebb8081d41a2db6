/*
 * Brings preloads into a running process, and takes their effect out again. Three steps do it, and
 * the process is whole between any two instructions of any of them:
 *
 * 1. One thread is borrowed to load the libraries, while the others run (loading.h, errand.h).
 * 2. Every thread is stopped while code is patched and calls are bound to the preloads (rewrite.h).
 * 3. The same in reverse. The libraries stay, since a call may still be passing through them.
 */
#pragma once

#include "session/attach/loading.h"
#include "session/attach/rewrite.h"

struct attached_process {
    bool is_open;
    struct image image;
    struct loader loader;
    struct rewrite rewrite;
    uint64_t follow_rules; /* the address of agent_request's function, or 0 */
};

/*
 * Checks all that can be checked without touching the process, and keeps other recorders from
 * changing it until attach_undo().
 */
MUST_CHECK struct error *attach_open(struct attached_process *process, pid_t pid);
MUST_CHECK struct error *attach_load(struct attached_process *process, struct loading_order *order);
/* The process must have the recording's rules by now. */
MUST_CHECK struct error *attach_apply(struct attached_process *process);

/* Also in the children that have inherited the changes. These three accept one that is not open. */
MUST_CHECK struct error *attach_undo(struct attached_process *process);
/* After the recording has stopped, has the process let go of the buffers, if that is quickly done.
 */
void attach_release(struct attached_process *process);
void attach_close(struct attached_process *process);

/* The path of a library that the process has loaded since attach_load(), or NULL. To be freed. */
char *attach_find_new_library(struct attached_process *process);
