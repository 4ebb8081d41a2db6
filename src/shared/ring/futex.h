/* Futexes that are shared between processes. These calls may change errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WAIT_FOREVER UINT64_MAX

/* Set for good in a program that must not enter the kernel. Its writers never wait or wake. */
extern bool system_calls_forbidden __attribute__((visibility("hidden")));

/* The kernel's numbers. Not every libc comes with the header that names them. */
enum {
    FUTEX_OPERATION_WAIT = 0,
    FUTEX_OPERATION_WAKE = 1,
};

/* Returns early if the word is no longer `seen`, and now and then for no reason. */
static inline void futex_wait(const uint32_t *word, uint32_t seen, uint64_t nanoseconds)
{
    const long timeout[2] = {(long)(nanoseconds / 1000000000), (long)(nanoseconds % 1000000000)};

    syscall(SYS_futex, word, FUTEX_OPERATION_WAIT, seen,
            nanoseconds == WAIT_FOREVER ? NULL : timeout);
}

/* Gives the number of threads that it woke. */
static inline long futex_wake(const uint32_t *word)
{
    return syscall(SYS_futex, word, FUTEX_OPERATION_WAKE, INT_MAX);
}

/* Changes the word first, so that a waiter which has read it but is not yet asleep notices. */
static inline long futex_ring(uint32_t *word)
{
    __atomic_add_fetch(word, 1, __ATOMIC_SEQ_CST);
    return futex_wake(word);
}
