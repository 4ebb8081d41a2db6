/* What `record` tells the user, all of it on standard error. */
#pragma once

#include "session/record/recorder.h"

/* Whether standard error is a terminal that can take a progress note. */
bool progress_is_wanted(void);
void progress_show(struct session *session);
void progress_erase(void);

void tell_of_traced_children(void);
/* That a running process is being recorded from now on, for so long unless that is 0. */
void tell_of_attach(const struct recording *recording, uint64_t duration_ns);
/* With `quiet`, only the problems. */
void summary_print(const struct recording *recording, bool quiet);
