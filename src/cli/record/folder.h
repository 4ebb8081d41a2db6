/* The folder that a recording goes to. No two recordings can claim the same one. */
#pragma once

#include "error/error.h"

#include <stdbool.h>

struct trace_folder {
    char *path;  /* absolute */
    char *shown; /* as the user would type it */
    bool is_new;
};

/* With no `wanted` path, makes a new folder from the name and the time. */
MUST_CHECK struct error *trace_folder_claim(const char *wanted, bool replace, const char *name,
                                            struct trace_folder *folder);
/* Takes back a claim, if the command never ran. */
void trace_folder_abandon(const struct trace_folder *folder);
void trace_folder_clear(struct trace_folder *folder);
