/* The kernel's side of sampling: a timer on each thread, and each CPU's ring, which they fill. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"
#include "shared/unwind/registers.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    LARGEST_STACK_COPY = 63 << 10, /* as a record's size has 16 bits */
};

/* The bits of <asm/perf_regs.h> for the registers that unwind rules may name. */
#if defined(__x86_64__)
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#else
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
#endif

struct perf_ring {
    int owner;                            /* the descriptor that it is mapped from, or -1 */
    struct perf_event_mmap_page *control; /* NULL for a CPU that is offline */
    /* These two are under the timers' lock. */
    struct buffer collected; /* records that were moved out of it, without their unused room */
    bool was_full;           /* when it was last found to have records */

    struct buffer backlog; /* earlier ones, which belong to the reader */
    size_t next;           /* the place there of the first that is unread */
    uint64_t told_lost;
};

struct perf_timer {
    int descriptor;
    unsigned cpu;
};

struct perf_timers {
    struct perf_event_attr attributes;
    unsigned cpu_count;
    struct perf_ring *rings;
    size_t ring_size;
    int64_t clock_shift; /* from the kernel's clock to that of this time namespace */
    VECTOR(struct perf_timer) opened;
    pthread_mutex_t lock;
};

/* Refuses a rate or a machine with which no sampling could start. */
MUST_CHECK struct error *perf_check(uint64_t period_ns);

/* With `waits_for_exec`, a timer starts when its thread next runs a program. */
MUST_CHECK struct error *perf_timers_open(struct perf_timers *timers, unsigned cpu_count,
                                          uint64_t period_ns, bool waits_for_exec);
/* For tracepoints, which the caller names in `attributes` before it adds each. It takes root. */
MUST_CHECK struct error *perf_timers_open_for_hits(struct perf_timers *timers, unsigned cpu_count,
                                                   uint32_t copy_size);
/* The threads and processes that it starts later inherit its timer. It may have ended. */
MUST_CHECK struct error *perf_timers_add(struct perf_timers *timers, pid_t tid);
/* The same, but gives 0 or an errno. A `tid` of -1 stands for every thread. */
int perf_timers_try_add(struct perf_timers *timers, pid_t tid);
void perf_timers_remove(struct perf_timers *timers, size_t first, size_t count);
void perf_timers_stop(struct perf_timers *timers);
/* For a forked copy, to which the kernel does not hand down the rings. */
void perf_timers_forget_rings(struct perf_timers *timers);
void perf_timers_close(struct perf_timers *timers);

static inline bool perf_sees_kernel(const struct perf_timers *timers)
{
    return !timers->attributes.exclude_kernel;
}

#define FOR_EACH_RING(ring, timers)                                                              \
    for (struct perf_ring *ring = (timers)->rings; ring < (timers)->rings + (timers)->cpu_count; \
         ring++)
