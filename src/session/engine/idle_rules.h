/* Finds the rules that came to nothing, and why. */
#pragma once

#include "session/engine/session.h"

/* Whether every program has the event, because libsillage declares it. */
bool is_library_event(const char *name);
void note_fired_rules(struct session *session, const struct channel_buffer *buffer);
void find_idle_rules(struct session *session, struct session_report *report);
/* By its name and its level. */
bool rule_config_matches(const struct rule_config *rule, const struct sillage_description *event);
