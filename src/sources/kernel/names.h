/* From ftrace's names and values to LTTng's, which Trace Compass's analyses look for. */
#pragma once

#include <stdbool.h>

#define SYSCALL_SYSTEM "syscalls"

/* What becomes of a field on its way into a trace. */
enum treatment {
    TREAT_PLAIN,
    TREAT_DROP,
    TREAT_PRIORITY,   /* is PRIORITY_BASE lower */
    TREAT_TASK_STATE, /* is 0, not TASK_PREEMPTED, for a task that was preempted */
    TREAT_PATH,       /* a system call's pointer, shown as the string that it points at */
};

enum {
    PRIORITY_BASE = 100,
    TASK_PREEMPTED = 0x100,
};

/* To be freed. */
char *rename_event(const char *system, const char *event);
/* Replaces `*field` if it has another name. */
enum treatment rename_field(const char *system, const char *event, const char **field);
