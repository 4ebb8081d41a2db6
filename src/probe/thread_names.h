/* Tells `record` the names of threads: see shared/thread_notes.h. These leave errno alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads the environment, and makes no system call. */
void thread_names_start(void);
/* Notes the calling thread, once, in a process that is ready. Safe in a signal handler. */
void thread_names_note_self(void);
/* Whether the address is in the notes' segment. */
bool thread_names_hold(uintptr_t address);
