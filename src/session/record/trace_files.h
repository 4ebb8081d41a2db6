/* Tells the files that a recording is made of from whatever else a user keeps among them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/*
 * Follows no link. A file counts only if both its name and its first bytes are a trace's. Paths are
 * from the folder. `obstacle`, if not NULL, gets the first of the user's in a new trace's way.
 */
MUST_CHECK struct error *trace_files_find(const char *folder, string_vector *paths,
                                          char **obstacle);

/* These two also remove the folders below `from` that they have emptied. */
MUST_CHECK struct error *trace_files_move(const char *from, const char *to);
MUST_CHECK struct error *trace_files_remove(const char *from);
