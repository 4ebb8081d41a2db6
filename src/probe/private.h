/* What libsillage exports for Sillage's other libraries alone. It may change with any release. */
#pragma once

#include <pthread.h>
#include <sillage/event.h>
#include <stdbool.h>

/*
 * Gives a number that changes whenever any rules do. While it equals `seen`, first waits for up to
 * `timeout_ms`, or without limit if that is negative.
 */
SILLAGE_API uint32_t sillage_private_wait_for_change(uint32_t seen, int timeout_ms);
/* Ends such a wait early, if it has begun. */
SILLAGE_API void sillage_private_interrupt_wait(void);

/* Before the stand-in creates its thread, for which tracers wait from then on. */
SILLAGE_API void sillage_private_expect_watcher(void);
/* From that thread, once the tracepoints follow the rules as they were at `change`. */
SILLAGE_API void sillage_private_confirm_change(uint32_t change, bool has_switched_on);

/*
 * Tells the tracers that a provider's events can't be recorded. The cause is EPROTO for an unknown
 * interface, ENOMEM, or EINVAL for one event whose callers pass other parameters than it takes.
 */
SILLAGE_API void sillage_private_report_refusal(const char *name, int cause);

/*
 * Tells the tracers that functions were not patched, for an errno. E2BIG and ENOEXEC say instead
 * that calls are left out, for lack of return points or because generated code makes them.
 */
SILLAGE_API void sillage_private_report_unpatched(int cause);
/* Tells them that the process is about to become that program, which no preload can reach. */
SILLAGE_API void sillage_private_report_static(const char *name);
/* Has a thread call `follow` before its vfork(), and again once the child has left its memory. */
SILLAGE_API void sillage_private_follow_vfork(void (*follow)(bool is_over));

/* Calls `work`, unless the process may make no system call for tracing. Leaves errno alone. */
SILLAGE_API void sillage_private_make_system_calls(void (*work)(void *), void *argument);

/* After a thread was given a name. The calling thread's own is read from the kernel. */
SILLAGE_API void sillage_private_note_rename(pthread_t thread, const char *name);

/* Memory that a thread leaves to a later one, since not every thread's end can be seen. */
struct heirlooms {
    void *running_calls, *spare_calls;
};

/* As a thread that has ended left them, and the caller's until it ends too. It may give NULL. */
SILLAGE_API struct heirlooms *sillage_private_heirlooms(void);
