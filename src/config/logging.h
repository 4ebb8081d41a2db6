/*
 * The domains of LTTng's agents for Java and Python. An agent turns log records into one user-space
 * event, so each such domain is a kind of rule, in a user-space channel that has no other kind.
 */
#pragma once

#include "config/config.h"

struct logging_level {
    const char *name; /* such as "JUL_WARNING" */
    int value;
};

struct logging_domain {
    enum rule_kind kind;
    int number; /* in the agents' protocol, and liblttng-ctl's `enum lttng_domain_type` */
    const char *xml_name, *title;
    const char *channel, *event;
    bool counts_down;                /* a lower level is more severe */
    struct logging_level levels[10]; /* ends with a NULL name */
};

typedef VECTOR(const struct logging_domain) logging_domain_vector;
extern const logging_domain_vector logging_domains;

/* These give NULL for anything else. */
const struct logging_domain *logging_domain_of(int kind);
const struct logging_domain *logging_domain_numbered(int number);
const struct logging_domain *logging_domain_of_channel(const struct channel_config *channel);
/* The session's channel for that domain, or NULL. */
const struct channel_config *logging_channel(const struct session_config *config,
                                             const struct logging_domain *domain);

/* The channel that such a rule goes to when none is named. */
const char *usual_channel_for(int kind);

/* For rules of any kind: "TRACE_WARNING" or "JUL_WARNING", and then without the prefix. */
const char *rule_level_name(const struct rule_config *rule);
const char *rule_level_word(const struct rule_config *rule);
MUST_CHECK struct error *rule_level_parse(const char *text, struct rule_config *rule);

/* The rule on the agent's event that does what a rule of a logging domain says. To be cleared. */
struct rule_config logging_rule_for_event(const struct rule_config *rule);
MUST_CHECK struct error *logging_check_channel(const struct channel_config *channel);
