/* Takes statements from a terminal, with editing, history and completion. */
#pragma once

#include "cli/query/answers.h"

/* Returns when the user leaves. */
void prompt_for_queries(struct answers *answers);
