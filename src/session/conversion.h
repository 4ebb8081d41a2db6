/*
 * Compresses the traces in a folder, or makes them plain. Each file is replaced in one step, once
 * its other form is on the disk, and readers take any mixture of the two. So nothing is lost
 * wherever this stops.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct trace_conversion {
    bool compresses;
    void *context;
    /* If set, only these streams are converted, and the metadata stays as it is. */
    bool (*wants_file)(void *context, const char *path);
    /* If set, it is asked of each trace's folder before any is changed, and may refuse. */
    struct error *(*check_idle)(void *context, const char *folder);

    /* Of the streams that were converted. */
    uint64_t files, bytes_before, bytes_after;
};

MUST_CHECK struct error *convert_in_place(struct trace_conversion *conversion, const char *root);
/* Copies everything else too. `copy` appears when it is complete. */
MUST_CHECK struct error *convert_to_copy(struct trace_conversion *conversion, const char *root,
                                         const char *copy);
