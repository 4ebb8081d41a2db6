/* The clock that stamps a session's events: the machine's, or that of a simulator's plug-in. */
#pragma once

#include "session/engine/session.h"

/* Loads the plug-in that the environment names, if any. The process must have one thread. */
MUST_CHECK struct error *clock_plug_in_load(void);
/* For a process that is about to leave its folder. */
void clock_plug_in_anchor_path(void);
bool clock_plug_in_is_loaded(void);

/* Before its first start. It gets the plug-in's if there is one, and it records programs. */
void session_choose_clock(struct session *session);

static inline bool session_has_plug_in_clock(const struct session *session)
{
    return session->state.clock.frequency;
}

/* Refuses a channel whose events can't be stamped by the session's clock. */
MUST_CHECK struct error *session_check_clock(const struct session *session,
                                             const struct channel_config *channel);

/* In the ticks of its clock, as is the next. No record that is still to come is earlier. */
uint64_t session_now(const struct session *session);
uint64_t session_ticks(const struct session *session, uint64_t microseconds);
/* From its clock to nanoseconds since 1970, as things stand. */
int64_t session_measure_clock_offset(const struct session *session);
