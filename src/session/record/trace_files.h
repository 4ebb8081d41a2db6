/* Tells the files that a recording is made of from whatever else a user keeps among them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct trace_files {
    string_vector paths; /* from the recording's folder */
    char *obstacle;      /* the first path of the user's that a new trace would write through */
};

/* Follows no link. A file counts only if both its name and its first bytes are a trace's. */
MUST_CHECK struct error *trace_files_find(const char *folder, struct trace_files *files);
void trace_files_clear(struct trace_files *files);

/* These two also remove the folders below `from` that they have emptied. */
MUST_CHECK struct error *trace_files_move(const char *from, const char *to);
MUST_CHECK struct error *trace_files_remove(const char *from);

#define AUTO_TRACE_FILES __attribute__((cleanup(trace_files_clear)))
