/* The action incr-map-value: in the traced programs where it can be, and otherwise in the daemon.
 */
#pragma once

#include "session/trigger/triggers.h"

/* Whether programs perform the action themselves, so that no event need come to the daemon. */
bool action_runs_in_programs(const struct trigger *trigger, const struct action *action);
MUST_CHECK struct error *map_action_check(const struct trigger *trigger,
                                          const struct action *action);
MUST_CHECK struct error *map_action_perform(struct engine *engine, const struct trigger *trigger,
                                            const struct action *action,
                                            const struct firing *firing);
/* Why the action does nothing for now, to be freed; or NULL. */
char *map_action_problem(struct engine *engine, const struct trigger *trigger,
                         const struct action *action);

/* Gives each map of each session a keeper, with the rules of the triggers that update it. */
void maps_follow_triggers(struct engine *engine, const struct trigger *const *triggers,
                          size_t count);
