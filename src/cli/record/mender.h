/*
 * A kill can cut a write short, and most readers refuse a trace that ends in part of a packet. A
 * daemon's successor mends that. `record` has none, so a process stands by to do that, and to
 * mark the trace as lacking what was still in the buffers.
 */
#pragma once

#include "error/error.h"

#include <sys/types.h>

struct mender {
    pid_t pid; /* 0 if there is none */
    int lifeline;
};

/* Call it before there are threads or segments. wait(2) for any child does not see the process. */
MUST_CHECK struct error *mender_start(struct mender *mender, const char *folder);
void mender_dismiss(struct mender *mender);
