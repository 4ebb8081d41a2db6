/* For the parts of the probe that add to an event, or need to know what filters made of it. */
#pragma once

#include "probe/encode.h"
#include "probe/sequences/sequences.h"
#include "probe/site.h"
#include "probe/thread.h"

/* Records any event, and sets its `verdict` unless that is given. */
void emit_event(struct sillage_site *site, struct emitted_event *event);
