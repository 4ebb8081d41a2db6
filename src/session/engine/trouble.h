/* Puts what kept events out into words, with what the user can do about it. */
#pragma once

#include "session/engine/session.h"
#include "shared/registry.h"

/* Tells each session that traces programs. */
void engine_note_missed(struct engine *engine, struct error *cause);
/* Why `record --functions` has no calls of that program. */
struct error *trouble_explain_static(const char *name);
/* NULL if it is nonsense. The channel is NULL for a trouble that concerns all. */
struct error *trouble_explain(const struct trouble *trouble, const struct session *session,
                              const struct channel_config *channel);
