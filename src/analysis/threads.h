/* The threads that a trace tells of, and their names. */
#pragma once

#include "analysis/known_events.h"

/* The thread that has this id where `origin` says. NULL past the limit. */
struct traced_thread *thread_in(struct analysis *analysis, uint64_t origin, uint32_t own_tid);
void thread_rename(struct traced_thread *thread, const struct value *name);
/* Takes the name and the process that `record` noted, and notices an id that is used again. */
void thread_look_up_life(struct analysis *analysis, struct traced_thread *thread,
                         const struct ctf_event *event);
void thread_free(struct traced_thread *thread);
event_handler on_dump_start, on_process_name;
