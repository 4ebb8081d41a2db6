/* Sessions and programs as the machine interface has them. Each gives the element that it adds. */
#pragma once

#include "base/element.h"
#include "config/logging.h"
#include "daemon/protocol/messages.h"

/* Such as "virtual process ID". */
extern const char *const tracked_id_titles[];

/* In the order of the words of --mem-usage. */
enum memory_detail {
    MEMORY_UNASKED = -1,
    MEMORY_TOTAL,
    MEMORY_BY_OWNER,
    MEMORY_BY_RING,
};

/* What a `list` is narrowed to. */
struct listing {
    bool domains[DOMAIN_COUNT];
    unsigned logging_kinds; /* a bit for the `enum rule_kind` of each such domain */
    bool only_domains;
    bool is_compact;
    enum memory_detail memory;
    const char *channel, *map; /* or NULL */
};

/* What the report has for a channel of that configuration. */
const struct channel_report *report_of(const struct reply *reply,
                                       const struct channel_config *channel);
bool listing_has_domain(const struct listing *listing, const struct session_config *config,
                        enum domain domain);
bool listing_has_channel(const struct listing *listing, const struct channel_config *channel,
                         enum domain domain);
/* NULL if the listing or the session is without that domain. */
const struct channel_config *listed_logging_channel(const struct listing *listing,
                                                    const struct session_config *config,
                                                    const struct logging_domain *domain);
bool listing_has_map(const struct listing *listing, const struct map_config *map,
                     enum domain domain);

struct element *describe_session(struct element *parent, const struct session_status *state);
/* Of a reply that has a session and its report. */
void describe_session_fully(struct element *parent, const struct reply *reply,
                            const struct listing *listing);
void describe_counts(struct element *parent, const struct channel_report *report);
struct element *describe_attributes(struct element *parent, const struct session_config *config,
                                    const struct channel_config *channel,
                                    const struct channel_report *report);
struct element *describe_rule(struct element *parent, const struct rule_config *rule);
/* Gives the list for describe_tracked(). */
struct element *describe_tracker(struct element *parent, enum tracked_id id);
/* A NULL value means all. */
struct element *describe_tracked(struct element *values, enum tracked_id id,
                                 const struct tracked_value *value);
void describe_programs(struct element *domains, const struct reply *reply, bool with_fields);
void describe_kernel_events(struct element *domains, const struct reply *reply, bool syscalls);
