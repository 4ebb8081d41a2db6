/* Loads the plug-ins that LTTng's variables name, and tells tracers where they can't serve. */
#pragma once

#include "probe/binding.h"

/* As the library starts, before any event. */
void plug_ins_load(void);
/* For a channel that is about to get an event. */
void plug_ins_check(struct bound_channel *bound);
