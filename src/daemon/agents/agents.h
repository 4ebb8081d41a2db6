/* Keeps the logging agents of Java and Python programs in step with the sessions' rules. */
#pragma once

#include "daemon/protocol/messages.h"

struct agents;

/*
 * `port` may be 0 for any. If none can be had, that is no failure, but agents_check() tells of it.
 * They need closing even after a failure.
 */
MUST_CHECK struct error *agents_open(const struct engine *engine, const struct home *home,
                                     unsigned port, size_t most, struct agents **agents);
void agents_close(struct agents *agents);
/* Why no agent can come, if so. */
MUST_CHECK struct error *agents_check(const struct agents *agents);

int agents_descriptor(const struct agents *agents);
/* For when that is readable. */
void agents_dispatch(struct agents *agents);

/* For when rules may have changed. */
void agents_follow_rules(struct agents *agents);
void agents_ask_for_loggers(struct agents *agents);
/* Whether one has yet to answer, and is not overdue. */
bool agents_are_busy(const struct agents *agents);
/* Adds a program for each agent, with its loggers as events. */
void agents_list_loggers(const struct agents *agents, struct reply *reply);
