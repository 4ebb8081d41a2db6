/*
 * The conversation with one agent, in version 2.0 of LTTng's protocol. It only says which loggers
 * are wanted: events come by a tracepoint, where rules judge them. Nothing here waits.
 */
#pragma once

#include "base/buffer.h"
#include "config/logging.h"

#include <sys/types.h>

struct agent_link {
    int socket;
    uid_t owner;
    bool is_dead;
    const struct logging_domain *domain; /* NULL until it has introduced itself */
    pid_t pid;
    string_vector enabled, contexts; /* as it has been told, or will be */
    string_vector loggers;           /* from its latest list */

    struct buffer input, commands;
    size_t sent;      /* of the commands */
    uint32_t awaited; /* the command whose reply is due, or 0 */
    uint64_t due;     /* when nobody waits any longer for its commands */
};

struct agent_link *agent_link_new(int socket, uid_t owner);
void agent_link_free(struct agent_link *link);

/* Takes what has arrived. True if that introduces the agent, which then needs its rules. */
bool agent_link_read(struct agent_link *link);
/* Brings it up to date with these patterns of loggers and these `$app.` contexts. */
void agent_link_tell(struct agent_link *link, const string_vector *loggers,
                     const string_vector *contexts);
/* Lets its program go on, once it has its first rules. */
void agent_link_welcome(struct agent_link *link);
void agent_link_ask_for_loggers(struct agent_link *link);
