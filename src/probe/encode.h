/* Lays out an event of any shape as a CTF record. */
#pragma once

#include "probe/emitted_event.h"

static inline bool needs_encoder(const struct emitted_event *event)
{
    return event->note.kind || event->is_state;
}

/* The thread's cache must hold the plan's contexts. Leaves errno alone. */
void encode_and_write(const struct site_plan *plan, const struct target *target,
                      const struct emitted_event *event);
