/* The tracer's side of shared/clearance.h. */
#pragma once

#include "base/error.h"
#include "shared/clearance.h"

/* The caller's own, by trying each call in a child. `*count` is how many it has. */
enum filter_verdict filters_try_own(uint32_t *count);

/*
 * If the caller is under just its container's filters, and they allow tracing, says so to the
 * programs that share that run directory. Gives the file's path, to be freed, or NULL.
 */
char *filters_publish_own(const char *run_directory);

/* Whether the caller may read those of other processes. */
bool filters_can_be_read(void);

enum clearance_outcome {
    CLEARANCE_IS_MOOT, /* the program has gone, or has its verdict already */
    CLEARED_IN_TIME,
    CLEARED_LATE,
};

/* Reads the filters of a program that awaits a verdict, and gives it that. Else says why not. */
MUST_CHECK struct error *filters_clear(pid_t pid, uintptr_t page, enum clearance_outcome *outcome);
/* What filters_clear() is bound to say, found without touching the program; or NULL. */
MUST_CHECK struct error *filters_foresee(pid_t pid, uintptr_t page);
