/* The folder that a recording goes to. No two recordings can claim the same one. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct trace_folder {
    char *path;      /* absolute */
    char *shown;     /* as the user would type it */
    char *old_trace; /* the folder in it to which a trace that is being replaced was moved */
    int mark;        /* the locked CTF_RECORDING_MARK, if `is_claimed` */
    bool is_new, is_claimed;
    bool had_mark; /* from a recording that was never finished */
};

/*
 * With no `wanted` path, makes a new folder from the name and the time. A trace that is to be
 * replaced is only moved out of the way.
 */
MUST_CHECK struct error *trace_folder_claim(const char *wanted, bool replace, const char *name,
                                            struct trace_folder *folder);
/* Call it once the command has started. */
void trace_folder_drop_old_trace(struct trace_folder *folder);
/* Tells readers that the trace is complete, and whether it ends because its recorder was killed. */
void trace_folder_finish(struct trace_folder *folder, bool was_killed);
/* Takes back a claim: removes what was written, and puts back an old trace that is still there. */
void trace_folder_abandon(struct trace_folder *folder);
void trace_folder_clear(struct trace_folder *folder);
