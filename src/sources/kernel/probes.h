/*
 * Events that exist only once they are defined: kprobes, uprobes, and the event probes that read a
 * system call's paths. The kernel knows each by a name made of its instance's and a hash, so the
 * names that users choose never meet there. Defining a probe again is harmless.
 */
#pragma once

#include "sources/kernel/instance.h"
#include "sources/kernel/layout.h"

struct probe_events {
    size_t count;
    struct probe_event {
        char event[64];     /* in PROBE_GROUP */
        const char *suffix; /* follows the rule's name in traces */
    } items[2];
};

MUST_CHECK struct error *probes_define(const struct tracefs_instance *instance,
                                       const struct rule_config *rule, struct probe_events *events);
/* Names the event, and says whether it exists. */
bool probe_name(const struct tracefs_instance *instance, const char *identity, const char *suffix,
                struct probe_event *event);
/* In the words of the file dynamic_events. Gives 0 or an errno. */
int probe_define(const struct tracefs_instance *instance, const char *type,
                 const struct probe_event *event, const char *place, const char *arguments);
/* How many times the instance's kprobes were hit and could not run. */
uint64_t probes_missed(const struct tracefs_instance *instance);
