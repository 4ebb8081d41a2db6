/* What `record` tells the user, all of it on standard error. */
#pragma once

#include "base/buffer.h"
#include "cli/record/child.h"
#include "cli/record/folder.h"
#include "session/engine/engine.h"

/* Whether standard error is a terminal that can take a progress note. */
bool progress_is_wanted(void);
void progress_show(struct session *session);
void progress_erase(void);

/* Adds the commands that read the trace, unless that is NULL. */
void print_with_next_steps(struct buffer *text, const char *trace);
/* With `quiet`, only the problems. */
void summary_print(struct engine *engine, struct session *session, const struct child *child,
                   const struct trace_folder *folder, bool quiet);
