/*
 * The contexts of kernel events. A record names only its thread, so the process id, name and
 * priority come from a table of threads that follows the events which change them.
 */
#pragma once

#include "config/config.h"
#include "sources/kernel/layout.h"
#include "sources/kernel/tasks.h"

/* The most that contexts_write() adds to a payload. */
#define CONTEXTS_MAX_SIZE (CONFIG_MAX_CONTEXTS * TASK_NAME_SIZE)

/* Its record has only the ids of threads, to which those of their processes are added. */
#define FORK_EVENT "sched_process_fork"

struct contexts;
struct thread_fields;

MUST_CHECK struct error *contexts_check(const struct channel_config *channel);
struct contexts *contexts_new(const struct channel_config *channel);
void contexts_free(struct contexts *contexts);

/* If so, events must come in order of time across CPUs. */
bool contexts_follow_threads(const struct contexts *contexts);
/* Whether the table needs the event even if no rule asks for it. */
bool contexts_need(const struct contexts *contexts, bool shows_forks, const char *event);
/* Keeps the table of threads even if no context needs it, for contexts_process_of(). */
void contexts_follow_forks(struct contexts *contexts);
int32_t contexts_process_of(struct contexts *contexts, int32_t tid);
/* An event's fields that tell of threads, to be freed, or NULL. It points into the layout. */
struct thread_fields *contexts_find_thread_fields(const char *event,
                                                  const struct kernel_layout *layout);
void contexts_update(struct contexts *contexts, const struct thread_fields *thread_fields,
                     const char *record, size_t size);
void contexts_remember(struct contexts *contexts, const struct task *task);
/* For a table that is out of date. Each thread is then looked up afresh. */
void contexts_forget(struct contexts *contexts);

/* `counts` are those of the perf counters, or NULL. Gives the end of what it wrote. */
char *contexts_write(struct contexts *contexts, unsigned cpu, int32_t tid, const uint64_t *counts,
                     uint64_t stack, char *payload);
