/* Puts what kept events out into words, with what the user can do about it. */
#pragma once

#include "session/engine/session.h"
#include "shared/registry.h"

/* Tells each session that traces programs. */
void engine_note_missed(struct engine *engine, struct error *cause);
/* NULL if it is nonsense. The channel is NULL for a trouble that concerns all. */
struct error *trouble_explain(const struct trouble *trouble, const struct session *session,
                              const struct channel_config *channel);
