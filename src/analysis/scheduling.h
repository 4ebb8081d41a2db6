/* What the kernel's events tell: system calls, time on and off the CPU, and why a thread waited. */
#pragma once

#include "analysis/known_events.h"

event_handler on_syscall_entry, on_syscall_exit, on_switch, on_wake_up, on_fork;
/* NULL if the event names no CPU, or one past the limit. */
struct cpu *cpu_of(struct analysis *analysis, const struct class_info *info,
                   const struct ctf_event *event);
/* Ends what each thread and CPU was doing, at the last moment at which that is known. */
void scheduling_cut(struct analysis *analysis);
bool syscall_has_failed(const struct ctf_event *exit);

/* A thread's time in one state, as something other than the kernel's events has told it. */
struct thread_stretch {
    enum thread_state state;
    int64_t begin, end;
    const struct activity *syscall; /* in which it was blocked, or NULL */
    uint32_t cpu;
};

void scheduling_add_stretch(struct analysis *analysis, struct traced_thread *thread,
                            const struct thread_stretch *stretch);
