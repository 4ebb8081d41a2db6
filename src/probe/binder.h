/* Builds the binding for the current rules, replaces it when they change, and frees the old. */
#pragma once

#include "probe/attachment.h"
#include "probe/process.h"

/* These are called between thread_enter() and thread_leave(). */

/* The binding for the rules as they are now, or failing that the last one, or NULL. */
struct binding *binding_current(void);
/* Whether any of the plan's sessions is recording now, which outdated rules don't tell. */
bool binding_admits(const struct binding *binding, const struct site_plan *plan);
/* Replaces a binding that has no room left. False if a new one would have no more. */
bool binding_outgrow(struct binding *binding);

/* These are called outside. */

void binding_update(void);
/* Replaces the binding with a current one that has at least this much room for plans. */
void binding_reserve(uint32_t room);
/* Sends every site back to its slow path. Only for a process whose binding is never replaced. */
void binding_forget_plans(void);
/* Does what new bindings left to do: frees the old ones if it can, and dumps the state. */
void binding_settle(void);
/* Whether any old one is still to be freed. */
bool binding_has_retired(void);
