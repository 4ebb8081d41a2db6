/* What `record` tells the user, all of it on standard error. */
#pragma once

#include "session/record/recorder.h"

/* Whether standard error is a terminal that can take a progress note. */
bool progress_is_wanted(void);
void progress_show(struct session *session);
void progress_erase(void);

void tell_of_traced_children(void);
/* With `quiet`, only the problems. */
void summary_print(const struct recording *recording, bool quiet);
