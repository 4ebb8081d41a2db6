/*
 * Tells who caused a wake-up. The kernel records it as an event of whichever thread had the CPU,
 * which in an interrupt is a bystander. So a thread is named only where the trace shows that there
 * was no interrupt: by the flags that tracefs gives each event, or by the interrupts' own events.
 */
#pragma once

#include "analysis/analysis.h"

enum wake_source {
    WAKE_UNSEEN,
    WAKE_UNCERTAIN, /* by a thread or an interrupt: the trace does not tell which */
    WAKE_THREAD,
    /* The rest are interrupts. */
    WAKE_TIMER,
    WAKE_NETWORK,
    WAKE_DISK,
    WAKE_DEVICE,
    WAKE_HARD_INTERRUPT,
    WAKE_SOFT_INTERRUPT,
};

/* A zeroed one has seen nothing. */
struct wake_watch {
    VECTOR(struct wake_class) classes;
    struct map cpus;       /* to the interrupts that each is in */
    struct map interrupts; /* from a trace to a bit for each kind whose events it has */
    int64_t lost_until;
};

/* Give it each of the kernel's events. It gives WAKE_UNSEEN for those that are no wake-ups. */
enum wake_source wake_watch_take(struct wake_watch *watch, const struct reader *reader,
                                 const struct traced_thread *thread, const struct class_info *info,
                                 const struct ctf_event *event);
void wake_watch_lose(struct wake_watch *watch, int64_t until);
void wake_watch_free(struct wake_watch *watch);
