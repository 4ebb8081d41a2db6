/*
 * A sealed process makes no system call for tracing: it has asked for real time, or has entered a
 * sandbox that would punish one. It keeps the binding that it had, and drains poll its buffers.
 * `system_calls_forbidden` is set from then on.
 */
#pragma once

#include "probe/binding.h"
#include "shared/context/runtime.h"
#include "shared/ring/futex.h"

enum seal_reason {
    SEAL_REAL_TIME = 1,
    SEAL_SANDBOX = 2,
    SEAL_NO_CLOCK = 4, /* reading the cycle counter would raise a signal, so nothing is recorded */
};

struct seal {
    unsigned reasons;
    unsigned held_off;
    struct context_cache identity; /* what the process can no longer ask the kernel */
};

extern struct seal seal __attribute__((visibility("hidden")));

/* Makes every system call that later events would have needed. Leaves errno alone. */
void seal_process(unsigned reasons);

/*
 * Around system calls that are made outside thread_enter() and thread_leave(), so that sealing
 * waits for them. If the first gives false, make none and don't call the second.
 */
bool seal_hold_off(void);
void seal_let_go(void);
