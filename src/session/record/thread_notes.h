/* Collects the names of the command's threads, and keeps them with its trace. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "session/record/child.h"
#include "shared/thread_notes.h"

/* Also tells this process's children where the notes are. */
MUST_CHECK struct error *thread_notes_open(struct thread_notes **notes);
void thread_notes_close(struct thread_notes *notes);
/*
 * For a process that was running already, and so knows of no notes: adds one for each thread that
 * is new or has a new name. `*seen` and `*last_look` start as zero, and are kept between calls.
 */
void thread_notes_look_at(struct thread_notes *notes, pid_t pid, struct map *seen,
                          int64_t *last_look);
/*
 * Writes them beside each `metadata` of user space below the folder, with the time since the Epoch
 * at which the trace ends, unless that is 0, and that at which a signal ended the command.
 */
MUST_CHECK struct error *thread_notes_keep(struct thread_notes *notes, const char *folder,
                                           int64_t end, const struct child *command);
