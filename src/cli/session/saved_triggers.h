/* The triggers that `save` puts beside a session, and that `load` adds again. */
#pragma once

#include "saved/saved.h"

/* The caller's own, but for those that a program added without a name. */
MUST_CHECK struct error *fetch_own_triggers(trigger_vector *triggers);
/* Takes the triggers of each file that has the session `wanted`, or of all if that is NULL. */
void take_saved_triggers(saved_vector *sessions, const char *wanted, trigger_vector *triggers);
/*
 * Adds those that the daemon lacks, and leaves only them in the vector, also if it fails. A trigger
 * whose name is taken must be the same as the one that has it.
 */
MUST_CHECK struct error *add_saved_triggers(trigger_vector *triggers);
void remove_triggers(const trigger_vector *triggers);
