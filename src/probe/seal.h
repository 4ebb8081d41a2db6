/*
 * A sealed process makes no system call for tracing: it has asked for real time, or has entered a
 * sandbox that would punish one. It keeps the binding that it had, and drains poll its buffers.
 * `system_calls_forbidden` is set from then on.
 */
#pragma once

#include "context/runtime.h"
#include "probe/binding.h"
#include "ring/futex.h"

enum seal_reason {
    SEAL_REAL_TIME = 1,
    SEAL_SANDBOX = 2,
    SEAL_NO_CLOCK = 4, /* reading the cycle counter would raise a signal, so nothing is recorded */
};

struct seal {
    unsigned reasons;
    struct context_cache identity; /* what the process can no longer ask the kernel */
};

extern struct seal seal __attribute__((visibility("hidden")));

/* Makes every system call that later events would have needed. Leaves errno alone. */
void seal_process(unsigned reasons);
