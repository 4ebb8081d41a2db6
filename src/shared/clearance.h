/*
 * How a program that starts under a seccomp filter learns that tracing would not get it killed.
 * Until then it makes only the loader's system calls, so it cannot even attach shared memory.
 * A tracer tells it in one of three ways:
 *
 * - `record` puts the verdict on its own filters in the recording's token (recording.h).
 * - A daemon under its container's filters leaves the verdict on those in its run directory.
 * - A privileged tracer reads the program's filters, and writes the verdict into its memory.
 */
#pragma once

#include "shared/seccomp.h"

#include <stdbool.h>

#define CLEARANCE_MAGIC UINT64_C(0x7261656c432e6c53)

/*
 * A private page of a program that awaits a verdict. It is mapped write-only, as nothing else is,
 * so a tracer can find it in /proc/PID/maps.
 */
struct clearance_page {
    uint64_t magic;
    uint32_t version; /* CONTROL_VERSION */
    uint32_t state;
    /* A tracer writes the rest: the answer, then the gate, then that the answer is given. */
    struct clearance_answer {
        uint32_t filters; /* how many the program had */
        uint32_t verdict;
        uint32_t
            obstacle; /* the call that is forbidden, or the errno that left the filters unread */
        uint32_t is_given;
    } answer;
    uint32_t gate; /* of the program's tracepoints meanwhile */
};

enum {
    CLEARANCE_AWAITED,
    CLEARANCE_MISSED,  /* the program has gone on untraced */
    CLEARANCE_USELESS, /* it has since promised to make no system call */
};

#define CLEARANCE_GATE_OPEN 2

/* How often a program that is under its container's filters looks for a daemon's verdict. */
#define CLEARANCE_LOOK_NS 50000000

/*
 * Every process of a container starts under the filters of its first process. If the caller has
 * just those, this gives the name of the file that holds the verdict on them, as one digit.
 * It makes only the loader's calls.
 */
struct verdict_file {
    char name[64];
    uint32_t filters;
};

bool verdict_file_of_container(uint32_t own_filters, struct verdict_file *file);

/*
 * A daemon that has rules for programs keeps a FIFO of this name open in its run directory. A
 * program that it may not know of yet opens it, which the daemon notices, and waits for its end.
 * The daemon puts a new FIFO in its place, looks for programs, and then closes the old one.
 */
#define ARRIVALS_NAME "arrivals"
/* The same, in the /dev of a container that cannot see the run directory. */
#define ARRIVALS_DEVICE_NAME ".sillage"
/* How long a program waits there, or for a recorder, before it goes on without them. */
#define ARRIVAL_PATIENCE_NS UINT64_C(2000000000)
