/*
 * What the rest of the probe asks of state_events.c, about events that are marked as state. Their
 * sites are always on and never have a plan, so each comes here, to be kept and then recorded from
 * the store's own site. A channel that is new, or has begun a new chunk, is told all that is kept.
 */
#pragma once

#include "probe/emitted_event.h"

extern const uint32_t state_gate __attribute__((visibility("hidden")));

/* Whether the site, which is being registered, is to have that gate. */
bool state_claims(const struct sillage_site *site);

static inline bool site_is_state(const struct sillage_site *site)
{
    return LOAD(&site->gate, RELAXED) == &state_gate;
}

/* These are called outside thread_enter() and thread_leave(). */
void state_record(const struct emitted_event *event);
void state_tell_new_channels(void);

/* A child must not inherit the store while another thread is changing it. */
void state_before_fork(void);
void state_after_fork(void);
