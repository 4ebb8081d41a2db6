/* The daemon's end of the FIFOs at which programs wait for it: see shared/clearance.h. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct arrival_pipe {
    int folder, pipe; /* -1 while it is closed */
    int previous;     /* at which programs may still be waiting, or -1 */
    int watch;
    const char *name;
    uid_t user; /* who makes it */
};

#define ARRIVAL_PIPE_CLOSED ((struct arrival_pipe){-1, -1, -1, -1, NULL, 0})

/* Takes the folder's descriptor. Whoever opens the FIFO makes the inotify descriptor readable. */
void arrival_pipe_open(struct arrival_pipe *pipe, int notifier, int folder, const char *name,
                       uid_t user);
/* Those who come after the first call wait at a new FIFO. The second lets the others go on. */
void arrival_pipe_turn(struct arrival_pipe *pipe, int notifier);
void arrival_pipe_release(struct arrival_pipe *pipe);
/* Until the next turn nobody waits there, but the first to come still wakes the notifier. */
void arrival_pipe_rest(struct arrival_pipe *pipe);
void arrival_pipe_close(struct arrival_pipe *pipe, int notifier);
