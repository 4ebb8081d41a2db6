/*
 * The ban on system calls for tracing, in a process that has asked for real time or has entered a
 * sandbox that would punish one. It keeps the binding that it had, and drains poll its buffers.
 * `system_calls_forbidden` is set from then on. real_time.c imposes the ban.
 */
#pragma once

#include "shared/context/runtime.h"
#include "shared/ring/futex.h"
#include "shared/ring/layout.h"

enum ban_reason {
    BAN_REAL_TIME = 1,
    BAN_SANDBOX = 2,
    BAN_NO_CLOCK = 4, /* reading the cycle counter would raise a signal, so nothing is recorded */
};

struct syscall_ban {
    unsigned reasons;
    unsigned callers;              /* between system_calls_begin() and system_calls_end() */
    struct context_cache identity; /* what the process can no longer ask the kernel */
};

extern struct syscall_ban syscall_ban __attribute__((visibility("hidden")));

static inline void system_calls_end(void)
{
    __atomic_sub_fetch(&syscall_ban.callers, 1, __ATOMIC_RELEASE);
}

/*
 * Before system calls that are made outside thread_enter() and thread_leave(), so that a ban waits
 * for them. If it gives false, make none and don't call system_calls_end().
 */
static inline bool system_calls_begin(void)
{
    __atomic_add_fetch(&syscall_ban.callers, 1, __ATOMIC_SEQ_CST);
    if (!LOAD(&system_calls_forbidden, SEQ_CST))
        return true;
    system_calls_end();
    return false;
}
