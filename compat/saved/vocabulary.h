/* The words and pieces of XML that session files share with the machine interface. */
#pragma once

#include "base/element.h"
#include "config/config.h"

/* Indexed by the enumerations of config.h, and ending with NULL. */
extern const char *const rule_kind_words[];
extern const char *const level_match_words[];
extern const char *const tracker_words[];

const char *buffer_type_word(enum domain domain, bool per_process);

/* How LTTng spells a perf context in XML, to be freed. */
char *perf_context_word(const char *context);
/* Appends <context>, and gives it. */
struct element *add_context(struct element *parent, const char *context);
/* The <attributes> of a probe's rule. */
struct element *add_probe_attributes(struct element *event, const struct rule_config *rule);
void add_exclusions(struct element *event, const struct rule_config *rule);
/* The numbers among a channel's attributes. */
void add_channel_numbers(struct element *parent, const struct channel_config *channel,
                         uint64_t live_timer_us);
/*
 * LTTng 2.13's schemas refuse these elements, so XML has them only for a session or a channel that
 * was given the later options, or once they are revealed.
 */
void add_trace_format(struct element *parent, const struct session_config *config);
void add_memory_policies(struct element *parent, const struct channel_config *channel);
void reveal_memory_policies(struct element *parent);
/* Appends nothing if the session has no schedule. */
void add_rotation_schedules(struct element *parent, const struct session_config *config);
