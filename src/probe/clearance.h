/* The program's side of shared/clearance.h. These make only the loader's system calls. */
#pragma once

#include "shared/clearance.h"

/* Whether the calling thread's filters are known to allow tracing. If not, it asks the tracers. */
bool clearance_obtain(void);
/* The same for a program that was refused: it costs a few loads unless there may be news. */
bool clearance_has_come(void);
/* For a program that was cleared: whether it has since got a filter that nobody has read. */
bool clearance_still_holds(void);
/* The same for calls that can be done without, so it asks no tracer. */
bool clearance_covers_filters(void);

/* Closed until clearance_has_come() is worth asking. NULL if the program has never had to ask. */
const uint32_t *clearance_gate(void);
/* Tells tracers that a verdict is no use any more. */
void clearance_give_up(void);

/* The program has installed a filter, which the library has read. */
void clearance_add_filter(void);

/* Waits until the daemon of that run directory, if it wants programs, has looked for them. */
void await_daemon(const char *folder, const char *name, bool may_sleep);

/* Time for which the program was suspended does not count, as Ctrl-Z stops its recorder too. */
struct recorder_wait {
    uint64_t checked_at, waited_ns;
};

bool recorder_wait_goes_on(struct recorder_wait *wait);
/* From a recorder that has attached to the process, and judged that many of its filters. */
void clearance_accept(enum filter_verdict verdict, uint32_t filters);
