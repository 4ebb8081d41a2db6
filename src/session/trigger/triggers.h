/* An engine's triggers. These calls follow the same rule on threads as the engine's own. */
#pragma once

#include "session/engine/engine.h"
#include "session/trigger/definition.h"

struct triggers;

/*
 * Carries out an action, and may not change triggers. One that takes time sets the firing's
 * `awaits_action`, and its trigger rests until triggers_conclude_action(), which may come at once.
 */
typedef struct error *action_performer(void *tracer, const struct trigger *trigger,
                                       const struct action *action, struct firing *firing);

/* Takes up those that a killed daemon left. */
MUST_CHECK struct error *triggers_open(struct engine *engine, action_performer *perform,
                                       void *tracer, struct triggers **triggers);
/* Those that were not removed stay with the engine. */
void triggers_close(struct triggers *triggers);

/* Readable when triggers_dispatch() has work, of which it does a few milliseconds at a time. */
int triggers_descriptor(const struct triggers *triggers);
/* True if it left work undone. */
bool triggers_dispatch(struct triggers *triggers);
/* For after a session has started, or got a channel. */
void triggers_review(struct triggers *triggers);

/* Brings the sessions' maps up to date, if they are not. Only the event loop's thread may. */
void triggers_follow_maps(struct triggers *triggers);

/* With a path, the firing gains that fact. Nothing happens if its trigger has been removed. */
void triggers_conclude_action(struct triggers *triggers, uint64_t serial, const char *fact,
                              const char *path, const struct error *error);
uint64_t triggers_latest_firing(const struct triggers *triggers);
/* Whether some firing up to that one has actions left. */
bool triggers_are_acting(const struct triggers *triggers, uint64_t serial);

/* For a tracer that learns by other means how a process ends. */
void triggers_ignore_process(struct triggers *triggers, pid_t pid);

/* Copies it. Without a name, it gets one that its owner has not used. It comes last in the list. */
MUST_CHECK struct error *triggers_add(struct triggers *triggers, const struct trigger *trigger);
void triggers_remove(struct triggers *triggers, size_t index);
/* Judges the events that the kernel still holds, so that counts are up to date. */
void triggers_catch_up_with_kernel(struct triggers *triggers);
size_t triggers_count(const struct triggers *triggers);
/* As trigger_is_meant() has it. */
bool triggers_find(const struct triggers *triggers, const struct trigger *asked, size_t *index);
/* If its threshold stands crossed, fills a zeroed firing with the latest sample. */
bool triggers_recall_firing(const struct triggers *triggers, size_t index, struct firing *firing);
/* A copy, with its counts and problems as they stand. */
struct trigger triggers_describe(const struct triggers *triggers, size_t index);
