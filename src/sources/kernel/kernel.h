/*
 * The kernel domain. A source is one running channel: a tracefs instance, the probes that its
 * rules define, and a thread that turns the instance's pages into CTF payloads for a sink.
 */
#pragma once

#include "sources/source.h"

extern const struct event_source_ops kernel_source_ops;

/* One line on what this kernel offers, to be freed, or why it cannot be traced. */
MUST_CHECK struct error *kernel_describe(char **summary);
/* The sorted names that rules of the kind RULE_TRACEPOINT or RULE_SYSCALL can match. */
MUST_CHECK struct error *kernel_list(enum rule_kind kind, string_vector *names);

/* The members of kernel_source_ops that source.c does not define. */
MUST_CHECK struct error *kernel_check_channel(const struct channel_config *channel,
                                              const struct channel_config *accepted);
MUST_CHECK struct error *kernel_check_trackers(const struct tracker_config *trackers);
void kernel_find_idle_rules(const struct channel_config *channel,
                            void (*keep)(void *data, struct error *explanation), void *data);
void kernel_context_field(const char *name, struct sillage_field *field);
void kernel_remove_abandoned(const char *run_directory);
