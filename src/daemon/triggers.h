/* The daemon's side of triggers: their requests, and their actions. */
#pragma once

#include "daemon/requests.h"
#include "session/trigger/triggers.h"

MUST_CHECK struct error *add_trigger(struct client_call *call);
/* What happened before the question belongs in the answer, so the call waits for those firings. */
MUST_CHECK struct error *catch_up_with_triggers(struct client_call *call);
/* Adds to a kernel map's problems the events that its triggers have lost. */
void explain_uncounted(const struct client_call *call, struct map_reading *reading);
MUST_CHECK struct error *list_triggers(struct client_call *call);
MUST_CHECK struct error *remove_trigger(struct client_call *call);

action_performer perform_action;
/* Hands the outcome of an action's call back to its firing. */
void conclude_action(const struct client_call *call, const struct reply *reply);
