/*
 * Limits an instance to some processes, their threads, and whatever those start from then on.
 *
 * The kernel's list of threads can only grow or be emptied, and an empty list lets the whole
 * system through. So a thread that is no longer wanted goes on the list of exceptions instead.
 */
#pragma once

#include "config/config.h"
#include "sources/kernel/tasks.h"

struct kernel_tracking {
    bool restricted;
    id_vector pids;
};

/* No list can say this, so the caller must keep every event off. */
static inline bool tracker_excludes_all(const struct tracker_config *trackers)
{
    return trackers[TRACKED_PID].restricted && !trackers[TRACKED_PID].values.count;
}

bool is_in_pid_namespace(void);

MUST_CHECK struct error *tracking_apply(struct kernel_tracking *tracking, int instance,
                                        const struct tracker_config *trackers);
/* Appends the threads that are traced now. */
void tracking_list(const struct kernel_tracking *tracking, int instance, id_vector *tids);
