/*
 * The changes that commands make to a configuration, with LTTng's rules for them. They copy what
 * they are given, and their errors carry an `enum refusal`. A NULL channel name means the default
 * channel, which is made when a rule or a context first needs it.
 */
#pragma once

#include "config/config.h"

/* The first channel of a domain, or NULL. All of a domain's channels share its kind of buffers. */
const struct channel_config *config_first_channel(const struct session_config *config,
                                                  enum domain domain);
/* Whether the domain has a channel, or a tracker that keeps some process out. */
bool config_uses_domain(const struct session_config *config, enum domain domain);
/* What a new channel of this session would be if the user asked for nothing. */
struct channel_config config_next_channel(const struct session_config *config, enum domain domain);

/* Adds a channel with these attributes and no rules, or enables the disabled one of that name. */
MUST_CHECK struct error *config_enable_channel(struct session_config *config, const char *name,
                                               const struct channel_config *attributes);
MUST_CHECK struct error *config_disable_channel(struct session_config *config, enum domain domain,
                                                const char *name);

MUST_CHECK struct error *config_enable_rule(struct session_config *config, enum domain domain,
                                            const char *channel_name,
                                            const struct rule_config *rule);
enum {
    ANY_RULE_KIND = -1
};
/* Disables the rules of that kind whose name is exactly `name`; a NULL name means every one. */
MUST_CHECK struct error *config_disable_rules(struct session_config *config, enum domain domain,
                                              const char *channel_name, int kind, const char *name);

/* Here a NULL channel name means every channel of the domain. */
MUST_CHECK struct error *config_add_context(struct session_config *config, enum domain domain,
                                            const char *channel_name, const char *context);
/* To the channel of the logging domain that has rules of that kind. */
MUST_CHECK struct error *config_add_logging_context(struct session_config *config, int kind,
                                                    const char *context);

/* One with no name gets one. It comes last. */
MUST_CHECK struct error *config_add_map(struct session_config *config,
                                        const struct map_config *wanted);

/* A NULL value means all of them. */
MUST_CHECK struct error *tracker_include(struct tracker_config *tracker,
                                         const struct tracked_value *value);
MUST_CHECK struct error *tracker_exclude(struct tracker_config *tracker,
                                         const struct tracked_value *value);
/* Reads a number or, for users and groups, a name, which the value then owns a copy of. */
MUST_CHECK struct error *tracked_value_parse(enum tracked_id id, const char *text,
                                             struct tracked_value *value);

/* Sets the output or, in snapshot mode, that of the snapshots. */
MUST_CHECK struct error *config_set_destination(struct session_config *config, char *destination);
/* Every `amount` bytes or microseconds. 0 removes that schedule. */
MUST_CHECK struct error *config_set_rotation(struct session_config *config, bool by_size,
                                             uint64_t amount);

/* Takes a `struct snapshot_output`, whose name may be NULL, and sets its id. */
MUST_CHECK struct error *config_add_snapshot_output(struct session_config *config, void *wanted);
/* By name or, if that is NULL, by id. */
MUST_CHECK struct error *config_delete_snapshot_output(struct session_config *config,
                                                       const char *name, uint64_t id);
MUST_CHECK struct error *config_require_snapshot_mode(const struct session_config *config);
