/*
 * Events that exist only once they are defined: kprobes, uprobes, and the event probes that read a
 * system call's paths. The kernel knows each by a name made of its instance's and a hash, so the
 * names that users choose never meet there. Defining a probe again is harmless.
 */
#pragma once

#include "kernel/instance.h"
#include "kernel/layout.h"

struct probe_events {
    size_t count;
    struct probe_event {
        char event[64];     /* in PROBE_GROUP */
        const char *suffix; /* follows the rule's name in traces */
    } items[2];
};

MUST_CHECK struct error *probes_define(const struct instance *instance,
                                       const struct rule_config *rule, struct probe_events *events);
/*
 * If the kernel keeps only the addresses of this system call's paths and has event probes, defines
 * one that stands in for the call's entry, and changes `layout` to the probe's.
 */
bool probes_define_paths(const struct instance *instance, const char *syscall_event,
                         struct layout *layout, struct probe_event *event);
/* How many times the instance's kprobes were hit and could not run. */
uint64_t probes_missed(const struct instance *instance);
