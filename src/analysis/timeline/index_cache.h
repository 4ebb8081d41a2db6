/*
 * Where indexes are kept: in the user's cache and not with the traces, which may be read-only,
 * another user's, or about to be copied or read by other tools.
 */
#pragma once

#include "analysis/analysis.h"

/* Changes with any file below the paths, with the pairs, and with this program's own file. */
uint64_t index_fingerprint(const struct analysis_request *request);

/* Makes the folder, and gives the file for the request. Its paths must be resolved. */
MUST_CHECK struct error *index_cache_path(const struct analysis_request *request, char **path);
/* Removes the indexes beside one whose traces are gone, or that have not been used for a month. */
void index_cache_prune(const char *path);
